"""Real gdb, lldb and gdbserver on one case."""

import json
import os
import shlex
import subprocess

import pytest

from support.programs import PROGRAMS

AWKWARD = 'a "b" \'c\' $HOME `1+1` \\ é'
SCRIPT_FLAGS = {'gdb': ('-batch', '-ex'), 'lldb': ('--batch', '-o')}
debuggers = pytest.mark.parametrize('debugger', SCRIPT_FLAGS)


@pytest.fixture(autouse=True)
def debuggee(workspace, monkeypatch):
    monkeypatch.setenv('GONE', 'from the caller')
    workspace.install('debuggee', '-g')
    env = {'ROBOT': AWKWARD, 'GONE': None}
    entry = {'id': 't', 'path': 'bin/debuggee', 'cwd': '.', 'args': [AWKWARD], 'env': env}
    workspace.settings(executables=[entry], debug={'lldb': {'program': 'x', 'sourceMap': {}}})
    return entry


def debug(workspace, debugger, case, *flags, commands=()):
    batch, option = SCRIPT_FLAGS[debugger]
    script = [word for command in commands for word in (option, command)]
    arguments = ['debug', f'executables/t::{case}', '--debugger', debugger, *flags]
    # lldb may print a Python traceback of its own, which is not ours to check.
    return workspace.call(*arguments, '--', batch, *script, stderr=subprocess.STDOUT)


def stored_status(workspace):
    (result,) = workspace.call('show', '--json').json['results']
    return result['status']


@debuggers
def test_it_stops_in_the_right_case_with_the_right_environment(workspace, debugger):
    answer = debug(workspace, debugger, 'Arm.reaches', '--break', commands=['bt', 'continue'])
    assert 'Arm_reaches_Test::TestBody' in answer.stdout
    assert 'Arm_reach_Test' not in answer.stdout
    assert workspace.log() == [AWKWARD, 'unset', AWKWARD]
    assert (answer.code, stored_status(workspace)) == (0, 'passed')


def test_the_environment_is_the_tests_and_not_the_debuggers(workspace):
    answer = debug(workspace, 'gdb', 'Arm.reach', commands=['shell echo "<$ROBOT|$GONE>"'])
    assert '<|from the caller>' in answer.stdout


@debuggers
def test_it_stops_in_a_parameterised_case(workspace, debugger):
    answer = debug(workspace, debugger, 'All/Joint.turns/1', '--break', commands=['bt'])
    assert 'Joint_turns_Test::TestBody' in answer.stdout


@debuggers
def test_quitting_is_no_verdict(workspace, debugger):
    workspace.run('Arm.reaches')
    before = workspace.call('show', '--json', '--runs', '--slowest').json
    answer = debug(workspace, debugger, 'Arm.reach', '--break')
    assert (answer.code, '1 case without a verdict' in answer.stdout) == (1, True)
    assert workspace.call('show', '--json', '--runs', '--slowest').json == before


@debuggers
@pytest.mark.parametrize(
    ('case', 'status'),
    [('fails', 'failed'), ('exitsBadly', 'failed'), ('DISABLED_old', 'passed')],
)
def test_the_result_is_reported_and_stored(workspace, debugger, case, status):
    answer = debug(workspace, debugger, f'Arm.{case}', commands=['run'])
    assert (answer.code, stored_status(workspace)) == (status != 'passed', status)


def test_break_on_failure_stops_at_the_assertion(workspace):
    answer = debug(
        workspace, 'gdb', 'Arm.fails', '--break-on-failure', commands=['echo NOW', 'frame']
    )
    assert 'debuggee.cpp:18' in answer.stdout.partition('NOW')[2]


def test_an_exception_reaches_the_debugger(workspace):
    answer = debug(workspace, 'gdb', 'Arm.throws', commands=['run', 'bt'])
    assert 'Arm_throws_Test::TestBody' in answer.stdout.partition('SIGABRT')[2]


def test_a_death_test_passes_and_its_child_can_be_followed(workspace):
    assert debug(workspace, 'gdb', 'ArmDeathTest.dies', commands=['run']).code == 0
    answer = debug(workspace, 'gdb', 'ArmDeathTest.dies', '--follow-child', commands=['run'])
    assert 'crash_deep_inside' in answer.stdout.partition('SIGSEGV')[2]


def test_leak_sanitizer_does_not_fail_under_ptrace(workspace):
    workspace.install('debuggee', '-g', '-fsanitize=address')
    assert debug(workspace, 'gdb', 'Arm.reach', commands=['run']).code == 0


def test_a_sanitizers_report_is_a_failure_at_its_line(workspace):
    workspace.install('debuggee', '-g', '-fsanitize=address')
    result = workspace.run('Arm.crashes').results['Arm.crashes']
    (failure,) = result['failures']
    assert failure['message'] == 'AddressSanitizer: SEGV'
    source = (PROGRAMS / 'debuggee.cpp').read_text().splitlines()
    assert 'void crash_deep_inside' in source[failure['line'] - 1]
    assert 'frames of the test framework' in result['output']


def test_several_matches_are_listed_and_a_missing_debugger_gets_a_hint(workspace):
    answer = workspace.call('debug', 'Joint')
    assert (answer.code, answer.stderr.count('All/Joint.turns/')) == (2, 2)
    answer = workspace.call('debug', 'Arm.fails', '--debugger', 'lldb-99')
    assert (answer.code, 'sudo apt install lldb' in answer.stderr) == (2, True)


def test_gdbserver_speaks_on_stdio(workspace):
    remote = 'target remote | gtest-explore debug Arm.reaches --gdbserver'
    commands = ['set sysroot', remote, 'break Arm_reaches_Test::TestBody', 'continue', 'continue']
    argv = [
        'gdb',
        '-batch',
        *(word for each in commands for word in ('-ex', each)),
        'bin/debuggee',
    ]
    session = subprocess.run(argv, cwd=workspace.root, capture_output=True, text=True, timeout=120)
    assert 'Breakpoint 1, Arm_reaches_Test::TestBody' in session.stdout
    assert workspace.log() == [AWKWARD, 'unset', AWKWARD]
    assert stored_status(workspace) == 'passed'


def test_a_launch_configuration_runs_the_case_and_holds_only_what_differs(workspace):
    answer = workspace.call('debug', 'Arm.reaches', '--launch-json', 'lldb')
    launch = json.loads(answer.stdout)
    assert {n for n in launch['env'] if not n.startswith('GTEST_')} == {'ROBOT', 'LSAN_OPTIONS'}
    assert 'sourceMap' in launch
    assert 'debug.lldb.program is ignored' in answer.stderr
    argv = [launch['program'], *launch['args']]
    printed = subprocess.check_output(argv, cwd=launch['cwd'], env=os.environ | launch['env'])
    assert b'1 test from Arm' in printed
    other = json.loads(workspace.call('debug', 'Arm.reaches', '--launch-json', 'cppdbg').stdout)
    assert {'name': 'ROBOT', 'value': AWKWARD} in other['environment']


def test_backtrace_attaches_the_stacks_of_a_crash_and_a_timeout(workspace):
    answer = workspace.run('--backtrace', '--timeout', 2, 'Arm.crashes', 'Arm.hangs')
    assert answer.statuses == {'Arm.crashes': 'crashed', 'Arm.hangs': 'timed_out'}
    crash = answer.results['Arm.crashes']
    assert 'crash_deep_inside' in crash['message']
    assert 'testing::internal' not in crash['message']
    source = (PROGRAMS / 'debuggee.cpp').read_text().splitlines()
    assert 'void crash_deep_inside' in source[crash['failures'][0]['line'] - 1]
    assert 'add --backtrace' in workspace.call('run', 'Arm.crashes').stdout
    hang = answer.results['Arm.hangs']['message']
    assert 'wait_for_ever' in hang or (os.geteuid() and 'ptrace is refused' in hang)


@pytest.mark.parametrize(
    ('editor', 'words'),
    [('vim', ['+27', '{}']), ('emacs', ['+27', '{}']), ('code', ['--goto', '{}:27'])],
)
def test_open_gives_the_editor_the_line(workspace, editor, words):
    program = workspace.write(f'my tools/{editor}', '#!/bin/sh\nprintf "%s\\n" "$@" > log.txt\n')
    program.chmod(0o755)
    env = {'VISUAL': f'{shlex.quote(str(program))} -n', 'EDITOR': 'false'}
    assert workspace.call('open', 'Joint', env=env).code == 0
    assert workspace.log() == ['-n', *(each.format(PROGRAMS / 'debuggee.cpp') for each in words)]


def test_source_map_moves_locations_and_a_line_selects_its_cases(workspace, debuggee):
    source = workspace.write('src/debuggee.cpp', '')
    workspace.settings(executables=[debuggee], source_map={str(PROGRAMS): 'src'})
    assert workspace.call('open', '--print', 'Arm.fails').stdout == f'{source}:18\n'
    assert workspace.run('Arm.fails').results['Arm.fails']['failures'][0]['file'] == str(source)
    assert len(workspace.list('./debuggee.cpp:28', cwd=source.parent).ids) == 2
