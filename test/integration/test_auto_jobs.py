"""`-j auto`, which is the default."""

import os

import pytest

from gtest_explorer.history.queries import History


@pytest.fixture
def one_cpu(workspace):
    return workspace.behind('taskset', '-c', str(min(os.sched_getaffinity(0))))


def most_at_once(workspace):
    history = History([str(workspace.root)])
    jobs = history.run().jobs
    history.database.close()
    return len({job.slot for job in jobs})


def test_unknown_work_takes_a_cpu_and_waiting_work_does_not(workspace, one_cpu):
    workspace.scripted(*(f'S.c{n} sleep=200' for n in range(4)), mode='case')
    assert one_cpu.run().code == 0
    assert most_at_once(workspace) == 1
    assert one_cpu.run().code == 0
    assert most_at_once(workspace) > 1
    assert one_cpu.run('--repeat', '2').code == 0  # No failure of such a run is confirmed.
    assert most_at_once(workspace) == 1


def test_a_failure_among_too_many_is_confirmed_without_them(workspace, one_cpu):
    cases = (f'S.c{n} claim=device sleep=300 release=device' for n in range(2))
    workspace.scripted(*cases, mode='case')
    assert one_cpu.run().problems == []
    answer = one_cpu.run()
    assert (answer.code, answer.events('run_finished')[0]['flaky']) == (0, 1)
    assert 'more processes than CPUs' in answer.problems[0]['message']
    assert one_cpu.run().problems == []
