"""Gathers the evidence of a Google Test process: from its report, else from its markers."""

import re
from collections.abc import Mapping, Sequence

from gtest_explorer.frameworks.evidence import CaseReport, Evidence
from gtest_explorer.frameworks.gtest.markers import printed_failures, printed_results
from gtest_explorer.frameworks.gtest.trace import HookFailure, MarkerTrace
from gtest_explorer.frameworks.gtest.xml_files import Report, ReportedCase, ascii_only
from gtest_explorer.frameworks.trace import TracedCase
from gtest_explorer.jobs import Cause, Ending, Job
from gtest_explorer.plain_data import dataclass, replace
from gtest_explorer.results import Failure, Status, gist_of

_SANITIZER_REPORT = r'(?:ERROR|WARNING): \w+Sanitizer'
_GONE = 'not run: the binary no longer has this case, or main() overrides the filter'


@dataclass(frozen=True)
class Remains:
    """The markers, the report and the end of one process."""

    job: Job
    trace: MarkerTrace
    ending: Ending
    # Only from a process that got to the end of its tests.
    report: Report | None = None
    why_no_report: str = ''
    # Whether it got as far as RUN_ALL_TESTS; and, if it left no report, whether that returned.
    has_begun: bool = True
    has_finished: bool = False

    def evidence(self) -> Evidence:
        job, trace, ending, report = self.job, self.trace, self.ending, self.report
        has_exited = ending.cause is Cause.EXITED
        known = Evidence(
            trace,
            ending,
            self.has_begun,
            has_failed_hook=bool(trace.hook_failures),
            blames_lone_case=True,
            report_fault=self.why_no_report,
            expected_code=int(report.has_failed_case) if report else None,
            reported_names=report.cases.keys() if report else None,
            names_its_cases=trace.has_markers,
        )
        if self._is_unlisted and not (trace.cases or (report and report.cases)):
            return replace(known, process_report=self._of_nameless_process())
        may_search = (
            len(job.cases) > 1 and not job.is_exact and ending.cause is not Cause.CANCELLED
        )
        # A forked child that returns from a case goes on to report them all, in its parent's name.
        if may_search and ending.had_children and trace.has_closing_marker:
            return replace(known, may_be_from_child=True)
        # With a case still open, the report can only be the work of a forked child.
        if report and (has_exited or not trace.current):
            return self._from_report(known, report)
        if self.has_finished and trace.has_closing_marker and not trace.current:
            return self._from_report(known, self._report_from_markers())
        if self.has_finished and has_exited and not trace.has_markers and job.cases:
            return replace(known, process_report=CaseReport(Status.PASSED))
        return self._from_markers(known)

    @property
    def _is_unlisted(self) -> bool:
        return bool(self.job.cases) and self.job.cases[0].is_placeholder

    def _of_nameless_process(self) -> CaseReport:
        if (self.report or self.trace.has_closing_marker) and not self.ending.code:
            return CaseReport(Status.SKIPPED, message='it ran no case')
        if self.has_begun and not self.has_finished and not self.ending.code:
            return CaseReport(Status.ERRORED, message=f'the process {self.why_no_report}')
        return CaseReport(Status.PASSED)

    def _from_report(self, known: Evidence, report: Report) -> Evidence:
        trace, hooks = self.trace, self._failed_hooks(report)
        cases, asked = dict(report.cases), trace.ids
        is_as_asked = list(cases) == list(asked)  # The usual, and much quicker than the rest.
        # Before 1.12, the XML drops every byte that is not ASCII.
        for name in () if is_as_asked else asked.keys() - cases.keys():
            if (plain := ascii_only(name)) in cases and plain not in asked:
                cases[name] = cases.pop(plain)
        unasked = () if is_as_asked else (name for name in cases if name not in asked)
        reports: dict[str, CaseReport] = dict(cases)
        passed, failed = Status.PASSED, Status.FAILED
        doubtful = {name for name, each in cases.items() if each.status is not passed}
        doubtful.update(n for n, e in trace.cases.items() if e.status is failed and n in cases)
        reports.update((name, self._corrected(name, cases[name], hooks)) for name in doubtful)
        has_failure = any(reports[name].status is failed for name in doubtful)
        # AddressSanitizer exits with 1 too, and must not hide behind a failure that is retried.
        is_explained = self.ending.code == 1 and (has_failure or bool(hooks))
        if is_explained and trace.has_markers:
            is_explained = not re.search(_SANITIZER_REPORT, trace.outside.text)
        may_resume = has_failure and not self.job.is_exact
        return replace(
            known,
            is_complete=True,
            reports=reports,
            unasked=self._all_named()
            if self._is_unlisted
            else {name: report.suite_and_name(name) for name in unasked},
            outside_failures=self._told(hooks),
            explains_code=is_explained,
            abandoned=_stopped_by_fail_fast(cases, self.job) if may_resume else (),
            unreported=CaseReport(Status.ERRORED, 0.0, message=_GONE),
        )

    def _from_markers(self, known: Evidence) -> Evidence:
        trace = self.trace
        hooks, ended = trace.hook_failures if trace.has_markers else [], trace.just_ended
        last = trace.current or (ended if ended and ended.status is Status.PASSED else None)
        printed = (last.output if last else '') + ('' if trace.current else trace.outside.text)
        reports = {
            name: self._corrected(name, _as_traced(traced), hooks)
            for name, traced in trace.cases.items()
            if traced.status
        }
        return replace(
            known,
            reports=reports,
            unasked=self._all_named() if self._is_unlisted else {},
            outside_failures=self._told(hooks),
            last_case=last,
            last_failures=printed_failures(printed),
            last_suite=trace.suite,
        )

    def _all_named(self) -> dict[str, tuple[str, str]]:
        names = (*(self.report.cases if self.report else ()), *self.trace.cases)
        return {name: name.partition('.')[::2] for name in names}

    def _corrected(
        self, name: str, told: ReportedCase, hooks: Sequence[HookFailure]
    ) -> CaseReport:
        """Return a case's report, with what only the markers and the failed hooks show."""
        traced, outside = self.trace.cases.get(name), self.trace.outside.text
        if told.failures:
            return told
        if traced and traced.status is Status.FAILED:
            return _as_traced(traced)  # In an earlier pass of --gtest_repeat.
        if told.status is Status.PASSED or (traced and not told.status):
            return replace(told, status=Status.PASSED)
        if not told.status and self.ending.code and not hooks:
            return CaseReport(Status.ERRORED, 0.0, message='not run', output=outside)
        reason = told.message or ('' if traced else _skip_reason(outside))
        # Google Test calls a case skipped if its set-up has failed.
        for hook in () if reason else hooks:
            is_its_hook = not hook.suite or ascii_only(hook.suite) == ascii_only(told.suite)
            if hook.is_set_up and is_its_hook:
                message = f'not run: {self._name_of(hook)} failed'
                return CaseReport(Status.ERRORED, 0.0, hook.failures, message, output='')
        return CaseReport(Status.SKIPPED, told.duration, message=reason)

    def _report_from_markers(self) -> Report:
        """Stand in for a missing or malformed report, from a process that got to its end."""
        cases = {n: _as_traced(traced) for n, traced in self.trace.cases.items() if traced.status}
        if not self.trace.cases:  # A global set-up has kept them all from starting.
            cases = {c.full_name: ReportedCase(suite=c.suite, name=c.name) for c in self.job.cases}
        return Report(cases, (), is_old=True)

    def _failed_hooks(self, report: Report) -> list[HookFailure]:
        trace = self.trace
        has_failed = self.ending.code or trace.has_failure_marker or report.other_failures
        if not (has_failed or report.is_old):
            return []  # Whatever looks like one is mere text.
        printed = trace.hook_failures
        if not trace.has_markers:
            known = {(f.file, f.line) for case in report.cases.values() for f in case.failures}
            others = [f for h in printed for f in h.failures if (f.file, f.line) not in known]
            printed = [HookFailure('', True, tuple(others))] if others else []
        if report.other_failures and not printed:
            return [HookFailure('', not trace.cases, report.other_failures)]
        return printed

    def _told(self, hooks: Sequence[HookFailure]) -> list[str]:
        return [f'{self._name_of(each)} failed: {gist_of(each.failures)}' for each in hooks]

    def _name_of(self, hook: HookFailure) -> str:
        if not self.trace.has_markers:
            return 'a set-up or tear-down'
        if hook.suite:
            return f'{"SetUp" if hook.is_set_up else "TearDown"}TestSuite of {hook.suite}'
        return f'the global {"set-up" if hook.is_set_up else "tear-down"}'


def _as_traced(traced: TracedCase) -> ReportedCase:
    """Return what the report would have said about a case that has ended."""
    suite, _, name = traced.name.partition('.')
    told = ReportedCase(traced.status, traced.ended - traced.started, suite=suite, name=name)
    if traced.status is Status.FAILED:
        told.failures = printed_failures(traced.output) or (Failure('', 0, 'failed'),)
    elif traced.status is Status.SKIPPED:
        told.message = _skip_reason(traced.output)
    return told


def _stopped_by_fail_fast(cases: Mapping[str, ReportedCase], job: Job) -> set[str]:
    """Return the cases that look skipped by fail_fast: with no reason, at their first line."""
    lines = {case.full_name: case.line for case in job.cases}
    return {
        name
        for name, told in cases.items()
        if told.status is Status.SKIPPED and not told.message and told.skip_line
        if lines.get(name, 0) in (0, told.skip_line)
    }


def _skip_reason(output: str) -> str:
    reasons = printed_results(output, 'Skipped')
    return reasons[0].message.partition('\n')[0] if reasons else ''
