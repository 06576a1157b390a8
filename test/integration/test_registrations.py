"""From CTest's registrations and explicit entries to targets."""

import shutil

import pytest

from support.workspace import discovered


def test_other_programs_are_never_executed_to_list_them(workspace):
    workspace.script('S.a')
    workspace.write('bin/script', '#!/bin/sh\necho ran >> log.txt\n').chmod(0o755)
    workspace.cmake(
        'add_test(t ${BIN}/t)\nadd_test(script ${BIN}/script --gtest_filter=*)\n'
        f'add_test(native {shutil.which("touch")} ${{BIN}}/../log.txt)\n'
        'add_test(launched env A=1 ${BIN}/script ${BIN}/unwritten.xml)\n'
        'set_tests_properties(script native PROPERTIES WORKING_DIRECTORY ${BIN}/.. LABELS gtest)'
    )
    answer = workspace.run('--kind', 'gtest')
    assert (answer.statuses, answer.problems) == ({'S.a': 'passed'}, [])
    assert workspace.log() == []
    explanation = workspace.call('list', '--explain', '--kind', 'gtest').stdout
    assert explanation.count('left out: `--kind other` runs it') == 3
    assert len(workspace.list().ids) == 4
    assert workspace.log() == []


def test_one_binary_with_two_environments_is_two_targets(workspace):
    workspace.script('S.a env=RMW')
    workspace.cmake(
        ''.join(
            f'add_test({n} ${{BIN}}/t)\nset_tests_properties({n} PROPERTIES ENVIRONMENT RMW={n})\n'
            for n in ('zenoh', 'fast')
        )
    )
    printed = {each['id']: each['text'] for each in workspace.run().events('output')}
    assert printed == {'p/t@fast::S.a': 'RMW=fast\n', 'p/t@zenoh::S.a': 'RMW=zenoh\n'}
    slowest = workspace.call('show', '--json', '--slowest').json['slowest']
    assert {each['id'] for each in slowest} == set(printed)


def test_registered_filters_are_kept_and_merge(workspace):
    workspace.script('A.a log', 'A.b log', 'B.a log', 'Hardware.a log')
    workspace.cmake(
        'add_test(a ${BIN}/t --gtest_filter=A.*-A.b)\nadd_test(b ${BIN}/t --gtest_filter=B.a)'
    )
    assert workspace.list().ids == ['p/t::A.a', 'p/t::B.a']
    assert workspace.run('-j', 1).code == 0
    assert (workspace.root / 'build/log.txt').read_text().split() == ['A.a', 'B.a']


def test_a_disabled_registration_is_shown_and_not_run(workspace):
    workspace.script('S.a log')
    workspace.cmake('add_test(t ${BIN}/t)\nset_tests_properties(t PROPERTIES DISABLED ON)')
    assert [target['state'] for target in workspace.list().json['targets']] == ['skipped']
    answer = workspace.run()
    assert (answer.code, list(answer.statuses.values()), workspace.log()) == (0, ['skipped'], [])


def test_an_unbuilt_target_fails_the_run(workspace):
    workspace.script('S.a')
    workspace.cmake('add_test(t ${BIN}/t)\nadd_test(u ${BIN}/u)')
    states = {each['id']: each['state'] for each in workspace.list().json['targets']}
    assert states == {'p/t': 'ready', 'p/u': 'unbuilt'}
    assert workspace.run().code == 1
    workspace.script('S.b', name='u')
    assert workspace.run().statuses == {'S.a': 'passed', 'S.b': 'passed'}


def test_a_launcher_stays_in_front_of_the_binary(workspace):
    workspace.script('S.a env=VIA')
    workspace.cmake('add_test(NAME t COMMAND ${CMAKE_COMMAND} -E env VIA=cmake ${BIN}/t)')
    assert workspace.run().output_of('S.a') == 'VIA=cmake\n'


def test_labels_select_targets(workspace):
    workspace.script('S.a')
    workspace.script('S.b', name='u')
    workspace.cmake(
        'add_test(t ${BIN}/t)\nadd_test(u ${BIN}/u)\n'
        'set_tests_properties(u PROPERTIES LABELS "slow;sim")'
    )
    assert workspace.list('--label', 'sim').ids == ['p/u::S.b']


def test_each_layer_of_the_environment_wins_over_the_one_before(workspace):
    layers = ['CALLER', 'FIRST', 'SECOND', 'INSTALL', 'CTEST', 'MODIFIED', 'SETTINGS', 'ENTRY']

    def set_by(layer):
        return dict.fromkeys(layers[layers.index(layer) :], layer)

    def exports(layer):
        return ''.join(f'export {name}={value}\n' for name, value in set_by(layer).items())

    shown = ' '.join(f'env={name}' for name in (*layers, 'LIST', 'GONE'))
    entry = workspace.script(f'S.a {shown}', env={**set_by('ENTRY'), 'GONE': None})
    workspace.write('first.sh', exports('FIRST'))
    workspace.write('second one.sh', 'echo noise\n' + exports('SECOND'))
    workspace.write('install/setup.bash', exports('INSTALL'))
    base = ';'.join(f'{name}={value}' for name, value in set_by('CTEST').items())
    changes = ';'.join(f'{name}=set:{value}' for name, value in set_by('MODIFIED').items())
    workspace.cmake(
        f'add_test(t ${{BIN}}/t)\nset_tests_properties(t PROPERTIES ENVIRONMENT "{base};LIST=b"\n'
        f'ENVIRONMENT_MODIFICATION "{changes};LIST=path_list_prepend:a;LIST=string_append:c")'
    )
    workspace.settings(
        setup_scripts=['first.sh', 'second one.sh'], env=set_by('SETTINGS'), executables=[entry]
    )
    printed = workspace.run(env={**set_by('CALLER'), 'GONE': 'here'}).output_of('S.a').split()
    assert printed == [*(f'{name}={name}' for name in layers), 'LIST=a:bc', 'GONE=(unset)']


def test_a_failing_setup_script_is_a_problem_and_the_rest_works(workspace):
    workspace.write('bad.sh', 'echo no underlay; false')
    workspace.write('good.sh', 'export GOOD=1')
    workspace.scripted('S.a env=GOOD', setup_scripts=['bad.sh', 'good.sh'])
    answer = workspace.run()
    assert 'bad.sh exited with code 1' in answer.problems[0]['message']
    assert answer.problems[0]['output'] == 'no underlay\n'
    assert (answer.output_of('S.a'), answer.code) == ('GOOD=1\n', 1)


def test_an_entry_overrides_a_registration_and_inherits_the_rest(workspace):
    workspace.script('S.a cwd env=A env=B')
    workspace.cmake('add_test(t ${BIN}/t)\nset_tests_properties(t PROPERTIES ENVIRONMENT A=ctest)')
    workspace.settings(executables=[{'id': 'mine', 'path': 'bin/t', 'env': {'B': 2}}])
    answer = workspace.run()
    assert [each['id'] for each in answer.events('case_finished')] == ['p/mine::S.a']
    assert answer.output_of('S.a') == f'{workspace.root}/build\nA=ctest\nB=2\n'


def test_an_entry_inherits_nothing_that_is_ambiguous(workspace):
    workspace.script('S.a cwd')
    workspace.cmake(
        'add_test(t ${BIN}/t)\nadd_test(u ${BIN}/t)\n'
        'set_tests_properties(u PROPERTIES WORKING_DIRECTORY /)'
    )
    workspace.settings(executables=[{'id': 'mine', 'path': 'bin/t'}])
    assert workspace.run().output_of('S.a') == f'{workspace.root}/bin\n'


@pytest.mark.parametrize(('mode', 'processes'), [('auto', 2), ('registered', 2), ('batch', 1)])
def test_per_case_registrations_are_one_target_that_only_batch_merges(workspace, mode, processes):
    workspace.script('S.a pid', 'S.b pid skip', 'S.c fail skip', 'S.DISABLED_d')
    workspace.cmake(discovered('t'))
    answer = workspace.run('-j', 1, '--mode', mode)
    assert answer.statuses == {
        'S.a': 'passed',
        'S.b': 'skipped',
        'S.c': 'failed',
        'S.DISABLED_d': 'skipped',
    }
    assert len(set((workspace.root / 'build/log.txt').read_text().split())) == processes
    assert workspace.run('--run-disabled', 'DISABLED').statuses == {'S.DISABLED_d': 'passed'}


@pytest.mark.parametrize('mode', ['auto', 'registered', 'case'])
@pytest.mark.parametrize(('ending', 'code'), [('log', 0), ('abort', 1), ('exit=3', 1)])
def test_a_program_of_disabled_cases_runs_as_under_ctest(workspace, mode, ending, code):
    workspace.script('S.DISABLED_a fail', f'exit {ending}')
    workspace.script('S.b', name='good')
    workspace.cmake('add_test(t ${BIN}/t)\nadd_test(good ${BIN}/good)')
    answer = workspace.run('--mode', mode)
    assert (answer.code, answer.statuses) == (code, {'S.DISABLED_a': 'skipped', 'S.b': 'passed'})


def test_a_hunt_among_disabled_cases_ends_after_one_round(workspace):
    workspace.scripted('S.DISABLED_a')
    answer = workspace.call('run', '--until-fail', '--repeat', 3)
    assert (answer.code, '1 case: 0 passed, 1 skipped' in answer.stdout) == (0, True), answer.text


def test_a_failing_pre_test_discovery_spoils_only_its_own_binary(workspace):
    workspace.script('S.a')
    workspace.script('before_init abort', 'S.b', name='bad')
    workspace.cmake(discovered('bad') + discovered('t'))
    answer = workspace.run()
    assert 'bad[1]_include.cmake' in answer.problems[0]['message']
    assert (answer.statuses, answer.code) == ({'S.a': 'passed'}, 1)


@pytest.mark.parametrize(
    'command',
    ['gone', 'env A=1 ${BIN}/gone', '${CMAKE_COMMAND} -E env A=1 ${BIN}/gone --gtest_filter=S.a'],
)
def test_strict_sees_an_unbuilt_test_however_it_is_registered(workspace, command):
    workspace.script('S.a')
    workspace.cmake(f'add_test(t ${{BIN}}/t)\nadd_test(other {command})')
    answer = workspace.run('--strict')
    assert ('not built' in answer.problems[0]['message'], answer.code) == (True, 1)


def test_a_case_that_no_registration_runs_gets_a_warning(workspace):
    workspace.script('S.a', 'S.b', 'S.c')
    workspace.cmake(
        'add_test(a ${BIN}/t --gtest_filter=S.a)\nadd_test(b ${BIN}/t --gtest_filter=S.b)'
    )
    (problem,) = workspace.list().problems
    assert 'no registration for 1 case, such as S.c' in problem['message']


def test_a_case_with_properties_of_its_own_is_a_target_and_no_problem(workspace):
    workspace.script('S.a', 'S.b', 'S.c')
    tests = ''.join(f'add_test({n} ${{BIN}}/t --gtest_filter=S.{n})\n' for n in 'abc')
    workspace.cmake(tests + 'set_tests_properties(c PROPERTIES TIMEOUT 5)')
    answer = workspace.list()
    assert (answer.ids, answer.problems) == (['p/t::S.a', 'p/t::S.b', 'p/t@c::S.c'], [])


def test_cmake_chdir_sets_the_directory(workspace):
    workspace.script('S.a cwd')
    workspace.cmake('add_test(t ${CMAKE_COMMAND} -E chdir ${BIN} ./t)')
    assert workspace.run().output_of('S.a') == f'{workspace.root}/bin\n'
