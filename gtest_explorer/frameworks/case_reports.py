"""Follows a framework that reports the start and the end of each case as it happens."""

import signal

from gtest_explorer.frameworks.evidence import CaseReport, Evidence
from gtest_explorer.frameworks.trace import Trace, TracedCase
from gtest_explorer.jobs import Cause, Ending, Job
from gtest_explorer.results import (
    BAD_STATUSES,
    MAX_FAILURES,
    Failure,
    Status,
)

_CRASH_SIGNALS = (signal.SIGSEGV, signal.SIGABRT, signal.SIGBUS, signal.SIGFPE, signal.SIGILL)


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
        # How the nodes of the present launch have ended by themselves. Its cases share the list.
        self._node_endings: list[str] = []
        self._node_crashes: list[str] = []

    def begin(self, name: str) -> None:
        if not self._is_frozen:
            if self.current:
                self._end_case(self.current, None)
            self._start_case(name)
            # Two cases may share a name, and the failure of either must stand.
            if (earlier := self.reports.get(name)) is None or earlier.status not in BAD_STATUSES:
                self.reports[name] = CaseReport()
            self.reports[name].remarks = self._node_endings

    def fail(self, failure: Failure) -> None:
        if (
            self.current
            and len((report := self.reports[self.current.name]).failures) < MAX_FAILURES
        ):
            report.failures += (failure,)

    def end(self, status: Status, reason: str = '', attempts: int = 1) -> None:
        if self.current and not self._is_frozen:
            report = self.reports[self.current.name]
            if report.status not in BAD_STATUSES:
                report.status, report.attempts = status, attempts
                report.message = '' if status in BAD_STATUSES else reason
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
            report.failures += tuple(failures)
            self.end(status, reason)
            report.status, report.message = status, '' if status in BAD_STATUSES else reason

    def begin_launch(self) -> None:
        self._node_endings = []
        if self.current:
            self.reports[self.current.name].remarks = self._node_endings

    def add_launch_time(self, names: list[str], seconds: float) -> None:
        """Count a launch's start and shutdown to its first case, and so to the estimates."""
        cases = [each for each in map(self.cases.get, names) if each and each.ended]
        if cases:
            own = [each.ended - each.started for each in cases]
            self.reports[cases[0].name].duration = own[0] + max(0, seconds - sum(own))

    def note_node_ending(self, node: str, code: int) -> None:
        if not self._is_frozen:
            self._node_endings.append(text := f'the node {node} {Ending.of_code(code)}')
            self._node_crashes += [text] * (-code in _CRASH_SIGNALS)

    def evidence(self, job: Job, ending: Ending, all_skipped_code: int | None) -> Evidence:
        """`all_skipped_code` is the framework's exit code for a run that skipped every case."""
        reports, last = self.reports, self.current
        is_complete = self.has_finished and not last
        has_failure = bool(self.problems) or any(
            r.status in BAD_STATUSES for r in reports.values()
        )
        # CTest would fail that code, but only in a process that it has registered.
        is_ctests = job.registration and job.registration.name
        is_all_skipped = ending.code == all_skipped_code and not is_ctests
        asked = {case.full_name for case in job.cases}
        passed_over = 'not run: the program did not report this case'
        return Evidence(
            self,
            ending,
            self.has_begun,
            is_complete,
            reports,
            unasked={name: ('', name) for name in reports if name not in asked},
            outside_failures=self.problems,
            warnings=self._node_crashes,
            expected_code=(ending.code or 1) * has_failure if is_complete else None,
            reported_names=reports.keys() if is_complete else None,
            explains_code=ending.cause is Cause.EXITED and (has_failure or is_all_skipped),
            abandoned=self.abandoned - reports.keys(),
            unreported=CaseReport(Status.ERRORED, message=passed_over, output=self.outside.text),
            last_case=last,
            last_failures=reports[last.name].failures if last else (),
        )

    def _failures_of(self, case: TracedCase) -> tuple[Failure, ...]:
        return self.reports[case.name].failures
