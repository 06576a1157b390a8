"""Asking binaries for their cases, and caching the answers."""

import os
import shutil
import threading

import pytest

from support.programs import compile_program
from support.workspace import Workspace


@pytest.mark.parametrize('ending', ['', '%0A'])
def test_banners_that_look_like_a_listing_add_no_case(workspace, ending):
    banner = f'Fake.%0A%20%20case{ending}'
    workspace.scripted(
        f'before_init print={banner} stderr={banner}', f'listed print={banner}', 'S.a'
    )
    assert workspace.list().ids == ['p/t::S.a']


@pytest.mark.parametrize(('step', 'reason'), [('abort', 'SIGABRT'), ('hang', 'within 2 s')])
def test_a_binary_that_cannot_be_listed_is_a_problem(workspace, step, reason):
    bad = workspace.script(f'before_init stderr=no%20device {step}', 'S.a', name='bad')
    workspace.settings(executables=[bad, workspace.script('S.a')], discovery_timeout=2)
    answer = workspace.run()
    (problem,) = answer.problems
    assert (problem['subject'], problem['output']) == ('p/bad', 'no device')
    assert reason in problem['message']
    assert answer.statuses == {'S.a': 'passed'}
    assert answer.code == 1


@pytest.mark.parametrize(
    ('selection', 'code'),
    [
        (['p/t'], 0),
        (['S.a'], 0),
        (['--exclude', 'p/bad'], 0),
        (['p/bad'], 1),
        (['p/bad::S.a'], 1),
        (['p/*'], 1),
        (['--packages-select', 'p'], 1),
    ],
)
def test_it_fails_only_a_selection_that_names_it(workspace, selection, code):
    bad = workspace.script('before_init abort', 'S.a', name='bad')
    workspace.settings(executables=[bad, workspace.script('S.a')])
    assert workspace.run(*selection).code == code


def test_a_whole_listing_followed_by_a_bad_exit_is_kept(workspace):
    workspace.scripted('listed exit=3', 'S.a')
    answer = workspace.list()
    assert answer.ids == ['p/t::S.a']
    assert [problem['severity'] for problem in answer.problems] == ['warning']


def test_a_listing_is_cached_until_its_inputs_change(workspace):
    workspace.scripted('listing log', 'S.a')

    def was_listed(*flags, **options):
        before = len(workspace.log())
        assert workspace.list(*flags, **options).ids == ['p/t::S.a']
        return len(workspace.log()) > before

    assert was_listed()
    assert not was_listed()
    assert not was_listed(env={'OLDPWD': '/elsewhere'})
    assert was_listed('--refresh')
    workspace.install('scripted', name='t')
    assert was_listed()
    assert was_listed(env={'ROBOT': 'other'})


@pytest.fixture
def library(workspace):
    """A program whose cases are all in a shared library; returns what rebuilds that."""

    def build(case):
        flags = ('-shared', '-fPIC', f'-DCASE={case}')
        built = compile_program('library_cases', *flags, libraries=('-lgtest',))
        (workspace.root / 'libcases.so').unlink(missing_ok=True)
        shutil.copy(built, workspace.root / 'libcases.so')
        return built

    first = build('first')
    link = ('-Wl,--no-as-needed', f'-L{first.parent}', '-l:library_cases')
    shutil.copy(compile_program('library_main', libraries=link), workspace.root / 'program')
    (workspace.root / 'library_cases').symlink_to('libcases.so')
    workspace.cmake(
        'add_test(t ${BIN}/../program)\n'
        'set_tests_properties(t PROPERTIES ENVIRONMENT LD_LIBRARY_PATH=${BIN}/.. LABELS gtest)'
    )
    (workspace.root / 'bin').mkdir()
    return build


def test_a_changed_library_changes_the_listing(workspace, library):
    assert workspace.run('--changed').statuses == {'Library.first': 'passed'}
    assert workspace.run('--changed').code == 5
    library('second')
    assert workspace.run('--changed').statuses == {'Library.second': 'passed'}


def test_a_missing_library_is_a_problem(workspace, library):
    (workspace.root / 'libcases.so').unlink()
    answer = workspace.run()
    assert 'library_cases' in answer.problems[0]['output']
    assert answer.code == 1


def test_half_a_binary_is_reported_and_never_cached(workspace):
    workspace.scripted('S.a')
    binary = workspace.root / 'bin/t'
    content = binary.read_bytes()
    binary.write_bytes(content[:5000])
    answer = workspace.list()
    assert 'if it is being linked' in answer.problems[0]['message']
    assert answer.code == 1
    binary.write_bytes(content)
    assert workspace.list().ids == ['p/t::S.a']


def test_a_binary_that_is_being_linked_is_waited_for_or_reported(workspace):
    workspace.scripted('S.a')
    binary = workspace.root / 'bin/t'
    content = binary.read_bytes()
    with binary.open('wb', buffering=0) as file:
        process = workspace.start('list')
        for start in range(0, len(content), step := len(content) // 15):
            file.write(content[start : start + step])
            threading.Event().wait(0.1)
    stdout, stderr = process.communicate()
    assert '1 case in 1 target' in stdout or 'cannot be listed' in stderr
    assert workspace.list().ids == ['p/t::S.a']


def test_a_relative_source_path_is_kept_only_if_it_means_one_file(workspace):
    source = workspace.write('where.cpp', '')
    binary = compile_program('relative_source')
    workspace.settings(executables=[{'id': 't', 'path': str(binary), 'cwd': 'data'}])
    (workspace.root / 'data').mkdir()
    (case,) = workspace.list().json['cases']
    assert (case['file'], case['line']) == (str(source), 7)
    workspace.write('data/where.cpp', '')
    (case,) = workspace.list().json['cases']
    assert (case['file'], case['line']) == (None, None)
    assert workspace.run().code == 0


def test_listing_and_running_leave_the_workspace_untouched(workspace):
    workspace.script('S.a', 'S.b fail')
    workspace.cmake('add_test(t ${BIN}/t --gtest_output=xml:result.xml)', package='arm')
    workspace.write('build/arm/Testing/Temporary/LastTest.log', 'precious')

    def state():
        return {path: os.stat(path).st_mtime_ns for path in workspace.root.rglob('*')}

    before = state()
    assert workspace.run().code == 1
    assert Workspace(workspace.root, ('colcon', 'gtest-explore')).run().code == 1
    assert state() == before


@pytest.mark.parametrize('before', [[], ['S.DISABLED_a']])
def test_a_listing_with_nothing_to_run_is_not_trusted_again(workspace, before):
    workspace.scripted(*before)
    workspace.run()
    workspace.script(*before, 'S.new fail')
    assert workspace.run().statuses['S.new'] == 'failed'


@pytest.mark.parametrize('way', ['LD_LIBRARY_PATH', 'RUNPATH'])
def test_a_library_that_shadows_the_linked_one_is_a_change(workspace, way):
    def build(case):
        flags = ('-shared', '-fPIC', f'-DCASE={case}')
        return compile_program('library_cases', *flags, libraries=('-lgtest',))

    link = ('-Wl,--no-as-needed', f'-L{build("first").parent}', '-l:library_cases')
    link += ('-Wl,-rpath,$ORIGIN/overlay:$ORIGIN/underlay',) * (way == 'RUNPATH')
    shutil.copy(compile_program('library_main', libraries=link), workspace.root / 'program')
    workspace.settings(executables=[{'id': 't', 'path': 'program'}], env={way: 'overlay:underlay'})
    for folder, case in (('underlay', 'first'), ('overlay', 'second')):
        (workspace.root / folder).mkdir()
        shutil.copy(build(case), workspace.root / folder)
        assert workspace.run('--changed').statuses == {f'Library.{case}': 'passed'}


@pytest.mark.parametrize(
    ('pattern', 'code'),
    [('p/arm', 1), ('S.a', 1), ('p/arm_*', 0), ('limits', 0), ('p/arm_l*.a', 1)],
)
def test_an_exclusion_excuses_a_broken_target_only_if_it_covers_it(workspace, pattern, code):
    bad = workspace.script('before_init abort', name='arm_limits')
    workspace.settings(
        executables=[bad, workspace.script('S.a', name='arm'), workspace.script('T.a')]
    )
    assert workspace.run('--exclude', pattern).code == code


def test_exclusions_and_locks_reach_cases_that_the_cache_lacks(workspace):
    workspace.scripted(
        'S.a', 'S.b', overrides=[{'match': 'Port.*', 'lock': 'usb', 'mode': 'case'}]
    )
    workspace.list()
    busy = 'log=in sleep=200 log=out'
    workspace.script('S.a', 'S.b', 'Hardware.a log', f'Port.a {busy}', f'Port.b {busy}')
    answer = workspace.run('--exclude', 'Hardware.*', '--exclude', 'S.b', '-j', 4)
    assert sorted(answer.statuses) == ['Port.a', 'Port.b', 'S.a']
    assert workspace.log() == ['in', 'out'] * 2
