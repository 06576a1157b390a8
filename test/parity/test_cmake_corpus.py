"""Small CMake projects, each of a kind that people have, under CTest and under the explorer."""

import json
import shutil
import subprocess

import pytest
from peers import assert_agrees, assert_always_agrees, ctest, take_logs

from support.workspace import discovered

WHOLE = 'add_test(t ${BIN}/t)\n'
MIXED = ('S.a log', 'S.b log fail', 'S.c log skip')
GOOD = ('S.a log', 'S.b log')


def with_properties(text):
    return f'{WHOLE}set_tests_properties(t PROPERTIES {text})\n'


def shards(count):
    return ''.join(
        f'add_test(t{n} ${{BIN}}/t)\nset_tests_properties(t{n} PROPERTIES ENVIRONMENT '
        f'"GTEST_TOTAL_SHARDS=3;GTEST_SHARD_INDEX={n}")\n'
        for n in range(count)
    )


# Each is the CMake code, whether CTest passes, and the lines of bin/t.
CORPUS = {
    'one registration': (WHOLE, False, *MIXED),
    'a registration for each case': (discovered('t'), False, *MIXED),
    'cases that need a process each': (discovered('t'), True, 'S.a set=x', 'S.b if=x fail'),
    'a case that needs an earlier one': (discovered('t'), False, 'S.a set=x', 'S.b unless=x fail'),
    'a case that spoils a later one': (WHOLE, False, 'S.a set=x', 'S.b if=x fail'),
    'a filter in a variable': (with_properties('ENVIRONMENT GTEST_FILTER=S.a'), True, *MIXED),
    'a filter in a launcher': (
        'add_test(t ${CMAKE_COMMAND} -E env GTEST_FILTER=-S.b ${BIN}/t)',
        True,
        *MIXED,
    ),
    'overlapping filters': (
        WHOLE + 'add_test(u ${BIN}/t --gtest_filter=S.b)',
        False,
        *('S.a set=x', 'S.b unless=x fail'),
    ),
    'every shard': (shards(3), False, *MIXED),
    'only the first shard': (shards(1), True, *MIXED),
    'repetition in a variable': (
        with_properties('ENVIRONMENT GTEST_REPEAT=2'),
        False,
        'S.a log if=x fail',
        'S.b set=x',
    ),
    'a main that ignores its arguments': (
        WHOLE,
        False,
        'before_init set=ignore_arguments',
        *MIXED,
    ),
    'a main that counts its arguments': (
        'add_test(t ${BIN}/t map)',
        True,
        'before_init argument_count=2',
        *GOOD,
    ),
    'a main that reads its last argument': (
        'add_test(t ${BIN}/t map)',
        False,
        'before_init last_argument=map',
        *MIXED,
    ),
    'a main that sets a filter': (WHOLE, True, 'main filter=S.a', 'listing filter=S.a', *MIXED),
    'a main that sets a report': (
        WHOLE,
        False,
        *('main output=xml:own.xml', 'listing output=xml:own.xml', *MIXED),
    ),
    'a main that removes the XML writer': (WHOLE, False, 'main no_xml', *MIXED),
    'a locale with other numbers': (WHOLE, False, 'before_init locale', 'S.z sleep=20', *MIXED),
    'a property that spoils the XML': (WHOLE, False, 'setup:S property=arm%20model', *MIXED),
    'behind a shell': ('add_test(t sh -c "${BIN}/t --flag")', False, *MIXED),
    'behind a shell that fails': ('add_test(t sh -c "${BIN}/t ; exit 3")', False, *GOOD),
    'a crash': (WHOLE, False, 'S.a log', 'S.b log crash'),
    'an abort at exit': (WHOLE, False, 'exit abort', *GOOD),
    "the project's default timeout": (
        'set(DART_TESTING_TIMEOUT 1 CACHE STRING "")\ninclude(CTest)\n' + WHOLE,
        False,
        'S.a hang',
    ),
    'a disabled registration': (
        with_properties('DISABLED ON') + 'add_test(u ${BIN}/t --gtest_filter=S.a)',
        True,
        *MIXED,
    ),
}


@pytest.mark.parametrize('name', CORPUS)
def test_a_project_gets_the_verdicts_of_ctest(workspace, name):
    cmake, is_green, *cases = CORPUS[name]
    workspace.script(*cases)
    workspace.cmake(cmake)
    reference = ctest(workspace)
    assert reference.verdicts
    assert reference.is_green == is_green
    assert_always_agrees(workspace, reference)


@pytest.mark.parametrize(('step', 'code'), [('', 0), ('fail', 1)])
def test_names_that_change_at_each_start_run_once(workspace, step, code):
    workspace.script(f'S.atPID log=once {step}', 'S.b log')
    workspace.cmake(WHOLE)
    reference = ctest(workspace)
    answer = workspace.run('-j', 3)
    assert (answer.code, reference.is_green) == (code, not code)
    assert take_logs(workspace) == reference.log == ['once', 'S.b']
    assert len(answer.results) == 2


def test_cases_that_a_set_up_skipped_do_not_pass_in_another_locale(workspace):
    workspace.script('before_init locale', 'setup skip', *GOOD)
    workspace.cmake(WHOLE)
    assert set(assert_always_agrees(workspace, ctest(workspace)).statuses.values()) == {'skipped'}


def test_listing_never_starts_a_launcher_script_and_explains_why_it_runs_whole(workspace):
    workspace.script(*MIXED)
    workspace.write('emulate', '#!/bin/sh\necho launched >> log.txt\nexec "$@"\n').chmod(0o755)
    workspace.cmake('add_test(t ${CMAKE_SOURCE_DIR}/emulate ${BIN}/t)')
    assert 'runs whole, as registered: emulate starts it' in workspace.list('--explain').text
    assert take_logs(workspace) == []
    assert_always_agrees(workspace, ctest(workspace))


@pytest.mark.parametrize('code', [0, 1])
def test_a_program_that_only_borrows_google_mock_is_judged_by_its_exit_code(workspace, code):
    program = workspace.install('borrower', libraries=('-lgmock', '-lgtest', '-pthread'))
    workspace.cmake(f'add_test(t "{program}" {code})')
    reference = ctest(workspace)
    assert (reference.is_green, reference.log) == (not code, ['ran'])
    workspace.list()
    assert take_logs(workspace) == []
    assert_always_agrees(workspace, reference)


def test_two_binaries_that_share_a_folder_pass(workspace):
    for name in 'tu':
        workspace.script(f'{name}.a claim=folder sleep=400 release=folder', name=name)
    workspace.cmake(WHOLE + 'add_test(u ${BIN}/u)')
    assert_always_agrees(workspace, ctest(workspace))


def test_registered_gives_a_pipe_for_output(workspace):
    workspace.script('S.a piped')
    workspace.cmake(WHOLE)
    assert assert_agrees(workspace, ctest(workspace), '--mode', 'registered').code == 0


@pytest.mark.parametrize(
    ('custom', 'log'),
    [
        ('set(CTEST_CUSTOM_TESTS_IGNORE u)', ['S.a']),
        (
            'set(CTEST_CUSTOM_PRE_TEST "sh -c \\"echo before >> log.txt\\"")\n'
            'set(CTEST_CUSTOM_POST_TEST "sh -c \\"echo after >> log.txt\\"")',
            ['before', 'S.a', 'U.a', 'after'],
        ),
        ('set(CTEST_CUSTOM_PRE_TEST false)', []),
    ],
)
def test_ctest_custom_is_honoured(workspace, custom, log):
    workspace.script('S.a log')
    workspace.script('U.a log', name='u')
    workspace.cmake(WHOLE + 'add_test(u ${BIN}/u)')
    workspace.write('build/CTestCustom.cmake', custom)
    reference = ctest(workspace)
    assert reference.log == log
    assert_always_agrees(workspace, reference)


def test_the_build_folder_of_a_preset_is_found(workspace):
    workspace.script(*MIXED)
    workspace.cmake(WHOLE)
    shutil.rmtree(workspace.root / 'build')
    base = {'name': 'base', 'hidden': True, 'binaryDir': '${sourceDir}/out/a/${presetName}'}
    presets = {'version': 3, 'configurePresets': [base, {'name': 'debug', 'inherits': 'base'}]}
    workspace.write('CMakePresets.json', json.dumps(presets))
    subprocess.run(['cmake', '--preset', 'debug'], cwd=workspace.root, check=True)
    assert_always_agrees(workspace, ctest(workspace, 'out/a/debug'))


def test_listing_leaves_no_coverage_data(workspace):
    workspace.write('a.cpp', 'int counted() {return 0;}\nstatic int once = counted();\n')
    workspace.script('S.a')
    command = ['g++', '--coverage', '-shared', '-fPIC', 'a.cpp', '-o', 'liba.so']
    subprocess.run(command, cwd=workspace.root, check=True)
    workspace.cmake(with_properties('ENVIRONMENT LD_PRELOAD=${CMAKE_SOURCE_DIR}/liba.so'))
    assert workspace.list().ids == ['p/t::S.a']
    assert not list(workspace.root.rglob('*.gcda'))
    workspace.run()
    assert list(workspace.root.rglob('*.gcda'))
