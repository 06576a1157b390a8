"""Decides what a process has proved. A pass needs positive evidence for that very case."""

import re
from dataclasses import dataclass, replace

from gtest_explorer.gtest.markers import printed_results
from gtest_explorer.gtest.xml_files import MAX_FAILURES, Report, ReportedCase, ascii_only
from gtest_explorer.model import Case, Problem, Severity
from gtest_explorer.results import CaseResult, Failure, Status
from gtest_explorer.running.job import Job, Outcome
from gtest_explorer.running.trace import FixtureFailure, Sighting, Trace
from gtest_explorer.system.process import describe_exit

# Without markers, a batch that dies is cut into this many parts to find the guilty case.
_SEARCH_PARTS = 8
_SANITIZER_REPORT = re.compile(r'(?:ERROR|WARNING): \w+Sanitizer')


@dataclass(frozen=True)
class Evidence:
    trace: Trace
    code: int
    # Only from a process that got to the end of its tests.
    report: Report | None = None
    why_no_report: str = 'wrote no report'
    # Whether it got as far as RUN_ALL_TESTS.
    began: bool = True
    timed_out: bool = False
    cancelled: bool = False
    # A CTest rule has already accounted for the exit code.
    exit_excused: bool = False


def judge(job: Job, evidence: Evidence) -> Outcome:
    died = evidence.code < 0 or evidence.timed_out or evidence.cancelled
    # With a case still open, the report can only be the work of a forked child.
    if evidence.report and not (died and evidence.trace.current):
        return _Judge(job, evidence).from_report(evidence.report)
    return _Judge(job, evidence).from_markers()


def describe_end(job: Job, evidence: Evidence) -> tuple[Status, str]:
    """Return the status of whatever was running at the end, and what the process did."""
    if evidence.timed_out:
        limit = job.policy.timeout
        return Status.TIMED_OUT, f'ran past its limit of {limit.seconds:g} s ({limit.source})'
    if evidence.cancelled:
        return Status.CANCELLED, 'was cancelled'
    return Status.CRASHED if evidence.code < 0 else Status.ERRORED, describe_exit(evidence.code)


class _Judge:
    def __init__(self, job: Job, evidence: Evidence) -> None:
        self._job = job
        self._evidence = evidence
        self._trace = evidence.trace
        self._alone = len(job.cases) == 1 and len(self._trace.sightings) <= 1
        self._outside = self._trace.outside.text
        self._status, self._ending = describe_end(job, evidence)
        self._fixture_failures: list[FixtureFailure] = []
        self._problems: list[Problem] = []

    def from_report(self, report: Report) -> Outcome:
        self._note_fixture_failures(self._failures_outside_cases(report))
        unasked = dict(report.cases)
        results = [
            self._reported(case, unasked.pop(name, None) or unasked.pop(ascii_only(name), None))
            for case in self._job.cases
            for name in (case.full_name,)
        ]
        adopted = self._adopt(unasked)
        results += [self._reported(case, unasked.pop(case.full_name)) for case in adopted]
        strays = [name for name, case in unasked.items() if case.failures]
        if strays and not self._job.target.rules.judge_whole_process:
            message = f'{strays[0]} ran without being selected, and failed'
            self._problems.append(Problem(Severity.WARNING, self._job.target.id, message))
        has_failure = any(result.status is Status.FAILED for result in results)
        if self._exit_is_unexplained(bool(has_failure or strays or self._fixture_failures)):
            results = self._blame_the_exit(results)
        unrun = _stopped_by_fail_fast((*self._job.cases, *adopted), report) if has_failure else ()
        ids = {case.id for case in unrun}
        kept = tuple(result for result in results if result.id not in ids)
        return Outcome(kept, tuple(self._problems), (unrun,) if unrun else (), adopted)

    def from_markers(self) -> Outcome:
        trace = self._trace
        self._note_fixture_failures(trace.fixture_failures if trace.has_markers else [])
        last = trace.just_ended
        culprit = trace.current or (last if last and last.status is Status.PASSED else None)
        results, remaining = [], []
        for case in self._job.cases:
            sighting = trace.sightings.get(case.full_name)
            if culprit and culprit.id == case.id:
                results.append(self._culprit(case, culprit))
            elif sighting and sighting.status:
                results.append(self._sighted(case, sighting))
            else:
                remaining.append(case)
        if (
            culprit
            and culprit.id
            and culprit is last
            and not (self._alone or self._evidence.cancelled)
        ):
            # No marker tells a suite's tear-down from its last case, and a retry must not hide it.
            after = f'after {culprit.name} had ended, perhaps in the tear-down of its suite'
            self._add_problem(f'the process {self._ending} {after}')
        if self._evidence.cancelled or (culprit and culprit.id):
            groups = [remaining]
        elif self._alone and remaining and not culprit:
            return Outcome((self._culprit(remaining[0], None),), tuple(self._problems))
        else:
            errored, groups = self._without_culprit(culprit, remaining, bool(results))
            results += errored
        remaining_groups = tuple(tuple(group) for group in groups if group)
        return Outcome(tuple(results), tuple(self._problems), remaining_groups)

    def _reported(self, case: Case, reported: ReportedCase | None) -> CaseResult:
        sighting = self._trace.sightings.get(case.full_name)
        output = sighting.output if sighting else self._outside if self._alone else ''
        if reported is None:
            message = 'not run: the binary no longer has this case, or main() overrides the filter'
            return CaseResult(case.id, Status.ERRORED, message=message, output=output)
        if reported.failures:
            message = _first_line(reported.failures)
            return CaseResult(
                case.id, Status.FAILED, reported.duration, message, reported.failures, output
            )
        if sighting and sighting.status is Status.FAILED:
            return self._sighted(case, sighting)  # In an earlier pass of --gtest_repeat.
        if reported.skip_reason is None and (sighting or reported.started):
            return CaseResult(case.id, Status.PASSED, reported.duration)
        if reported.skip_reason is None and self._evidence.code and not self._fixture_failures:
            return CaseResult(case.id, Status.ERRORED, message='not run', output=self._outside)
        reason = reported.skip_reason or ''
        if not sighting and not reason:
            reason = _skip_reason(self._outside)
        return self._skipped(case, reported.duration, reason, output)

    def _sighted(self, case: Case, sighting: Sighting) -> CaseResult:
        duration, output = sighting.ended - sighting.started, sighting.output
        if sighting.status is Status.PASSED:
            return CaseResult(case.id, Status.PASSED, duration)
        if sighting.status is Status.SKIPPED:
            return self._skipped(case, duration, _skip_reason(output), output)
        failures = _printed_failures(output)
        return CaseResult(
            case.id, Status.FAILED, duration, _first_line(failures), failures, output
        )

    def _skipped(self, case: Case, duration: float, reason: str, output: str) -> CaseResult:
        """Google Test calls a case skipped also when a failed set-up kept it from running."""
        for fixture in self._fixture_failures:
            if fixture.is_set_up and fixture.suite in ('', case.suite) and not reason:
                message = f'not run: {self._fixture_name(fixture)} failed'
                return CaseResult(case.id, Status.ERRORED, 0.0, message, fixture.failures)
        return CaseResult(case.id, Status.SKIPPED, duration, reason, output=output)

    def _culprit(self, case: Case, sighting: Sighting | None) -> CaseResult:
        trace = self._trace
        where = ''
        if sighting and sighting is trace.just_ended:
            where = ' right after the end of this case'
        elif not sighting and (trace.has_markers or not self._evidence.began):
            where = ' before this case began'
        message = f'the process {self._ending}{where}'
        if self._status is Status.ERRORED:
            message += f', and {self._evidence.why_no_report}'
        output = sighting.output if sighting else ''
        if sighting is not trace.current or not sighting:
            output += self._outside
        duration = trace.now - (sighting.started if sighting else trace.started)
        return CaseResult(
            case.id, self._status, duration, message, _printed_failures(output), output
        )

    def _without_culprit(
        self, stranger: Sighting | None, remaining: list[Case], made_progress: bool
    ) -> tuple[list[CaseResult], list[list[Case]]]:
        """The process ended early, but in none of the job's cases. Return errors and reruns."""
        trace = self._trace
        if self._evidence.began and not trace.has_markers and len(remaining) > 1:
            # A timeout may be no more than the sum of harmless cases.
            if not self._evidence.timed_out or trace.fixture_failures:
                self._add_problem(f'a process {self._ending} without naming its running case')
            size = 1 if self._evidence.timed_out else -(-len(remaining) // _SEARCH_PARTS)
            return [], [remaining[i : i + size] for i in range(0, len(remaining), size)]
        if stranger:
            where, output = f'in {stranger.name}, which was not selected', stranger.output
        else:
            where = (
                f'in a fixture of the suite {trace.suite}' if trace.suite else 'outside any case'
            )
            output = ''
        message = f'the process {self._ending} {where}'
        if self._status is Status.ERRORED:
            message += f', and {self._evidence.why_no_report}'
        self._add_problem(message, output)
        blocked = [case for case in remaining if case.suite == trace.suite and not stranger]
        if not (blocked or made_progress or (stranger and self._job.as_registered)):
            blocked = remaining
        errored = [
            CaseResult(c.id, Status.ERRORED, message=f'not run: {message}') for c in blocked
        ]
        ids = {case.id for case in blocked}
        return errored, [[case for case in remaining if case.id not in ids]]

    def _failures_outside_cases(self, report: Report) -> list[FixtureFailure]:
        has_failed = self._evidence.code or self._trace.has_failure_marker or report.other_failures
        if not (has_failed or report.is_old):
            return []  # Whatever looks like one is mere text.
        printed = self._trace.fixture_failures
        if not self._trace.has_markers:
            known = {(f.file, f.line) for case in report.cases.values() for f in case.failures}
            others = [
                f for each in printed for f in each.failures if (f.file, f.line) not in known
            ]
            printed = [FixtureFailure('', True, tuple(others))] if others else []
        if report.other_failures and not printed:
            return [FixtureFailure('', not self._trace.sightings, report.other_failures)]
        return printed

    def _note_fixture_failures(self, fixture_failures: list[FixtureFailure]) -> None:
        self._fixture_failures = fixture_failures
        for each in fixture_failures:
            self._add_problem(f'{self._fixture_name(each)} failed: {_first_line(each.failures)}')

    def _fixture_name(self, fixture: FixtureFailure) -> str:
        if not self._trace.has_markers:
            return 'a suite or global fixture'
        if fixture.suite:
            return f'{"SetUp" if fixture.is_set_up else "TearDown"}TestSuite of {fixture.suite}'
        return f'the global {"set-up" if fixture.is_set_up else "tear-down"}'

    def _adopt(self, unasked: dict[str, ReportedCase]) -> tuple[Case, ...]:
        target = self._job.target
        if not (unasked and self._job.adopts and self._job.as_registered):
            return ()
        known = {case.full_name for case in target.cases}
        return tuple(
            Case(f'{target.id}::{name}', target.id, case.suite, case.name)
            for name, case in unasked.items()
            if name not in known
        )

    def _exit_is_unexplained(self, has_failure: bool) -> bool:
        evidence = self._evidence
        if evidence.timed_out:
            return True
        if evidence.cancelled or evidence.exit_excused or evidence.code == 0:
            return False
        # AddressSanitizer exits with 1 too, and must not hide behind a failure that is retried.
        hides_report = self._trace.has_markers and _SANITIZER_REPORT.search(self._outside)
        return evidence.code != 1 or not has_failure or bool(hides_report)

    def _blame_the_exit(self, results: list[CaseResult]) -> list[CaseResult]:
        if not self._alone or len(results) > 1:
            self._add_problem(f'the process {self._ending} after its last case')
            return results
        (result,) = results
        sighting = next(iter(self._trace.sightings.values()), None)
        status: Status = Status.FAILED if self._status is Status.ERRORED else self._status
        message = f'the process {self._ending} after this case had {result.status.value}'
        if result.status is Status.ERRORED:
            status, message = result.status, f'{result.message}; the process {self._ending}'
        output = (sighting.output if sighting else '') + self._outside
        return [replace(result, status=status, message=message, output=output)]

    def _add_problem(self, message: str, output: str = '') -> None:
        problem = Problem(Severity.ERROR, self._job.target.id, message, output + self._outside)
        self._problems.append(problem)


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


def _printed_failures(output: str) -> tuple[Failure, ...]:
    return tuple(printed_results(output, 'Failure')[:MAX_FAILURES])


def _skip_reason(output: str) -> str:
    reasons = printed_results(output, 'Skipped')
    return reasons[0].message.partition('\n')[0] if reasons else ''


def _first_line(failures: tuple[Failure, ...]) -> str:
    """The gist of the first failure, on one line."""
    text = ' '.join(failures[0].message[:1000].split()) if failures else ''
    text = text.removeprefix('Failed ') or 'failed'
    return text if len(text) <= 200 else f'{text[:197]}...'
