"""Google Test's own tests, which nobody here wrote, against the bare binaries' verdicts."""

import subprocess
from pathlib import Path

from lxml import etree
from toolbox import call, require

from support.workspace import MODES

SOURCE = Path('/usr/src/googletest')
# Not those that call RUN_ALL_TESTS several times, or assert that all of their cases have run.
BINARIES = (
    *('gtest_unittest', 'gtest_main_unittest', 'gtest_pred_impl_unittest', 'gtest_prod_test'),
    *('gtest_premature_exit_test', 'gtest_skip_test', 'gtest-typed-test_test'),
    *(
        f'googletest-{name}-test'
        for name in ('death-test', 'filepath', 'message', 'options', 'port')
    ),
)
# Each suite's cases use one path in TempDir(), so they need a lock in a mode that overlaps them.
SHARING_A_FOLDER = ('DirectoryCreationTest', 'FlagfileTest')


def bare_verdicts(target, report):
    subprocess.run([target['path'], f'--gtest_output=xml:{report}'], cwd=target['cwd'], check=True)
    for case in etree.parse(report).iter('testcase'):
        status = 'passed' if case.get('result') == 'completed' else 'skipped'
        yield f'{target["id"]}::{case.get("classname")}.{case.get("name")}', status


def test_our_verdicts_are_the_bare_binaries_in_every_mode(workspace, tmp_path):
    require('ninja')
    options = ('-G', 'Ninja', '-Dgtest_build_tests=ON', '-DBUILD_GMOCK=OFF')
    call('cmake', '-S', SOURCE, '-B', 'build', *options, cwd=workspace.root)
    call('ninja', '-C', 'build', *BINARIES, cwd=workspace.root)
    workspace.settings(kinds=['gtest'])
    built = [each for each in workspace.list().json['targets'] if each['state'] == 'ready']
    assert len(built) == len(BINARIES)
    expected = dict(pair for each in built for pair in bare_verdicts(each, tmp_path / 'bare.xml'))
    for mode in MODES:
        locked = SHARING_A_FOLDER if mode in ('case', 'batch') else ()
        locks = [{'match': f'{suite}.*', 'lock': suite} for suite in locked]
        workspace.settings(kinds=['gtest'], overrides=locks)
        answer = workspace.run('--mode', mode, *(each['id'] for each in built))
        assert {each['id']: each['status'] for each in answer.events('case_finished')} == expected
        assert answer.code == 0
