"""The verdicts of a framework that reports the start and the end of each case as it happens."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace

from gtest_explorer.frameworks.trace import Trace, TracedCase
from gtest_explorer.ids import case_id
from gtest_explorer.jobs import Cause, Ending, Job, Outcome
from gtest_explorer.model import Case, Problem, Severity
from gtest_explorer.results import (
    BAD_STATUSES,
    MAX_FAILURES,
    CaseResult,
    Failure,
    Status,
    gist_of,
)


@dataclass
class CaseReport:
    """What the framework has said about one case."""

    # None until it has ended.
    status: Status | None = None
    failures: list[Failure] = field(default_factory=list)
    # Why it was skipped.
    reason: str = ''
    attempts: int = 1


class ReportingTrace(Trace):
    """A subclass reads its framework's reports, and calls `begin`, `fail` and `end`."""

    def __init__(self, job: Job) -> None:
        super().__init__(job)
        self.reports: dict[str, CaseReport] = {}
        self.has_begun = False
        # Whether the framework has said that it is done.
        self.has_finished = False
        # The cases that it had chosen, and then gave up on, as after pytest's -x.
        self.abandoned: set[str] = set()
        # What has failed outside its cases.
        self.problems: list[str] = []

    def begin(self, name: str) -> None:
        if not self._is_frozen:
            if self.current:
                self._end_case(self.current, None)
            self._start_case(name)
            # Two cases may share a name, and the failure of either must stand.
            if (earlier := self.reports.get(name)) is None or earlier.status not in BAD_STATUSES:
                self.reports[name] = CaseReport()

    def fail(self, failure: Failure) -> None:
        if (
            self.current
            and len(failures := self.reports[self.current.name].failures) < MAX_FAILURES
        ):
            failures.append(failure)

    def end(self, status: Status, reason: str = '', attempts: int = 1) -> None:
        if self.current and not self._is_frozen:
            report = self.reports[self.current.name]
            if report.status not in BAD_STATUSES:
                report.status, report.reason, report.attempts = status, reason, attempts
            self._end_case(self.current, status)
            self.current = None

    def _failures_of(self, case: TracedCase) -> tuple[Failure, ...]:
        return tuple(self.reports[case.name].failures)


@dataclass(frozen=True)
class ReportedEvidence:
    trace: ReportingTrace
    ending: Ending
    # The exit code with which the framework says that it skipped all its cases, if it has one.
    all_skipped_code: int | None = None
    has_failure_outside_cases: bool = False

    @property
    def has_begun(self) -> bool:
        return self.trace.has_begun

    @property
    def expected_code(self) -> int | None:
        if not self._is_complete:
            return None
        return (self.ending.code or 1) if self._has_failure else 0

    @property
    def reported_names(self) -> Collection[str] | None:
        return self.trace.reports.keys() if self._is_complete else None

    @property
    def _is_complete(self) -> bool:
        return self.trace.has_finished and not self.trace.current

    @property
    def _has_failure(self) -> bool:
        statuses = (each.status for each in self.trace.reports.values())
        return bool(self.trace.problems) or any(each in BAD_STATUSES for each in statuses)

    def judge(self, job: Job, *, exit_excused: bool = False) -> Outcome:
        trace, target_id = self.trace, job.target.id
        asked = {case.full_name for case in job.cases}
        others = [name for name in trace.reports if name not in asked]
        new_cases: tuple[Case, ...] = ()
        if job.takes_new_cases and job.registration:
            new_cases = tuple(Case(case_id(target_id, n), target_id, '', n) for n in others)
            others = []
        cases = (*job.cases, *new_cases)
        outcome = Outcome(
            results=tuple(self._result(c) for c in cases if c.full_name in trace.reports),
            problems=tuple(
                self._unasked_failure(job, name)
                for name in others
                if trace.reports[name].status in BAD_STATUSES
            )
            + tuple(self._problem(job, each) for each in trace.problems),
            new_cases=new_cases,
        )
        unrun = tuple(case for case in cases if case.full_name not in trace.reports)
        if self._is_complete:
            return self._after_the_end(job, outcome, unrun, exit_excused)
        return self._after_an_early_end(job, outcome, unrun)

    def _result(self, case: Case) -> CaseResult:
        trace = self.trace
        report, traced = trace.reports[case.full_name], trace.cases[case.full_name]
        result = CaseResult(
            case.id,
            Status.PASSED,
            traced.ended - traced.started,
            report.reason,
            attempts=report.attempts,
        )
        status, failures = report.status, tuple(report.failures)
        if trace.current and trace.current.name == case.full_name:
            status, message = self.ending.status, f'the process {self.ending}'
        elif status is None:
            status, message = Status.ERRORED, 'the next case began before this one had ended'
        elif status in BAD_STATUSES:
            message = gist_of(failures)
        else:
            return replace(result, status=status, output=traced.output)
        return replace(
            result, status=status, message=message, failures=failures, output=traced.output
        )

    def _unasked_failure(self, job: Job, name: str) -> Problem:
        if job.is_complete and job.registration:
            return self._problem(job, f'{name} failed in the process of {job.registration.name}')
        message = f'{name} ran without being selected, and failed'
        return Problem(Severity.WARNING, job.target.id, message)

    def _after_the_end(
        self, job: Job, outcome: Outcome, unrun: tuple[Case, ...], exit_excused: bool
    ) -> Outcome:
        """Account for the cases that never ran, and for a bad exit that no case explains."""
        abandoned = self.trace.abandoned if outcome.results else set()
        resumed = tuple(case for case in unrun if case.full_name in abandoned)
        message = 'not run: the program did not report this case'
        missing = [
            CaseResult(case.id, Status.ERRORED, message=message, output=self.trace.outside.text)
            for case in unrun
            if case.full_name not in abandoned
        ]
        outcome = replace(
            outcome,
            results=(*outcome.results, *missing),
            remaining=(resumed,) if resumed else (),
            missing=tuple(each.id for each in missing),
        )
        ending = self.ending
        # CTest would fail that code, but only in a process that it has registered.
        is_ctests = job.registration and job.registration.name
        is_all_skipped = ending.code == self.all_skipped_code and not is_ctests
        is_explained = exit_excused or not ending.code or self._has_failure or is_all_skipped
        if ending.cause is Cause.CANCELLED or (ending.cause is Cause.EXITED and is_explained):
            return outcome
        problem = self._problem(job, f'the process {ending} after its last case')
        return replace(outcome, problems=(*outcome.problems, problem))

    def _after_an_early_end(self, job: Job, outcome: Outcome, unrun: tuple[Case, ...]) -> Outcome:
        """Resume the rest, unless the process made no progress and so would end the same way."""
        current = self.trace.current
        is_blamed = current and any(
            each.id == case_id(job.target.id, current.name) for each in outcome.results
        )
        if not (is_blamed or self.ending.cause is Cause.CANCELLED):
            where = f'in {current.name}, which was not selected' if current else 'outside any case'
            message = f'the process {self.ending} {where}'
            outcome = replace(outcome, problems=(*outcome.problems, self._problem(job, message)))
            if not outcome.results:
                errored = (
                    CaseResult(c.id, Status.ERRORED, message=f'not run: {message}') for c in unrun
                )
                return replace(outcome, results=tuple(errored))
        return replace(outcome, remaining=(unrun,) if unrun else ())

    def _problem(self, job: Job, message: str) -> Problem:
        return Problem(Severity.ERROR, job.target.id, message, self.trace.outside.text)
