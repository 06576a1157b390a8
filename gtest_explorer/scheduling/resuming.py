"""What becomes of the cases that a process did not get to."""

from collections.abc import Callable

from gtest_explorer.jobs import Job, Outcome
from gtest_explorer.model import Case, Mode
from gtest_explorer.plain_data import replace
from gtest_explorer.results import CaseResult, Status
from gtest_explorer.scheduling.splitting import Estimates, deal_round_robin


def resumed_jobs(job: Job, outcome: Outcome, estimates: Estimates) -> list[Job]:
    jobs = [
        job.with_cases(
            group, is_observed=False, delay=0, estimate=sum(estimates.of(job.target, group))
        )
        for group in outcome.remaining
    ]
    if job.policy.mode is Mode.CASE:
        return [one for each in jobs for one in deal_round_robin(each, len(each.cases))]
    return jobs


def in_turn(follow_ups: list[Job]) -> list[Job]:
    """Keep the jobs that follow one process from overlapping, as nobody asked `auto` for that."""
    return [
        replace(job, policy=replace(job.policy, locks=job.policy.locks | {job.target.id}))
        if job.policy.mode is Mode.AUTO and not job.is_split
        else job
        for job in follow_ups
    ]


def without_unresumable(job: Job, outcome: Outcome) -> Outcome:
    """Give a verdict to the remaining cases that no other process may run."""
    if not outcome.remaining:
        return outcome
    if job.is_exact and job.registration:
        return _given_up(outcome, 'it runs only as registered', lambda case: True)
    ids = {each.id for each in outcome.results}
    begun = {case.together for case in job.cases if case.together and case.id in ids}
    return _given_up(outcome, 'its launch with it', lambda case: case.together in begun)


def _given_up(outcome: Outcome, why: str, is_meant: Callable[[Case], bool]) -> Outcome:
    message = f'not run: its process ended early, and {why}'
    cases = (case for group in outcome.remaining for case in group if is_meant(case))
    unrun = (CaseResult(case.id, Status.ERRORED, message=message) for case in cases)
    rest = (tuple(case for case in group if not is_meant(case)) for group in outcome.remaining)
    return replace(
        outcome, results=(*outcome.results, *unrun), remaining=tuple(filter(None, rest))
    )
