"""`-j auto`, which is the default."""

import os
import subprocess
import time

import pytest

from gtest_explorer.history.queries import History
from gtest_explorer.system.cpu_meter import CpuMeter


@pytest.fixture
def one_cpu(workspace):
    return workspace.behind('taskset', '-c', str(min(os.sched_getaffinity(0))))


@pytest.fixture
def two_cpus(workspace):
    if len(cpus := sorted(os.sched_getaffinity(0))) < 2:
        pytest.skip('it needs two CPUs')
    return workspace.behind('taskset', '-c', f'{cpus[0]},{cpus[1]}')


def last_jobs(workspace):
    history = History([str(workspace.root)])
    jobs = history.run().jobs
    history.database.close()
    return jobs


def most_at_once(workspace):
    return len({job.slot for job in last_jobs(workspace)})


def test_unknown_work_takes_a_cpu_and_waiting_work_does_not(workspace, one_cpu):
    workspace.scripted(*(f'S.c{n} sleep=200' for n in range(4)), mode='case')
    assert one_cpu.run().code == 0
    assert most_at_once(workspace) == 1
    assert one_cpu.run().code == 0
    assert most_at_once(workspace) > 1
    assert one_cpu.run('--repeat', '2').code == 0  # No failure of such a run is confirmed.
    assert most_at_once(workspace) == 1


def test_waiting_scripts_start_a_few_at_a_time_and_then_run_side_by_side(workspace, two_cpus):
    workspace.cmake('\n'.join(f'add_test({name} sleep 2)' for name in 'abc'))
    assert [two_cpus.run('--mode', 'executable').code for _ in range(2)] == [0, 0]
    first, _, third = last_jobs(workspace)
    assert first.start + 0.4 < third.start < first.start + first.duration


def test_in_a_first_run_a_process_that_is_seen_to_wait_makes_room(workspace, two_cpus):
    workspace.scripted(*(f'S.c{n} sleep=2000' for n in range(3)), mode='case')
    assert two_cpus.run().code == 0
    assert most_at_once(workspace) == 3


def test_the_meter_counts_the_work_of_descendants():
    grandchild_works = ['sh', '-c', 'sh -c "while kill -0 $$; do :; done"; :']
    with subprocess.Popen(grandchild_works) as busy, subprocess.Popen(['sleep', '60']) as idle:
        meters = CpuMeter(busy.pid), CpuMeter(idle.pid)
        time.sleep(1)
        used = [each.read() for each in meters]
        busy.kill()
        idle.kill()
    assert used[0] > 0.02 > used[1]


def test_a_failure_among_too_many_is_confirmed_without_them(workspace, one_cpu):
    cases = (f'S.c{n} claim=device sleep=300 release=device' for n in range(2))
    workspace.scripted(*cases, mode='case')
    assert one_cpu.run().problems == []
    answer = one_cpu.run()
    assert (answer.code, answer.events('run_finished')[0]['flaky']) == (0, 1)
    assert 'more processes than CPUs' in answer.problems[0]['message']
    assert one_cpu.run().problems == []


def overlapping(jobs, name):
    """Return the jobs that ran beside the one with that case."""
    (own,) = (job for job in jobs if name in job.names)
    end = own.start + own.duration
    return [j for j in jobs if j is not own and j.start < end and own.start < j.start + j.duration]


def test_a_case_that_failed_now_and_then_in_a_crowd_gets_room_and_the_others_do_not(
    workspace, two_cpus
):
    workspace.scripted(*(f'S.c{n} sleep=600' for n in range(4)), 'S.racy once=failed fail')
    marker = workspace.write('failed', '')
    assert [two_cpus.run().code for _ in range(2)] == [0, 0]
    marker.unlink()
    assert two_cpus.run().results['S.racy']['message'].startswith('intermittent')
    # After a failure, a split must be earned again.
    assert [two_cpus.run().code for _ in range(2)] == [0, 0]
    jobs = last_jobs(workspace)
    assert ('S.racy',) in [job.names for job in jobs]
    assert overlapping(jobs, 'S.racy') == []
    assert len(overlapping(jobs, 'S.c0')) > 1


def test_a_failure_in_a_crowd_is_confirmed_with_room(workspace, two_cpus):
    failing = workspace.script('S.a sleep=300 absent=broken', 'S.b')
    others = [workspace.script(f'{n}.a sleep=1500', name=n, group=n) for n in 'uv']
    workspace.settings(executables=[failing, workspace.script('S.c', name='w'), *others])
    assert two_cpus.run().code == 0
    workspace.write('broken', '')
    assert two_cpus.run().results['S.a']['attempts'] == 1
    *earlier, confirmation = sorted(last_jobs(workspace), key=lambda job: job.start)
    assert confirmation.bad_names == ('S.a',)
    assert all(job.start + job.duration <= confirmation.start for job in earlier)


RACY = """
tries=$(echo x >>tries; wc -l <tries)
# The first try loses its race. The second is the confirmation.
((tries <= 2)) && exit $((tries == 1))
explorer=$(cut -d' ' -f4 /proc/$1/stat)
loops=$(cat /proc/$explorer/task/*/children | wc -w)
exit $(({}))
"""


@pytest.mark.parametrize(
    ('fails_if', 'code'),
    [('loops > 5 && tries % 3', 0), ('1', 1), ('0', 1)],
)
def test_a_quick_case_is_excused_only_if_it_fails_now_and_then_under_load_and_never_without(
    workspace, two_cpus, fails_if, code
):
    script = workspace.write('racy.sh', '')
    racy = workspace.script('S.racy sleep=100 shell=exec%20bash%20racy.sh%20$PPID', 'S.b')
    others = [workspace.script(f'{n}.a sleep=1000', name=n, group=n) for n in 'uv']
    workspace.settings(executables=[racy, workspace.script('S.c', name='w'), *others])
    assert two_cpus.run().code == 0
    script.write_text(RACY.format(fails_if))
    answer = two_cpus.run()
    assert (answer.code, answer.results['S.racy']['flaky']) == (code, not code)
    assert ['with the CPUs busy' in each['message'] for each in answer.problems] == [True] * (
        not code
    )
