"""The verdicts of a framework that reports the start and the end of each case as it happens."""

import signal
from collections.abc import Collection
from dataclasses import dataclass, field, replace

from gtest_explorer.frameworks.judge import Judge, not_run
from gtest_explorer.frameworks.trace import Trace, TracedCase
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

_CRASH_SIGNALS = (signal.SIGSEGV, signal.SIGABRT, signal.SIGBUS, signal.SIGFPE, signal.SIGILL)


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
        # How the nodes of the present launch have ended by themselves; and by case, those of its.
        self._node_endings: list[str] = []
        self.node_endings: dict[str, list[str]] = {}
        self.node_crashes: list[str] = []

    def begin(self, name: str) -> None:
        if not self._is_frozen:
            if self.current:
                self._end_case(self.current, None)
            self._start_case(name)
            self.node_endings[name] = self._node_endings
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

    def settle(self, name: str, status: Status, reason: str, failures: list[Failure]) -> None:
        """Give a case its launch's verdict, even if it has ended. A failure of its own stands."""
        if self._is_frozen:
            return
        if self.current and self.current.name != name:
            self.current.ended, self.current = self.now, None
        if name not in self.reports:
            self.begin(name)
            # launch has said there why it stopped.
            self.cases[name].output = self.outside.text * (status in BAD_STATUSES)
        if (report := self.reports[name]).status not in BAD_STATUSES:
            report.failures += failures
            self.end(status, reason)
            report.status, report.reason = status, reason

    def begin_launch(self) -> None:
        self._node_endings = []
        if self.current:
            self.node_endings[self.current.name] = self._node_endings

    def note_node_ending(self, node: str, code: int) -> None:
        if not self._is_frozen:
            self._node_endings.append(text := f'the node {node} {Ending.of_code(code)}')
            self.node_crashes += [text] * (-code in _CRASH_SIGNALS)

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
        reports, judge = self.trace.reports, Judge(job, self.trace, self.ending)
        asked = {case.full_name for case in job.cases}
        others = {name: ('', name) for name in reports if name not in asked}
        new_cases = judge.new_cases(others)
        for name in () if new_cases else others:
            if reports[name].status in BAD_STATUSES:
                judge.note_unasked_failure(name, gist_of(tuple(reports[name].failures)))
        for problem in self.trace.problems:
            judge.add_problem(problem)
        cases = (*job.cases, *new_cases)
        results = [self._result(case) for case in cases if case.full_name in reports]
        unrun = [case for case in cases if case.full_name not in reports]
        missing: list[CaseResult] = []
        if self._is_complete:
            abandoned = self.trace.abandoned if results else set()
            lost = (case for case in unrun if case.full_name not in abandoned)
            missing = not_run(
                lost, 'the program did not report this case', self.trace.outside.text
            )
            unrun = [case for case in unrun if case.full_name in abandoned]
            if judge.ended_badly(is_code_explained=self._is_code_explained(job, exit_excused)):
                judge.note_bad_end()
        elif self.ending.cause is not Cause.CANCELLED:
            name = self.trace.current.name if self.trace.current else ''
            if not any(case.full_name == name for case in cases):
                message = judge.note_early_end(name)
                # A process that made no progress would end the same way again.
                if not results:
                    results, unrun = not_run(unrun, message), []
        told = (
            '\n'.join(each.message for each in results if each.is_bad)
            if self.trace.node_crashes
            else ''
        )
        for crash in (each for each in self.trace.node_crashes if each not in told):
            judge.problems.append(Problem(Severity.WARNING, job.target.id, crash))
        remaining = (tuple(unrun),) if unrun else ()
        ids = tuple(each.id for each in missing)
        return Outcome((*results, *missing), tuple(judge.problems), remaining, new_cases, ids)

    def _is_code_explained(self, job: Job, exit_excused: bool) -> bool:
        # CTest would fail that code, but only in a process that it has registered.
        is_ctests = job.registration and job.registration.name
        is_all_skipped = self.ending.code == self.all_skipped_code and not is_ctests
        has_reason = exit_excused or self._has_failure or is_all_skipped
        return self.ending.cause is Cause.EXITED and has_reason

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
        if endings := trace.node_endings.get(case.full_name):
            message = '\n'.join(endings if failures else (message, *endings))
        return replace(
            result, status=status, message=message, failures=failures, output=traced.output
        )
