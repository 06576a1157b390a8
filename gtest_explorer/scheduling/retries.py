"""Decides which cases to try again, and what a pass on a later try proves.

A case's failure may hide another fault of the same process, such as a leak checker's exit code or
a suite's tear-down. So once the retried cases have passed, that process's other cases run once
more, together. This is the exit check.
"""

from collections.abc import Callable, Iterable

from gtest_explorer.jobs import Job, Outcome, Purpose
from gtest_explorer.model import Case, Problem, Severity
from gtest_explorer.plain_data import dataclass, replace
from gtest_explorer.results import CaseResult, Status
from gtest_explorer.scheduling.policies import runs_whole

_RETRIED = (Status.FAILED, Status.CRASHED, Status.TIMED_OUT)


@dataclass
class _ExitCheck:
    job: Job
    # The retried cases that have not passed yet. If one never does, the run fails anyway.
    waits_for: set[str]


class Retries:
    def __init__(self, is_excused: Callable[[CaseResult], bool]) -> None:
        self._is_excused = is_excused
        self._last_tries: dict[str, CaseResult] = {}
        self._checks: dict[str, _ExitCheck] = {}

    def take_in(
        self, job: Job, outcome: Outcome, *, may_retry: bool
    ) -> tuple[list[CaseResult], list[Job]]:
        """Return the results that are final, and the jobs that must follow.

        `may_retry` is false once the run is stopping.
        """
        if not job.policy.retries:
            return list(outcome.results), []
        final, again, jobs = [], set(), []
        for result in outcome.results:
            if earlier := self._last_tries.pop(result.id, None):
                result = _after_retry(earlier, result)
            # A retry that is skipped or cancelled leaves the earlier failure, and is the last.
            has_tries_left = may_retry and result.attempts <= job.policy.retries
            if result.status in _RETRIED and has_tries_left and result is not earlier:
                self._last_tries[result.id] = result
                again.add(result.id)
            else:
                final.append(result)
                jobs += self._released_by(result)
        if again:
            jobs += self._retry_jobs(job, (*job.cases, *outcome.new_cases), again, final)
        return final, jobs

    def give_up(self, case: Case) -> CaseResult | None:
        """Return the last try of a case whose retry will not happen, if it had one."""
        return self._last_tries.pop(case.id, None)

    def _retry_jobs(
        self, job: Job, cases: tuple[Case, ...], again: set[str], final: list[CaseResult]
    ) -> list[Job]:
        retried = tuple(case for case in cases if case.id in again)
        if job.registration and (runs_whole(job.target, job.policy) or job.is_exact):
            # The whole process runs again, so it is its own exit check.
            return [
                replace(
                    job,
                    cases=retried,
                    takes_new_cases=False,
                    purpose=Purpose.CASES,
                    origin=None,
                    is_observed=False,
                )
            ]
        good = {result.id for result in final if not result.is_bad}
        if others := tuple(case for case in cases if case.id in good):
            check = _ExitCheck(Job(job.target, others, job.policy, Purpose.EXIT_CHECK), set(again))
            self._checks.update(dict.fromkeys(again, check))
        return [Job(job.target, (case,), job.policy) for case in retried]

    def _released_by(self, result: CaseResult) -> list[Job]:
        """Return the exit check that was waiting for this case alone, if there is one."""
        check = self._checks.pop(result.id, None)
        if not check or (result.is_bad and not self._is_excused(result)):
            return []
        check.waits_for.remove(result.id)
        return [] if check.waits_for else [check.job]


def repeats_of(job: Job, outcome: Outcome) -> list[Job]:
    """Return the further runs that CTest's `--repeat until-fail` asks for after a pass."""
    is_repeated = job.target.rules.repeats and outcome.results and not job.purpose.is_silent
    if not is_repeated or outcome.went_wrong:
        return []
    policy = replace(job.policy, locks=job.policy.locks | {job.target.id})
    again = replace(job, policy=policy, purpose=Purpose.EXIT_CHECK, origin=None, is_observed=False)
    return [again] * job.target.rules.repeats


def judge_exit_check(job: Job, outcome: Outcome) -> Outcome:
    """Turn whatever went wrong in an exit check into problems of the target."""
    problems = as_problems(
        job,
        outcome.results,
        'when run again' + ' without a flaky or excused case' * (not job.target.rules.repeats),
    )
    return Outcome(problems=(*outcome.problems, *problems))


def as_problems(job: Job, results: Iterable[CaseResult], circumstances: str) -> list[Problem]:
    """Turn each bad result into an error of the target, for cases that already have a verdict."""
    return [
        Problem(
            Severity.ERROR,
            job.target.id,
            f'{r.id} went wrong {circumstances}: {r.message}',
            r.output,
        )
        for r in results
        if r.is_bad
    ]


def passed_after(earlier: CaseResult, result: CaseResult) -> CaseResult:
    """Return a flaky pass, which keeps the evidence of the try before."""
    attempts, before = earlier.attempts + 1, earlier.status.words
    message = f'passed on try {attempts}; the try before {before}'
    return replace(
        result,
        attempts=attempts,
        message=message,
        failures=earlier.failures,
        output=earlier.output,
        artifacts=earlier.artifacts,
    )


def _after_retry(earlier: CaseResult, result: CaseResult) -> CaseResult:
    if result.status is Status.PASSED:
        return passed_after(earlier, result)
    return replace(result, attempts=earlier.attempts + 1) if result.is_bad else earlier
