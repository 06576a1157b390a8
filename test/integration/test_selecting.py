"""`--regex`, hints, `--failed` for every command, and what one run adds to its processes."""

import shlex


def test_regex_searches_ids_and_registered_names(workspace):
    workspace.script('Arm.lifts', 'Arm.drops', 'Leg.lifts')
    workspace.cmake('add_test(moving ${BIN}/t)')
    assert workspace.list('--regex', '^Arm.*s$', 'lifts').ids == ['p/t::Arm.lifts']
    assert len(workspace.list('--regex', '^moving$').ids) == 3
    assert workspace.call('list', '--regex', '(').code == 2


def test_a_misspelt_pattern_gets_near_names(workspace):
    workspace.scripted('Arm.lifts', 'Leg.bends')
    answer = workspace.call('run', 'Arm.lfits')
    assert answer.code == 5
    assert 'did you mean Arm.lifts?' in answer.stderr


def test_list_and_debug_take_failed(workspace):
    workspace.scripted('A.good', 'A.bad fail')
    workspace.run()
    assert workspace.list('--failed').ids == ['p/t::A.bad']
    assert 'A.bad' in workspace.call('debug', '--failed', '--launch-json', 'lldb').stdout


def test_arguments_and_variables_reach_the_test_and_its_rerun(workspace):
    workspace.scripted('A.a env=MAP fail', 'main last_argument=--fast')
    answer = workspace.call('run', '--test-arg', '--fast', '--env', 'MAP=a b=c')
    rerun = shlex.split(answer.stdout.partition('rerun: ')[2].splitlines()[0])
    assert 'a b=c' not in answer.stdout.partition('rerun: ')[2]
    again = workspace.run(*rerun[2:], env={'MAP': 'a b=c'})
    assert 'MAP=a b=c' in again.results['A.a']['output']
    assert workspace.call('run', '--env', 'MAP').code == 2


def test_a_server_takes_no_arguments_or_variables(workspace):
    for option in ('--test-arg=x', '--env=A=b'):
        answer = workspace.call('run', '--server', 'nobody', option)
        assert answer.code == 2
        assert 'cannot be used with --server' in answer.stderr


def test_a_glob_that_lacks_its_outer_stars_gets_them_suggested(workspace):
    workspace.scripted('All/Arm.lifts/0')
    assert "did you mean '*Arm.*'?" in workspace.call('run', 'Arm.*').stderr


def test_an_exclusion_that_leaves_nothing_out_gets_a_warning(workspace):
    workspace.scripted('Arm.lifts', 'Leg.bends')
    assert workspace.run('--exclude', 'Arm.lifts').problems == []
    for option, word in (('--exclude', 'Arm.lfits'), ('--packages-skip', 'amr')):
        answer = workspace.run(option, word)
        (problem,) = answer.problems
        assert (answer.code, problem['severity'], word in problem['message']) == (
            0,
            'warning',
            True,
        )
