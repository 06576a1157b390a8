"""The scheduler, rounds and aborting, on an executor that the tests drive."""

import queue
import random
from collections import Counter
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gtest_explorer.conditions import Rules
from gtest_explorer.jobs import Purpose
from gtest_explorer.model import Mode, Problem, Registration, Severity
from gtest_explorer.results import CaseResult, RunState, Status
from gtest_explorer.scheduling import resources
from support.scripted_runs import ScriptedRun, make_job

DB = frozenset({'db'})
JOBS = st.lists(
    st.fixed_dictionaries(
        {
            'count': st.integers(1, 4),
            'mode': st.sampled_from([Mode.AUTO, Mode.EXECUTABLE]),
            'locks': st.frozensets(st.sampled_from('ab')),
            'isolate': st.booleans(),
            'retries': st.integers(0, 1),
            'rules': st.sampled_from(
                [
                    Rules(),
                    Rules(),
                    Rules(serial=True),
                    Rules(fixtures_setup=DB),
                    Rules(fixtures_required=DB),
                ]
            ),
        }
    ),
    min_size=1,
    max_size=5,
)
OPTIONS = st.fixed_dictionaries(
    {}, optional={'repeat': st.just(2), 'fail_fast': st.integers(1, 2), 'shuffle_seed': st.just(7)}
)


def end_somehow(started, dice):
    count = len(started.job.cases)
    if started.placement.should_stop():
        started.end(Status.CANCELLED)
    elif (way := dice.randrange(6)) == 0:
        started.end(*[Status.PASSED] * dice.randrange(count), Status.CRASHED)
    elif way == 1:
        started.answers.put(OSError('no terminal'))
    else:
        started.end(*dice.choices([Status.PASSED, Status.FAILED], [3, 1], k=count))


@settings(max_examples=150)
@given(JOBS, OPTIONS, st.integers(1, 3), st.integers().map(random.Random))
def test_in_any_order_each_case_ends_once_nothing_is_shared_and_the_run_ends(
    shapes, options, slots, dice
):
    jobs = [make_job(f'p/t{number}', **shape) for number, shape in enumerate(shapes)]
    run, running = ScriptedRun(jobs, slots=slots, **options), []
    while True:
        try:
            if not (started := run.next(0.002 if running else 30)):
                break
            running.append(started)
        except queue.Empty:
            assert running, 'the run hangs'
            if dice.randrange(15) == 0:
                run.cancel()
            end_somehow(running.pop(dice.randrange(len(running))), dice)
    summary = run.finish()
    ended = Counter((result.round, result.id) for result in run.results)
    rounds = range(1, max(round_ for round_, _ in ended) + 1)
    assert ended == Counter((n, case.id) for n in rounds for job in jobs for case in job.cases)
    assert (run.clashes, summary.done) == ([], summary.total)
    if any(result.status is not Status.PASSED for result in run.results):
        assert summary.exit_code != 0


def test_a_blocked_job_does_not_hold_up_the_next():
    locked = frozenset({'usb'})
    run = ScriptedRun(
        [make_job('p/a', locks=locked), make_job('p/b', locks=locked), make_job('p/c')]
    )
    first, second = sorted((run.next(), run.next()), key=lambda each: each.job.target.id)
    assert (first.job.target.id, second.job.target.id) == ('p/a', 'p/c')
    for each in (first, second):
        each.end()
    run.next().end()
    assert run.finish().exit_code == 0


def test_a_round_begins_only_when_the_one_before_has_ended():
    run = ScriptedRun([make_job('p/a'), make_job('p/b')], repeat=2)
    first, second = run.next(), run.next()
    first.end()
    with pytest.raises(queue.Empty):
        run.next(0.1)
    second.end()
    for _ in range(2):
        run.next().end()
    run.finish()
    assert [result.round for result in run.results] == [1, 1, 2, 2]


def test_until_fail_stops_for_a_problem_too():
    run = ScriptedRun([make_job('p/a')], until_fail=True)
    run.next().end()
    run.next().end(problems=(Problem(Severity.ERROR, 'p/a', 'it leaked'),))
    assert run.next() is None
    assert (run.finish().exit_code, len(run.results)) == (1, 2)


def test_rounds_of_skipped_cases_all_happen():
    run = ScriptedRun([], skipped=(CaseResult('p/a::S.a', Status.SKIPPED),), repeat=6000)
    assert run.finish().counts == {Status.SKIPPED: 6000}


def fixture_job(name, **rules):
    job = make_job(name, 0, rules=Rules(**rules))
    return replace(job, purpose=Purpose.FIXTURE)


@pytest.mark.parametrize('cancels', [1, 2])
def test_a_clean_up_survives_one_cancellation(cancels):
    user = make_job('p/a', rules=Rules(fixtures_required=DB))
    run = ScriptedRun([user, fixture_job('p/down', fixtures_cleanup=DB)])
    started = run.next()
    for _ in range(cancels):
        run.cancel()
    started.end(Status.CANCELLED)
    clean_up = run.next()
    assert bool(clean_up) == (cancels == 1)
    if clean_up:
        assert not clean_up.placement.should_stop()
        clean_up.end()
    assert run.finish().state is RunState.CANCELLED


def test_a_cycle_errors_its_cases_and_no_others():
    def needing(name, other):
        job = make_job(f'p/{name}', rules=Rules(depends=frozenset(other)))
        return replace(job, target=replace(job.target, registrations=(Registration(name),)))

    run = ScriptedRun([needing('a', 'b'), needing('b', 'a'), make_job('p/c')])
    run.next().end()
    run.finish()
    assert {r.id[2]: r.status.value for r in run.results} == {
        'a': 'errored',
        'b': 'errored',
        'c': 'passed',
    }


def test_a_retry_that_is_skipped_or_cancelled_leaves_the_failure():
    run = ScriptedRun([make_job('p/a', retries=3)])
    run.next().end(Status.FAILED)
    run.next().end(Status.SKIPPED)
    assert run.finish().counts == {Status.FAILED: 1}


def test_an_errored_case_is_not_retried():
    run = ScriptedRun([make_job('p/a', retries=3)])
    run.next().end(Status.ERRORED)
    assert run.next() is None
    assert run.finish().counts == {Status.ERRORED: 1}


def test_a_bug_in_an_executor_is_a_problem_with_a_traceback(capsys):
    run = ScriptedRun([make_job('p/a')])
    run.next().answers.put(KeyError('oops'))
    assert run.finish().counts == {Status.ERRORED: 1}
    assert run.problems[0].message.startswith('internal error')
    assert 'Traceback' in capsys.readouterr().err


def test_an_exception_in_the_scheduler_aborts_the_run_and_stops_its_jobs(monkeypatch):
    run = ScriptedRun([make_job('p/a'), make_job('p/b'), make_job('p/c')])
    first, second = run.next(), run.next()

    def out_of_descriptors(*_):
        raise OSError('too many open files')

    monkeypatch.setattr(resources.Resources, 'acquire', out_of_descriptors)
    first.end()
    events = [event for batch in run.run.stream.batches() for event in batch]
    assert second.placement.should_stop()
    second.end(Status.CANCELLED)
    run.scheduler.close()
    assert events[-2].problem.message == 'the run cannot go on: too many open files'
    assert events[-1].summary.exit_code == 1
