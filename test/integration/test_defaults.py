"""A plain run vouches for its selection."""

import json
import os
import shutil

import pytest

from support.c_projects import build_plain_project, edit, shell, write_packages


def messages(answer):
    return ' '.join(each['message'] for each in answer.problems)


def test_every_kind_runs_and_a_test_that_is_turned_off_is_counted(workspace):
    workspace.script('S.a')
    workspace.cmake(
        'add_test(t ${BIN}/t)\nadd_test(script false)\nadd_test(off false)\n'
        'set_tests_properties(off PROPERTIES DISABLED ON)'
    )
    assert workspace.run().statuses == {'S.a': 'passed', 'script': 'failed', 'off': 'skipped'}
    assert workspace.run('--kind', 'gtest').code == 0


def test_a_missing_program_and_a_mistyped_name_fail_the_run(workspace):
    workspace.cmake('add_test(fine true)\nadd_test(gone ${BIN}/gone)')
    assert [workspace.run(*words).code for words in ([], ['fine'], ['fine', 'fien'])] == [1, 0, 1]
    assert workspace.run('fine', '--packages-select', 'p', 'q').code == 1


def test_our_own_package_runs_only_when_it_is_named_or_alone(workspace):
    workspace.cmake('add_test(own true)', 'gtest_explorer')
    assert list(workspace.run().statuses) == ['own']
    workspace.cmake('add_test(users true)', 'arm')
    assert list(workspace.run().statuses) == ['users']
    for words in (['--packages-select', 'gtest_explorer'], ['gtest_explorer/own']):
        assert list(workspace.run(*words).statuses) == ['own']


@pytest.mark.parametrize('generator', ['Unix Makefiles', 'Ninja'])
def test_staleness_goes_by_the_content_that_was_built(workspace, generator):
    build_plain_project(workspace, generator)
    assert workspace.run().code == 0
    shell(workspace, 'touch CMakeLists.txt lib/*; cp -p test/one.c old.c')
    assert workspace.run().code == 0
    edit(workspace, 'test/one.c', '== 1', '>= 1')
    stale = workspace.run()
    assert (stale.code, set(stale.statuses.values())) == (1, {'passed'})
    assert all(each in messages(stale) for each in ('test/one.c', '--build', '--allow-stale'))
    assert [workspace.run(word).code for word in ('two', '--allow-stale')] == [0, 0]
    edit(workspace, 'test/one.c', '>= 1', '== 1')
    assert workspace.run().code == 0
    # A build that we did not see may have had any content.
    edit(workspace, 'test/one.c', '== 1', '>= 1')
    shell(workspace, 'cmake --build build')
    edit(workspace, 'test/one.c', '>= 1', '== 1')
    assert workspace.run().code == 1
    assert workspace.run('--build').code == 0


def test_an_installed_file_is_stale_only_for_the_packages_that_use_it(workspace):
    write_packages(workspace)
    shell(workspace, 'colcon build --cmake-args -DONE=1')
    shell(workspace, 'touch src/base/limits.yaml')
    assert workspace.run().code == 0
    edit(workspace, 'src/base/limits.yaml', '1', '2')
    codes = [workspace.run('--packages-select', name).code for name in ('base', 'top', 'other')]
    assert codes == [1, 1, 0]
    workspace.settings(allow_stale=True)
    assert workspace.run().code == 0


def test_a_first_test_that_is_not_configured_yet_is_stale(workspace):
    workspace.cmake('add_test(fine true)', 'arm')
    workspace.cmake('', 'leg')
    edit(workspace, 'src/leg/CMakeLists.txt', 'enable_testing()', 'add_test(new false)')
    assert 'src/leg/CMakeLists.txt' in messages(workspace.run())


def test_the_value_of_a_variable_is_stored_nowhere_and_a_name_takes_the_callers(workspace):
    workspace.scripted('S.a shell=test%20-n%20"$TOKEN"', 'S.b fail')
    answer = workspace.call('run', '--env', 'TOKEN=s3cret', '--html', 'a.html', '--junit', 'a.xml')
    assert '--env TOKEN' in answer.text
    shell(workspace, '! grep -r s3cret a.html a.xml "$XDG_STATE_HOME"')
    assert workspace.run('S.a', '--env', 'TOKEN', env={'TOKEN': 'x'}).code == 0
    assert workspace.call('run', '--env', 'TOKEN').code == 2


def test_failed_runs_the_cases_whose_verdicts_a_full_disk_has_lost(workspace):
    workspace.scripted(*(f'S.c{n} absent=broken' for n in range(200)), mode='executable')
    assert workspace.run().code == 0
    workspace.write('broken', '')
    size = max(
        each.stat().st_size for each in (workspace.root.parent / 'XDG_STATE_HOME').rglob('*')
    )
    full = workspace.behind('prlimit', f'--fsize={size // 2}').run()
    assert 'not stored' in messages(full)
    assert len(workspace.run('--failed').statuses) == 200
    os.remove(workspace.root / 'broken')
    assert [workspace.run('--failed').code for _ in range(2)] == [0, 5]


def test_a_forked_child_cannot_pass_the_case_in_which_its_parent_crashes(workspace):
    workspace.scripted('S.a', 'S.b fork_on crash', 'S.c')
    assert workspace.run().statuses == {'S.a': 'passed', 'S.b': 'crashed', 'S.c': 'passed'}


def test_resource_groups_get_ctests_variables(workspace):
    cards = [{'id': '0', 'slots': 2}, {'id': '1', 'slots': 4}]
    spec = {'version': {'major': 1, 'minor': 0}, 'local': [{'gpus': cards}]}
    file = workspace.write('resources.json', json.dumps(spec))
    workspace.cmake(
        'add_test(t sh -c "env | grep ^CTEST_RESOURCE | sort >variables")\n'
        'set_tests_properties(t PROPERTIES RESOURCE_GROUPS "gpus:3;gpus:2")'
    )
    variables = workspace.root / 'build/variables'
    shell(workspace, f'ctest --test-dir build --resource-spec-file "{file}"')
    under_ctest = variables.read_text()
    assert (workspace.run().code, variables.read_text()) == (0, '')
    assert workspace.run('--ctest-args', '--resource-spec-file', file).code == 0
    assert variables.read_text() == under_ctest != ''
    file.write_text(file.read_text().replace('4', '1'))
    assert 'not enough' in messages(workspace.run('--ctest-args', '--resource-spec-file', file))


def test_ctests_arguments_are_honoured_or_fail_the_run(workspace):
    workspace.script('S.a every=2 fail')
    workspace.cmake('add_test(t ${BIN}/t)\nadd_test(other false)')

    def code(count, *words):
        workspace.write('build/count', 'x' * count)
        return workspace.run('-j', 1, '--ctest-args', '-E', 'other', '-j4', *words).code

    assert [code(0), code(0, ' --repeat', 'until-fail:2')] == [0, 1]
    assert [code(1), code(1, ' --repeat', 'until-pass:2')] == [1, 0]
    assert code(0, '--rerun-failed') == 1


def test_an_ament_test_runs_through_its_own_runner(workspace):
    workspace.script('S.a shell=test%20"$FROM_RUNNER"')
    workspace.write(
        'src/arm/run_test.py',
        'import os, sys, ament_cmake_test\nos.environ["FROM_RUNNER"] = "1"\n'
        'sys.exit(ament_cmake_test.main() or os.path.exists("veto"))',
    )
    workspace.cmake(
        'find_package(ament_cmake_test REQUIRED)\nset(result ${CMAKE_BINARY_DIR}/t.gtest.xml)\n'
        'ament_add_test(t RUNNER ${CMAKE_SOURCE_DIR}/run_test.py RESULT_FILE ${result}\n'
        'COMMAND ${BIN}/t --gtest_output=xml:${result})',
        'arm',
    )
    assert workspace.run('--kind', 'gtest').statuses == {'t': 'passed'}
    workspace.write('build/arm/veto', '')
    assert workspace.run().statuses == {'t': 'failed'}


def test_a_failure_that_the_result_file_does_not_count_is_none(workspace):
    case = '<testcase name="a"/><testcase name="b"><failure/></testcase>'
    workspace.write('src/arm/made.xml', f'<testsuite failures="0" errors="0">{case}</testsuite>')
    workspace.cmake(
        'find_package(ament_cmake_test REQUIRED)\nset(result ${CMAKE_BINARY_DIR}/t.xml)\n'
        f'ament_add_test(t RESULT_FILE ${{result}} COMMAND "{shutil.which("cp")}" '
        '${CMAKE_SOURCE_DIR}/made.xml ${result})',
        'arm',
    )
    assert workspace.run().code == 0
    edit(workspace, 'src/arm/made.xml', 'failures="0"', 'failures="1"')
    assert workspace.run().code == 1
