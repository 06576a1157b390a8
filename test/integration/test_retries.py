"""A retry excuses the case's own failure, and nothing else."""

import pytest

RETRY = ('--retries', 1, '--mode', 'executable')


def test_a_crash_in_a_suites_tear_down_stays_a_problem(workspace):
    workspace.scripted('teardown:S if=damaged abort', 'S.damages set=damaged', 'S.innocent')
    answer = workspace.run(*RETRY)
    assert 'tear-down of its suite' in answer.problems[0]['message']
    assert answer.code == 1


@pytest.mark.parametrize('fault', ['fail', 'crash'])
def test_a_leak_checkers_exit_code_is_not_taken_for_the_flaky_cases(workspace, fault):
    cases = 'S.leaks set=leak', 'S.clean', f'S.flaky once=tried {fault}'
    workspace.scripted('exit if=leak exit=1', *cases)
    answer = workspace.run(*RETRY)
    assert answer.results['S.flaky']['flaky']
    assert [p['message'] for p in answer.problems] == [
        'the process exited with code 1 after its last case'
    ]
    assert answer.code == 1


def test_a_wrappers_exit_code_is_not_taken_for_the_flaky_cases(workspace):
    workspace.scripted('S.bad overrun', 'S.flaky once=tried fail')
    answer = workspace.run(*RETRY, '--wrapper', 'valgrind --quiet --error-exitcode=1')
    assert 'Invalid read' in answer.problems[0]['output']
    assert answer.code == 1


def test_a_flaky_case_beside_sound_ones_is_a_pass(workspace):
    workspace.scripted('S.a', 'S.flaky once=tried fail', 'S.b')
    answer = workspace.run(*RETRY)
    assert (set(answer.statuses.values()), answer.problems, answer.code) == ({'passed'}, [], 0)


def test_a_case_that_never_ran_is_not_forgotten(workspace):
    workspace.scripted('before_init fail_fast', 'S.flaky once=tried fail', 'S.broken fail')
    answer = workspace.run(*RETRY)
    assert (answer.statuses, answer.code) == ({'S.flaky': 'passed', 'S.broken': 'failed'}, 1)
