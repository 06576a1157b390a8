"""Decides what becomes of a job whose worker was lost."""

from gtest_explorer.jobs import Job, Outcome, Purpose
from gtest_explorer.model import Mode, Problem, Severity
from gtest_explorer.plain_data import replace
from gtest_explorer.results import CaseResult, Status
from gtest_explorer.scheduling.policies import runs_whole

# A case that began just before the loss was never heard of, so that many next ones are suspects.
_MOST_SUSPECTS = 200


def jobs_after_loss(job: Job, outcome: Outcome) -> list[Job]:
    """Return the jobs that run its cases elsewhere; none if it has been lost before."""
    if job.losses:
        return []
    is_whole = job.is_exact or runs_whole(job.target, job.policy)
    if is_whole or len(job.cases) <= 1 or job.purpose is not Purpose.CASES:
        return [replace(job, losses=1)]
    ended = set(outcome.order)
    unfinished = [case for case in job.cases if case.full_name not in ended] or job.cases
    suspects = dict.fromkeys(unfinished[:_MOST_SUSPECTS])
    # A confirmation would run the suspects together again, so these take no shortcut.
    plain = replace(
        job,
        origin=None,
        is_observed=False,
        policy=replace(job.policy, keeps_apart=job.policy.mode is Mode.AUTO),
    )
    # Cases that had ended run again too, as only a process's report and exit code are proof.
    others = [case for case in job.cases if case not in suspects]
    first, *rest = [
        *([plain.with_cases(others)] if others else []),
        *(plain.with_cases([case], losses=1) for case in suspects),
    ]
    return [replace(first, takes_new_cases=job.takes_new_cases), *rest]


def errors_after_loss(job: Job, outcome: Outcome) -> Outcome:
    message = f'a second worker was lost while it ran this: {outcome.lost_with}'
    return Outcome(
        tuple(CaseResult(case.id, Status.ERRORED, message=message) for case in job.cases),
        () if job.cases else (Problem(Severity.ERROR, job.target.id, message),),
    )
