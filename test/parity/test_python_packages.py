"""Python packages, under colcon test and under the explorer."""

import subprocess

import pytest
from lxml import etree

from support.python_packages import PYTEST_CASES, UNITTEST_CASES, add_python_package, colcon_build
from support.workspace import Workspace

PYTEST_STATUSES = {
    'test_passes': 'passed',
    'test_fails': 'failed',
    'test_parameters[a::b]': 'passed',
    'test_parameters[c d]': 'failed',
    'test_skips': 'skipped',
    'test_xfails': 'skipped',
    'test_passes_by_surprise': 'failed',
    'test_set_up': 'errored',
    'test_tear_down': 'errored',
    'TestJoint::test_turns': 'passed',
}


@pytest.fixture(scope='module')
def built(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp('python') / 'ws')
    add_python_package(workspace, 'arm', {'test/test_arm.py': PYTEST_CASES})
    suite = {'test/__init__.py': '', 'test/test_old.py': UNITTEST_CASES}
    add_python_package(workspace, 'old', suite, uses_pytest=False)
    add_python_package(workspace, 'untested', {})
    skips = 'import pytest\npytest.importorskip("no_such_module")'
    add_python_package(workspace, 'optional', {'test/test_gpu.py': skips})
    colcon_build(workspace)
    return workspace


def statuses(answer):
    return {name.partition('::')[2]: status for name, status in answer.statuses.items()}


def place_of(answer, name):
    (failure,) = answer.results[name]['failures']
    with open(failure['file']) as file:
        return file.readlines()[failure['line'] - 1].strip()


@pytest.mark.parametrize('mode', ['auto', 'batch', 'registered'])
def test_pytest_cases_get_their_verdicts_and_the_source_tree_stays_clean(built, mode):
    before = sorted(built.root.glob('src/**/*'))
    answer = built.run('--all', '--packages-select', 'arm', '--mode', mode)
    assert (statuses(answer), answer.problems) == (PYTEST_STATUSES, [])
    assert place_of(answer, 'test/test_arm.py::test_fails') == 'assert joints == 6'
    assert place_of(answer, 'test/test_arm.py::test_set_up') == "raise OSError('no device')"
    assert answer.results['test/test_arm.py::test_skips']['message'] == 'no lidar'
    assert answer.output_of('test/test_arm.py::test_passes') == 'from passes\n'
    assert sorted(built.root.glob('src/**/*')) == before


def test_a_package_that_does_not_ask_for_pytest_runs_under_unittest(built):
    answer = built.run('--all', '--packages-select', 'old')
    assert statuses(answer) == {
        'Arm::test_passes': 'passed',
        'Arm::test_fails': 'failed',
        'Arm::test_skips': 'skipped',
        'Arm::test_parts': 'failed',
        'Lidar::test_scans': 'errored',
    }
    assert place_of(answer, 'test/test_old.py::Arm::test_fails') == 'self.assertEqual(5, 6)'
    assert statuses(built.run('--all', 'test_old.py:7')) == {'Arm::test_fails': 'failed'}


def test_a_package_whose_only_module_skips_itself_is_no_failure(built):
    answer = built.run('--all', 'optional')
    assert (answer.statuses, answer.code) == ({'test/test_gpu.py': 'skipped'}, 0)


def test_colcon_test_agrees(built):
    command = ['colcon', 'test', '--packages-select', 'arm', 'old']
    colcon = subprocess.run(command, cwd=built.root, capture_output=True, text=True)
    assert 'FAILED (failures=2, errors=1, skipped=1)' in colcon.stderr
    report = etree.parse(built.root / 'build/arm/pytest.xml')
    bad = {name for name, status in PYTEST_STATUSES.items() if status in ('failed', 'errored')}
    assert set(report.xpath('//testcase[failure or error]/@name')) == bad
    assert report.xpath('//testcase[skipped]/@name') == ['test_skips', 'test_xfails']


def test_another_kind_counts_them_as_left_out(built):
    answer = built.run('--packages-skip', 'old', '--kind', 'gtest')
    assert (answer.code, answer.events('run_finished')[0]['left_out']) == (5, {'pytest': 3})
    assert (
        'left out, by kind: 4 pytest. To run them, give --all'
        in built.call('list', '--kind', 'gtest').stdout
    )
    assert built.list('--all').problems == []


def test_the_rerun_command_and_pdb_reach_the_case(built):
    printed = built.call('run', '--kind', 'pytest', 'test_arm.py::test_fails').stdout
    assert 'run arm/pytest::test/test_arm.py::test_fails --kind pytest' in printed
    for case in ('test_arm.py::test_fails', 'Arm::test_fails'):
        process = built.start('debug', '--all', case, stdin=subprocess.PIPE)
        output, _ = process.communicate('p 6 * 7\ncontinue\n', timeout=120)
        assert ('(Pdb) 42' in output, '1 failed' in output, process.returncode) == (True, True, 1)
    refused = built.call('debug', '--all', 'Arm::test_fails', '--gdbserver')
    assert (refused.code, 'does not apply to pytest' in refused.stderr) == (2, True)
