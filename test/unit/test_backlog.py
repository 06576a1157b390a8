"""The queue of jobs that are ready to start."""

from dataclasses import replace

from gtest_explorer.scheduling.backlog import Backlog
from gtest_explorer.scheduling.resources import Refusal
from support.scripted_runs import make_job


def backlog_of(*named_seconds):
    backlog = Backlog(lambda job: (-job.estimate,))
    backlog.add(replace(make_job(f'p/{name}'), estimate=each) for name, each in named_seconds)
    return backlog


def test_jobs_come_by_priority_and_then_in_turn():
    backlog = backlog_of(('a', 1), ('b', 2), ('a', 3), ('c', 2))
    taken = [job for job, _, _ in iter(lambda: backlog.take(lambda _: 'grant'), None)]
    assert [(job.target.name, job.estimate) for job in taken] == [
        ('a', 3),
        ('b', 2),
        ('c', 2),
        ('a', 1),
    ]


def test_one_refusal_skips_a_lane_and_is_remembered():
    backlog, asked = backlog_of(('a', 3), ('a', 2), ('b', 1)), []

    def refuse_a(job):
        asked.append(job.target.name)
        return Refusal('the lock usb') if job.target.name == 'a' else 'grant'

    assert (backlog.take(refuse_a)[0].target.name, asked) == ('b', ['a', 'b'])
    assert [backlog.take(lambda _: 'grant')[2] for _ in range(2)] == ['the lock usb', '']


def test_draining_gives_the_jobs_in_the_order_that_they_were_added():
    backlog = backlog_of(('a', 1), ('b', 3), ('a', 2))
    assert ([job.estimate for job in backlog.drain()], bool(backlog)) == ([1, 3, 2], False)
