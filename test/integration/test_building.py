"""Stale builds and `run --build`, in a plain CMake project."""

import signal

import pytest

from support.c_projects import (
    build_plain_project,
    c_test,
    cmake_for_tests,
    edit,
    shell,
    write_plain_project,
)
from support.workspace import finish, is_alive, wait_until


def problems(workspace, *arguments):
    return [each['message'] for each in workspace.run(*arguments).problems]


def built_at(workspace):
    files = (workspace.root / 'build').rglob('*')
    return {f.name: f.stat().st_mtime_ns for f in files if f.name in ('one', 'two', 'libvalue.so')}


@pytest.mark.parametrize('generator', ['Unix Makefiles', 'Ninja', 'Ninja Multi-Config'])
def test_an_edit_fails_the_run_until_it_is_built(workspace, generator):
    build_plain_project(workspace, generator)
    assert problems(workspace) == []
    for path, reaches_two in (
        ('test/one.c', False),
        ('lib/value.c', True),
        ('lib/value.h', True),
        ('CMakeLists.txt', True),
    ):
        edit(workspace, path, '\n', '\n\n')
        answer = workspace.run()
        (problem,) = answer.problems
        assert path in problem['message']
        assert '--build' in problem['message']
        assert (problem['severity'], answer.code) == ('error', 1)
        assert ('two' in problem['message']) == reaches_two
        assert problems(workspace, '--build') == []
    assert problems(workspace) == []


def test_it_builds_the_least_and_then_finds_a_new_case(workspace):
    build_plain_project(workspace)
    before = built_at(workspace)
    builds = ['Building' in workspace.call('run', '--build').text for _ in range(2)]
    assert builds == [True, False]
    workspace.write('test/one.c', c_test('one', 'fresh'))
    answer = workspace.run('--build', 'p/one::C.fresh')
    assert answer.statuses == {'C.fresh': 'passed'}
    assert {name for name, time in built_at(workspace).items() if time != before[name]} == {'one'}
    assert 'Building' not in workspace.call('run', '--build').text
    workspace.write('test/two.c', c_test('two', 'later'))
    assert workspace.run('--build', 'later').statuses == {'C.later': 'passed'}


def test_a_failed_build_names_the_line_and_runs_no_old_binary(workspace):
    build_plain_project(workspace)
    workspace.write('lib/value.c', '\nint value(void) {return oops;}\n')
    answer = workspace.run('--build')
    assert (answer.code, answer.statuses) == (1, {})
    assert 'lib/value.c:2:' in answer.problems[0]['message']
    assert workspace.call('run', '--build', '--allow-empty').code == 1


def test_ctrl_c_stops_a_build_and_the_next_one_finishes_it(workspace):
    build_plain_project(workspace)
    workspace.write('slow', 'echo $$ >../log.txt; test -e ../go || exec sleep 300')
    command = 'add_custom_command(TARGET one PRE_LINK COMMAND sh ../slow)\n'
    edit(workspace, 'CMakeLists.txt', 'add_executable(two', f'{command}add_executable(two')
    workspace.write('test/one.c', c_test('fresh'))
    process = workspace.start('run', '--build')
    (pid,) = wait_until(workspace.log)
    process.send_signal(signal.SIGINT)
    assert finish(process).code == 130
    assert not is_alive(pid)
    workspace.write('go', '')
    assert workspace.run('--build').statuses == {'C.fresh': 'passed', 'C.two': 'passed'}


def test_a_setting_replaces_the_command(workspace):
    build_plain_project(workspace)
    script = 'echo "$@" >log.txt; cmake --build build'
    workspace.settings(build_command=['sh', '-c', script, 'sh', '{packages}'])
    edit(workspace, 'lib/value.c', '1', '2')
    assert set(workspace.run('--build').statuses.values()) == {'failed'}
    assert workspace.log() == ['p']


def test_changed_sees_a_library_but_not_a_build_without_work(workspace):
    build_plain_project(workspace)
    assert workspace.run('--changed').code == 0
    shell(workspace, 'cmake --build build')
    assert workspace.run('--changed').code == 5
    edit(workspace, 'lib/value.c', '1', '2')
    assert 'value.c' in problems(workspace, '--changed')[0]
    shell(workspace, 'cmake --build build')
    assert len(workspace.run('--changed').statuses) == 2


def test_a_header_that_an_edit_has_brought_in_is_followed(workspace):
    build_plain_project(workspace)
    assert workspace.run('--build').code == 0
    workspace.write('test/limit.h', '#define LIMIT 1\n')
    workspace.write('test/one.c', c_test('one', holds='LIMIT == 1', header='limit.h'))
    assert workspace.run('--build').code == 0
    for limit, status in ((2, 'failed'), ('oops', None), (1, 'passed')):
        workspace.write('test/limit.h', f'#define LIMIT {limit}\n')
        answer = workspace.run('--build')
        assert (answer.statuses.get('C.one'), answer.code) == (status, int(limit != 1))
    assert 'Building' not in workspace.call('run', '--build').text


def test_the_rebuild_of_one_program_takes_cmakes_parallel_level(workspace):
    write_plain_project(workspace)
    workspace.write('launcher', '#!/bin/sh\necho "$MAKEFLAGS" >"$0.flags"; exec "$@"\n').chmod(
        0o755
    )
    shell(workspace, 'cmake -B build -DCMAKE_C_COMPILER_LAUNCHER="$PWD/launcher"')
    env = {'CMAKE_BUILD_PARALLEL_LEVEL': '7'}
    assert workspace.run('--build', env=env).code == 0
    workspace.write('test/one.c', c_test('one', holds='2 == 2'))
    assert workspace.run('--build', env=env).code == 0
    assert '-j7' in (workspace.root / 'launcher.flags').read_text().split()


@pytest.mark.parametrize('folder', ['more', 'more tests'])
def test_an_edit_reaches_a_test_through_a_library_of_its_own(workspace, folder):
    write_plain_project(workspace)
    workspace.write(f'{folder}/helper.c', 'int helper(void) {return 1;}\n')
    workspace.write(f'{folder}/test/three.c', c_test('three', holds='helper() == 1'))
    tests = cmake_for_tests(workspace, 'helper value', 'three')
    workspace.write(f'{folder}/CMakeLists.txt', f'add_library(helper STATIC helper.c)\n{tests}')
    edit(
        workspace,
        'CMakeLists.txt',
        'add_executable(two',
        f'add_subdirectory("{folder}")\nadd_executable(two',
    )
    edit(workspace, 'lib/value.h', '\n', '\nint helper(void);\n')
    shell(workspace, 'cmake -B build')
    assert workspace.run('--build').code == 0
    edit(workspace, f'{folder}/helper.c', '1', '2')
    assert workspace.run('--build').statuses['C.three'] == 'failed'
    edit(workspace, f'{folder}/test/three.c', '== 1', '== 2')
    assert workspace.run('--build').code == 0
