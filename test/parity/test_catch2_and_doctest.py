"""Catch2 and doctest, registered whole and by their discovery functions."""

import os
import subprocess
from collections import Counter
from pathlib import Path

import pytest
from peers import ctest, take_logs

from support.programs import PROGRAMS, compile_program
from support.workspace import MODES

# The compat tier sets this, to test another version than the system's.
CATCH2 = Path(os.environ.get('CATCH2_PREFIX', '/usr'))
ADDS, ANY = 'adds, then [rounds]', 'any * of "x" & <y>?'
NAMES = (ADDS, 'trouble', ANY, 'the last')
SOURCE = PROGRAMS / 'named_cases.cpp'
CHECK_LINE = SOURCE.read_text().splitlines().index('  CHECK(joints == 6);') + 1
TROUBLES = {
    '': 'passed',
    'fail': 'failed',
    'throw': 'failed',
    'crash': 'crashed',
    'hang': 'timed_out',
    'exit': 'errored',
}
# How often a case may be executed: a forked process that fails is run again by exec.
TIMES = {1, 2} if os.environ.get('GTEST_EXPLORER_LAUNCHER') == 'fork' else {1}


def compiled(kind, program='named_cases'):
    if kind == 'doctest':
        return compile_program(program, '-g', '-DDOCTEST', libraries=())
    is_version_3 = (CATCH2 / 'include/catch2/catch_test_macros.hpp').exists()
    libraries = (f'-L{CATCH2}/lib', f'-Wl,-rpath,{CATCH2}/lib', '-lCatch2Main', '-lCatch2')
    flags = ('-g', f'-I{CATCH2}/include')
    return compile_program(program, *flags, libraries=libraries * is_version_3)


@pytest.fixture(params=['catch2', 'doctest'])
def kind(request, workspace):
    workspace.cmake(f'add_test(t "{compiled(request.param)}")')
    workspace.settings(kinds=[request.param])
    return request.param


def register_each_case(workspace, kind):
    module, function = ('doctest', 'doctest') if kind == 'doctest' else ('Catch', 'catch')
    prefix = Path('/usr') if kind == 'doctest' else CATCH2
    script = next(prefix.glob(f'lib/**/cmake/*/{module}.cmake'))
    # The functions list a target after it is linked, so one is linked and then replaced.
    workspace.write('empty.c', 'int main() {}')
    workspace.cmake(
        f'enable_language(C)\ninclude("{script}")\nadd_executable(t empty.c)\n'
        f'add_custom_command(TARGET t POST_BUILD COMMAND cp "{compiled(kind)}" t)\n'
        f'{function}_discover_tests(t)'
    )
    subprocess.run(['cmake', '--build', 'build'], cwd=workspace.root, check=True)


def test_cases_are_listed_with_their_kind_and_line(workspace, kind):
    cases = workspace.list().json['cases']
    assert sorted(case['name'] for case in cases) == sorted(NAMES)
    assert {(case['kind'], case['file']) for case in cases} == {(kind, str(SOURCE))}
    assert list(workspace.run(f'{SOURCE}:{CHECK_LINE}').statuses) == ['trouble']
    assert take_logs(workspace) == ['trouble']


def test_a_case_that_may_fail_passes_with_no_failure(workspace):
    source = workspace.write(
        'may_fail.cpp',
        '#define DOCTEST_CONFIG_IMPLEMENT_WITH_MAIN\n#include <doctest/doctest.h>\n'
        'TEST_CASE("wobbles" * doctest::may_fail()) {CHECK(1 == 2);}\n',
    )
    workspace.cmake(f'add_test(t "{compile_program(source, libraries=())}")')
    result = workspace.run().results['wobbles']
    assert (result['status'], result['failures']) == ('passed', [])


@pytest.mark.parametrize('trouble', TROUBLES)
def test_trouble_is_named_and_the_rest_resume(workspace, kind, trouble):
    limit = ['--timeout', 2] if trouble == 'hang' else []
    answer = workspace.run(*limit, env={'TROUBLE': trouble})
    assert answer.statuses == dict.fromkeys(NAMES, 'passed') | {'trouble': TROUBLES[trouble]}
    assert (answer.code, answer.problems) == (int(bool(trouble)), [])
    executed = Counter(take_logs(workspace))
    assert sorted(executed) == ['adds', 'any', 'last', 'trouble']
    assert set(executed.values()) <= (TIMES if trouble else {1})


@pytest.mark.parametrize('mode', [*MODES, 'registered'])
def test_a_failure_has_its_place_and_values_and_output_its_case(workspace, kind, mode):
    answer = workspace.run('--mode', mode, '-j', 1, env={'TROUBLE': 'fail'})
    assert answer.statuses == dict.fromkeys(NAMES, 'passed') | {'trouble': 'failed'}
    (failure,) = answer.results['trouble']['failures']
    assert (failure['file'], failure['line']) == (str(SOURCE), CHECK_LINE)
    assert failure['message'] == 'CHECK(joints == 6)\n  5 == 6'
    assert answer.output_of(ADDS) in ['<b>from adds</b> &\n' * n for n in TIMES]
    assert answer.output_of('trouble').strip() in ['from trouble' * n for n in TIMES]


def test_a_bad_exit_after_the_last_case_fails_the_run(workspace, kind):
    answer = workspace.run(env={'TROUBLE': 'at_exit'})
    assert (answer.code, 'exited with code 3' in answer.problems[0]['message']) == (1, True)


@pytest.mark.parametrize('trouble', ['', 'fail', 'crash'])
@pytest.mark.parametrize('apart', [False, True])
def test_the_verdict_is_that_of_ctest(workspace, kind, monkeypatch, apart, trouble):
    if apart:
        register_each_case(workspace, kind)
    monkeypatch.setenv('TROUBLE', trouble)
    reference = ctest(workspace)
    assert reference.is_green == (not trouble)
    answer = workspace.run('--mode', 'registered')
    assert (answer.code == 0, answer.problems) == (reference.is_green, [])
    assert answer.statuses['trouble'] == TROUBLES[trouble]
    if apart or trouble != 'crash':  # Catch2 may shuffle, so a crash leaves others unrun.
        assert sorted(take_logs(workspace)) == sorted(reference.log)


def test_a_rule_about_the_usual_output_is_honoured(workspace, kind):
    rule = 'PASS_REGULAR_EXPRESSION "All tests passed;Status: SUCCESS"'
    workspace.cmake(f'add_test(t "{compiled(kind)}")\nset_tests_properties(t PROPERTIES {rule})')
    assert workspace.run().statuses == {'t': 'passed'}
    assert workspace.run(env={'TROUBLE': 'fail'}).statuses == {'t': 'failed'}


def test_an_argument_that_only_looks_like_a_name_runs_as_registered(workspace, kind):
    choice = '--test-case=' * (kind == 'doctest')
    workspace.cmake(f'add_test(troub* "{compiled(kind)}" {choice}troub*)')
    assert workspace.run(env={'TROUBLE': 'fail'}).statuses == {'troub*': 'failed'}


def test_backtrace_gives_the_stack_of_a_crash(workspace, kind):
    answer = workspace.run('--backtrace', 'trouble', env={'TROUBLE': 'crash'})
    assert f'{SOURCE.name}:{CHECK_LINE + 2}' in answer.results['trouble']['message']


def test_gdb_stops_in_the_case_and_its_verdict_is_stored(workspace, kind):
    answer = workspace.call('debug', 'trouble', '--break', '--', '-batch', '-ex', 'continue')
    assert ('Breakpoint 1, ' in answer.stdout, 'log("trouble")' in answer.stdout) == (True, True)
    assert (answer.code, take_logs(workspace)) == (0, ['trouble'])


def test_catch2_takes_a_long_selection_ahead_of_ros_arguments(workspace):
    program = compiled('catch2', 'awkward_cases')
    workspace.cmake(f'add_test(t "{program}" --ros-args -p wheels:=4)')
    answer = workspace.run('--exclude', '*5x*')
    assert (answer.code, Counter(answer.statuses.values())) == (0, {'passed': 540})


def test_doctest_keeps_namesakes_apart_and_output_as_text(workspace):
    program = compiled('doctest', 'awkward_cases')
    workspace.cmake(f'add_test(t "{program}")')
    expected = {'twin': 'passed', 'twin #2': 'failed', 'prints tags': 'passed'}
    assert workspace.run().statuses == expected
    assert workspace.run('twin #2').statuses == {'twin #2': 'failed'}
