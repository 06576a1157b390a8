"""Decides what a process has proved. A pass needs positive evidence for that very case."""

import re
from dataclasses import replace

from gtest_explorer.frameworks.gtest.markers import printed_results
from gtest_explorer.frameworks.gtest.trace import HookFailure, MarkerTrace
from gtest_explorer.frameworks.gtest.xml_files import (
    Report,
    ReportedCase,
    ascii_only,
)
from gtest_explorer.frameworks.judge import Judge, not_run
from gtest_explorer.frameworks.trace import TracedCase
from gtest_explorer.ids import Id
from gtest_explorer.jobs import Cause, Ending, Job, Outcome
from gtest_explorer.model import Case
from gtest_explorer.results import MAX_FAILURES, CaseResult, Failure, Status, gist_of

# Without markers, a batch that dies is cut into this many parts to find the guilty case.
_SEARCH_PARTS = 8
_SANITIZER_REPORT = re.compile(r'(?:ERROR|WARNING): \w+Sanitizer')


class GoogleTestJudge(Judge):
    """Gives the verdicts of one job, from its report or from its markers."""

    def __init__(
        self,
        job: Job,
        trace: MarkerTrace,
        ending: Ending,
        why_no_report: str,
        has_begun: bool,
        exit_excused: bool,
    ) -> None:
        super().__init__(job, trace, ending)
        self._trace = trace
        self._why_no_report = why_no_report
        self._has_begun = has_begun
        self._exit_excused = exit_excused
        self._is_alone = len(job.cases) == 1 and len(trace.cases) <= 1
        self._hook_failures: list[HookFailure] = []

    def from_report(self, report: Report) -> Outcome:
        self._note_hook_failures(self._failures_outside_cases(report))
        unasked = dict(report.cases)
        results = [
            self._reported(case, unasked.pop(name, None) or unasked.pop(ascii_only(name), None))
            for case in self._job.cases
            for name in (case.full_name,)
        ]
        new_cases = self.new_cases({n: (each.suite, each.name) for n, each in unasked.items()})
        results += [self._reported(case, unasked.pop(case.full_name)) for case in new_cases]
        failed_unasked = [name for name, case in unasked.items() if case.failures]
        if failed_unasked and not self._job.target.rules.need_registered_process:
            self.note_unasked_failure(
                failed_unasked[0], gist_of(unasked[failed_unasked[0]].failures)
            )
        has_failure = any(result.status is Status.FAILED for result in results)
        has_reason = bool(has_failure or failed_unasked or self._hook_failures)
        if self.ended_badly(is_code_explained=self._is_code_explained(has_reason)):
            results = self._blame_the_exit(results)
        may_resume = has_failure and not self._job.is_exact
        unrun = _stopped_by_fail_fast((*self._job.cases, *new_cases), report) if may_resume else ()
        ids = {case.id for case in unrun}
        kept = tuple(result for result in results if result.id not in ids)
        missing = tuple(
            r.id
            for r in kept
            if r.status is Status.ERRORED and Id.parse(r.id).name not in report.cases
        )
        return Outcome(kept, tuple(self.problems), (unrun,) if unrun else (), new_cases, missing)

    def from_markers(self) -> Outcome:
        trace = self._trace
        self._note_hook_failures(trace.hook_failures if trace.has_markers else [])
        last = trace.just_ended
        culprit = trace.current or (last if last and last.status is Status.PASSED else None)
        results, remaining = [], []
        for case in self._job.cases:
            traced = trace.cases.get(case.full_name)
            if culprit and culprit.id == case.id:
                results.append(self._culprit(case, culprit))
            elif traced and traced.status:
                results.append(self._as_traced(case, traced))
            else:
                remaining.append(case)
        if (
            culprit
            and culprit.id
            and culprit is last
            and not (self._is_alone or self._ending.cause is Cause.CANCELLED)
        ):
            # No marker tells a suite's tear-down from its last case, and a retry must not hide it.
            after = f'after {culprit.name} had ended, perhaps in the tear-down of its suite'
            self.add_problem(f'the process {self._ending} {after}')
        if self._ending.cause is Cause.CANCELLED or (culprit and culprit.id):
            groups = [remaining]
        elif self._is_alone and remaining and not culprit:
            return Outcome((self._culprit(remaining[0], None),), tuple(self.problems))
        else:
            errored, groups = self._without_culprit(culprit, remaining, bool(results))
            results += errored
        remaining_groups = tuple(tuple(group) for group in groups if group)
        return Outcome(tuple(results), tuple(self.problems), remaining_groups)

    def by_search(self) -> Outcome:
        """Give no verdict, and run the cases again in parts, until the guilty one is alone."""
        self.add_problem(f'a process {self._ending} after it, or a child of it, had run all cases')
        return Outcome((), tuple(self.problems), tuple(map(tuple, _parts(list(self._job.cases)))))

    def _reported(self, case: Case, reported: ReportedCase | None) -> CaseResult:
        traced = self._trace.cases.get(case.full_name)
        output = traced.output if traced else self._outside if self._is_alone else ''
        if reported is None:
            message = 'not run: the binary no longer has this case, or main() overrides the filter'
            return CaseResult(case.id, Status.ERRORED, message=message, output=output)
        if reported.failures:
            message = gist_of(reported.failures)
            return CaseResult(
                case.id,
                Status.FAILED,
                reported.duration,
                message,
                reported.failures,
                output,
                properties=reported.properties,
            )
        if traced and traced.status is Status.FAILED:
            return self._as_traced(case, traced)  # In an earlier pass of --gtest_repeat.
        if reported.skip_reason is None and (traced or reported.started):
            return CaseResult(
                case.id,
                Status.PASSED,
                reported.duration,
                output=traced.output if traced else '',
                properties=reported.properties,
            )
        if reported.skip_reason is None and self._ending.code and not self._hook_failures:
            return CaseResult(case.id, Status.ERRORED, message='not run', output=self._outside)
        reason = reported.skip_reason or ''
        if not traced and not reason:
            reason = _skip_reason(self._outside)
        return self._skipped(case, reported.duration, reason, output)

    def _as_traced(self, case: Case, traced: TracedCase) -> CaseResult:
        duration, output = traced.ended - traced.started, traced.output
        if traced.status is Status.PASSED:
            return CaseResult(case.id, Status.PASSED, duration, output=output)
        if traced.status is Status.SKIPPED:
            return self._skipped(case, duration, _skip_reason(output), output)
        failures = printed_failures(output)
        return CaseResult(case.id, Status.FAILED, duration, gist_of(failures), failures, output)

    def _skipped(self, case: Case, duration: float, reason: str, output: str) -> CaseResult:
        """Return a skip, or an error if what Google Test calls a skip was a failed set-up."""
        for hook in self._hook_failures:
            if hook.is_set_up and hook.suite in ('', case.suite) and not reason:
                message = f'not run: {self._hook_name(hook)} failed'
                return CaseResult(case.id, Status.ERRORED, 0.0, message, hook.failures)
        return CaseResult(case.id, Status.SKIPPED, duration, reason, output=output)

    def _culprit(self, case: Case, traced: TracedCase | None) -> CaseResult:
        """Return the verdict on the case that is blamed for an early end."""
        trace = self._trace
        where = ''
        if traced and traced is trace.just_ended:
            where = ' right after the end of this case'
        elif not traced and (trace.has_markers or not self._has_begun):
            where = ' before this case began'
        message = f'the process {self._ending}{where}'
        if self._ending.status is Status.ERRORED:
            message += f', and {self._why_no_report}'
        output = traced.output if traced else ''
        if traced is not trace.current or not traced:
            output += self._outside
        duration = trace.now - (traced.started if traced else trace.started)
        return CaseResult(
            case.id, self._ending.status, duration, message, printed_failures(output), output
        )

    def _without_culprit(
        self, unselected: TracedCase | None, remaining: list[Case], made_progress: bool
    ) -> tuple[list[CaseResult], list[list[Case]]]:
        """Return errors and cases to rerun, for a process that ended outside the job's cases."""
        trace = self._trace
        if self._has_begun and not trace.has_markers and len(remaining) > 1:
            # A timeout may be no more than the sum of harmless cases.
            if self._ending.cause is not Cause.TIMED_OUT or trace.hook_failures:
                self.add_problem(f'a process {self._ending} without naming its running case')
            is_timeout = self._ending.cause is Cause.TIMED_OUT
            return [], [[each] for each in remaining] if is_timeout else _parts(remaining)
        message = self.note_early_end(
            unselected.name if unselected else '',
            f'in the set-up or tear-down of {trace.suite}' if trace.suite else '',
            f', and {self._why_no_report}' if self._ending.status is Status.ERRORED else '',
            unselected.output if unselected else '',
        )
        blocked = [case for case in remaining if case.suite == trace.suite and not unselected]
        if not (blocked or made_progress or (unselected and self._job.registration)):
            blocked = remaining
        ids = {case.id for case in blocked}
        return not_run(blocked, message), [[case for case in remaining if case.id not in ids]]

    def _failures_outside_cases(self, report: Report) -> list[HookFailure]:
        has_failed = self._ending.code or self._trace.has_failure_marker or report.other_failures
        if not (has_failed or report.is_old):
            return []  # Whatever looks like one is mere text.
        printed = self._trace.hook_failures
        if not self._trace.has_markers:
            known = {(f.file, f.line) for case in report.cases.values() for f in case.failures}
            others = [
                f for each in printed for f in each.failures if (f.file, f.line) not in known
            ]
            printed = [HookFailure('', True, tuple(others))] if others else []
        if report.other_failures and not printed:
            return [HookFailure('', not self._trace.cases, report.other_failures)]
        return printed

    def _note_hook_failures(self, hook_failures: list[HookFailure]) -> None:
        self._hook_failures = hook_failures
        for each in hook_failures:
            self.add_problem(f'{self._hook_name(each)} failed: {gist_of(each.failures)}')

    def _hook_name(self, hook: HookFailure) -> str:
        if not self._trace.has_markers:
            return 'a set-up or tear-down'
        if hook.suite:
            return f'{"SetUp" if hook.is_set_up else "TearDown"}TestSuite of {hook.suite}'
        return f'the global {"set-up" if hook.is_set_up else "tear-down"}'

    def _is_code_explained(self, has_failure: bool) -> bool:
        # AddressSanitizer exits with 1 too, and must not hide behind a failure that is retried.
        hides_report = self._trace.has_markers and _SANITIZER_REPORT.search(self._outside)
        return self._exit_excused or (self._ending.code == 1 and has_failure and not hides_report)

    def _blame_the_exit(self, results: list[CaseResult]) -> list[CaseResult]:
        """Put a bad exit on the case that had the process to itself, or else on the target."""
        if not self._is_alone or len(results) > 1:
            self.note_bad_end()
            return results
        (result,) = results
        traced = next(iter(self._trace.cases.values()), None)
        status: Status = (
            Status.FAILED if self._ending.status is Status.ERRORED else self._ending.status
        )
        message = f'the process {self._ending} after this case had {result.status.value}'
        if result.status is Status.ERRORED:
            status, message = result.status, f'{result.message}; the process {self._ending}'
        output = (traced.output if traced else '') + self._outside
        return [replace(result, status=status, message=message, output=output)]


def _parts(cases: list[Case]) -> list[list[Case]]:
    size = -(-len(cases) // _SEARCH_PARTS)
    return [cases[start : start + size] for start in range(0, len(cases), size)]


def _stopped_by_fail_fast(cases: tuple[Case, ...], report: Report) -> tuple[Case, ...]:
    """Return the cases that look skipped by fail_fast: with no reason, at their first line."""
    return tuple(
        case
        for case in cases
        if (reported := report.cases.get(case.full_name))
        and reported.skip_reason == ''
        and not reported.failures
        and reported.skip_line
        and case.line in (0, reported.skip_line)
    )


def printed_failures(output: str) -> tuple[Failure, ...]:
    return tuple(printed_results(output, 'Failure')[:MAX_FAILURES])


def _skip_reason(output: str) -> str:
    reasons = printed_results(output, 'Skipped')
    return reasons[0].message.partition('\n')[0] if reasons else ''
