"""What a Google Test process has left behind, and which part of that can give the verdicts."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from gtest_explorer.frameworks.gtest.markers import printed_results
from gtest_explorer.frameworks.gtest.trace import MarkerTrace
from gtest_explorer.frameworks.gtest.verdict import GoogleTestJudge, printed_failures
from gtest_explorer.frameworks.gtest.xml_files import Report, ReportedCase
from gtest_explorer.frameworks.trace import TracedCase
from gtest_explorer.frameworks.whole import judged_by_exit
from gtest_explorer.ids import case_id
from gtest_explorer.jobs import Cause, Ending, Job, Outcome
from gtest_explorer.model import Case, Problem, Severity
from gtest_explorer.results import CaseResult, Failure, Status


@dataclass(frozen=True)
class Evidence:
    """The markers, the report and the end of one process."""

    trace: MarkerTrace
    ending: Ending
    # Only from a process that got to the end of its tests.
    report: Report | None = None
    why_no_report: str = 'wrote no report'
    # Whether it got as far as RUN_ALL_TESTS; and, if it left no report, whether that returned.
    has_begun: bool = True
    has_finished: bool = False

    @property
    def has_failure_outside_cases(self) -> bool:
        return bool(self.trace.hook_failures)

    @property
    def expected_code(self) -> int | None:
        report = self.report
        return int(any(case.failures for case in report.cases.values())) if report else None

    @property
    def reported_names(self) -> Collection[str] | None:
        return self.report.cases.keys() if self.report else None

    def judge(self, job: Job, *, exit_excused: bool = False) -> Outcome:
        if job.cases and job.cases[0].is_placeholder:
            outcome = self._judge_placeholder(job, exit_excused)
        else:
            outcome = self._judge_cases(job, exit_excused)
        if job.target.rules.needs_report and not self.report and self.ending.cause is Cause.EXITED:
            if outcome.went_wrong or exit_excused:
                return outcome
            message = (
                f'ament fails a test without a sound report, and the process {self.why_no_report}'
            )
            return replace(
                outcome,
                problems=(*outcome.problems, Problem(Severity.ERROR, job.target.id, message)),
            )
        return outcome

    def _judge_cases(self, job: Job, exit_excused: bool) -> Outcome:
        """Trust the report, else the markers, else the exit code."""
        trace, has_exited = self.trace, self.ending.cause is Cause.EXITED
        judge = GoogleTestJudge(
            job, trace, self.ending, self.why_no_report, self.has_begun, exit_excused
        )
        may_search = (
            len(job.cases) > 1 and not job.is_exact and self.ending.cause is not Cause.CANCELLED
        )
        # A forked child that returns from a case goes on to report them all, in its parent's name.
        if may_search and self.ending.had_children and trace.has_closing_marker:
            return judge.by_search()
        # With a case still open, the report can only be the work of a forked child.
        if self.report and (has_exited or not trace.current):
            return judge.from_report(self.report)
        if self.has_finished and trace.has_closing_marker and not trace.current:
            return judge.from_report(_report_from_markers(job, trace))
        if self.has_finished and has_exited and not trace.has_markers and job.cases:
            return Outcome(tuple(judged_by_exit(case, trace, self.ending) for case in job.cases))
        return judge.from_markers()

    def _judge_placeholder(self, job: Job, exit_excused: bool) -> Outcome:
        """Judge the cases that the process names, or if it names none, the placeholder."""
        (placeholder,), target_id = job.cases, job.target.id
        names = dict.fromkeys([*(self.reported_names or ()), *self.trace.cases])
        if not names:
            result = judged_by_exit(placeholder, self.trace, self.ending)
            if result.status is Status.PASSED and (self.report or self.trace.has_closing_marker):
                result = CaseResult(placeholder.id, Status.SKIPPED, message='it ran no case')
            elif result.status is Status.PASSED and self.has_begun and not self.has_finished:
                result = replace(
                    result, status=Status.ERRORED, message=f'the process {self.why_no_report}'
                )
            return Outcome((result,))
        cases = tuple(
            Case(case_id(target_id, n), target_id, suite, name)
            for n in names
            for suite, _, name in [n.partition('.')]
        )
        outcome = self._judge_cases(replace(job, cases=cases, takes_new_cases=False), exit_excused)
        new_cases = tuple(case for case in cases if case.id != placeholder.id)
        replaced = () if placeholder.name in names else (placeholder,)
        return replace(outcome, new_cases=new_cases, replaced=replaced)


def _report_from_markers(job: Job, trace: MarkerTrace) -> Report:
    """Stand in for a report that is missing or malformed, from a process that got to its end."""
    cases = {name: _as_reported(traced) for name, traced in trace.cases.items() if traced.status}
    if not trace.cases:  # A global set-up has kept them all from starting.
        cases = {
            c.full_name: ReportedCase(c.suite, c.name, False, 0.0, (), None, 0) for c in job.cases
        }
    return Report(cases, (), is_old=True)


def _as_reported(traced: TracedCase) -> ReportedCase:
    failures: tuple[Failure, ...] = ()
    reason = None
    if traced.status is Status.FAILED:
        failures = printed_failures(traced.output) or (Failure('', 0, 'failed'),)
    elif traced.status is Status.SKIPPED:
        reason = next((each.message for each in printed_results(traced.output, 'Skipped')), '')
    suite, _, name = traced.name.partition('.')
    return ReportedCase(suite, name, True, traced.ended - traced.started, failures, reason, 0)
