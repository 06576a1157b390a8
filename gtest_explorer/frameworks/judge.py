"""Turns any framework's evidence into verdicts. A pass needs evidence for that very case."""

from collections.abc import Iterable, Sequence

from gtest_explorer.frameworks.evidence import CaseReport, Evidence
from gtest_explorer.ids import case_id
from gtest_explorer.jobs import Cause, Job, Outcome
from gtest_explorer.model import Case, Problem, Severity
from gtest_explorer.plain_data import replace
from gtest_explorer.results import BAD_STATUSES, CaseResult, Failure, Status, gist_of

# If a process dies and does not say in which case, its cases run again in this many parts.
_SEARCH_PARTS = 8
_MOST_UNASKED_FAILURES = 10


def judge(job: Job, evidence: Evidence, *, exit_excused: bool = False) -> Outcome:
    """Return the verdicts. With `exit_excused`, a CTest rule explains the exit code."""
    if evidence.process_report:
        outcome = _by_exit(job, evidence, evidence.process_report, exit_excused)
    elif job.cases and job.cases[0].is_placeholder:
        outcome = _in_place_of_placeholder(job, evidence, exit_excused)
    else:
        outcome = _Judge(job, evidence, exit_excused).outcome()
    lacks_report = evidence.report_fault and job.target.rules.needs_report
    if lacks_report and evidence.ending.cause is Cause.EXITED:
        message = 'ament fails a test without a sound report, and the process '
        problem = Problem(Severity.ERROR, job.target.id, message + evidence.report_fault)
        if not (outcome.went_wrong or exit_excused):
            return replace(outcome, problems=(*outcome.problems, problem))
    return outcome


def _by_exit(job: Job, evidence: Evidence, report: CaseReport, exit_excused: bool) -> Outcome:
    """Give each case the verdict of its process, as CTest would."""
    trace, ending = evidence.trace, evidence.ending
    status, message = report.status or Status.ERRORED, report.message
    if ending.cause is not Cause.EXITED:
        status, message = ending.status, f'the process {ending}'
    elif status in BAD_STATUSES:
        message = message or gist_of(report.failures)
    elif ending.code and not (exit_excused and len(job.cases) == 1):
        status, message = Status.FAILED, f'the process {ending}'
    output = ''.join(each.output for each in trace.cases.values()) + trace.outside.text
    verdict = status, trace.now - trace.started, message, report.failures, output
    return Outcome(tuple(CaseResult(case.id, *verdict) for case in job.cases))


def _in_place_of_placeholder(job: Job, evidence: Evidence, exit_excused: bool) -> Outcome:
    """Judge the cases that a process has named, when they could not be listed beforehand."""
    (placeholder,), cases = job.cases, _unasked_cases(job, evidence)
    job = replace(job, cases=cases, takes_new_cases=False)
    outcome = _Judge(job, replace(evidence, unasked={}), exit_excused).outcome()
    return replace(
        outcome,
        new_cases=tuple(case for case in cases if case.id != placeholder.id),
        replaced=() if placeholder.name in evidence.unasked else (placeholder,),
    )


def _unasked_cases(job: Job, evidence: Evidence) -> tuple[Case, ...]:
    id_ = job.target.id
    return tuple(Case(case_id(id_, n), id_, *parts) for n, parts in evidence.unasked.items())


class _Judge:
    """Judges a process that reports on single cases."""

    def __init__(self, job: Job, evidence: Evidence, exit_excused: bool) -> None:
        self._job = job
        self._evidence = evidence
        self._exit_excused = exit_excused
        self._trace, self._ending = evidence.trace, evidence.ending
        self._outside = evidence.trace.outside.text
        is_only_case = len(job.cases) == 1 and len(evidence.trace.cases) <= 1
        self._is_alone = evidence.blames_lone_case and is_only_case
        takes_new_cases = job.takes_new_cases and job.registration
        self._new_cases = _unasked_cases(job, evidence) if takes_new_cases else ()
        self._cases = (*job.cases, *self._new_cases)
        self._problems: list[Problem] = []

    def outcome(self) -> Outcome:
        evidence = self._evidence
        if evidence.may_be_from_child:
            self._fail(f'a process {self._ending} after it, or a child of it, had run all cases')
            return Outcome((), tuple(self._problems), _parts(self._job.cases))
        for message in evidence.outside_failures:
            self._fail(message)
        self._note_unasked_failures()
        outcome = self._of_complete() if evidence.is_complete else self._of_incomplete()
        for warning in evidence.warnings:
            if not any(each.is_bad and warning in each.message for each in outcome.results):
                self._problems.append(Problem(Severity.WARNING, self._job.target.id, warning))
        return replace(outcome, problems=tuple(self._problems), new_cases=self._new_cases)

    def _of_complete(self) -> Outcome:
        evidence, reports = self._evidence, self._evidence.reports
        cases, unrun = self._cases, tuple[Case, ...]()
        if evidence.abandoned:
            finished = tuple(c for c in cases if c.full_name not in evidence.abandoned)
            # A process that made no progress would end the same way again.
            if any(case.full_name in reports for case in finished):
                cases, unrun = (
                    finished,
                    tuple(c for c in cases if c.full_name in evidence.abandoned),
                )
        results, missing = [], []
        for case in cases:
            if (report := reports.get(name := case.full_name)) is None:
                missing.append(case.id)
            results.append(self._as_reported(case.id, name, report or evidence.unreported))
        is_explained = self._exit_excused or evidence.explains_code or not self._ending.code
        cause = self._ending.cause
        if cause is Cause.TIMED_OUT or not (is_explained or cause is Cause.CANCELLED):
            if self._is_alone and len(results) == 1:
                results = [self._blamed_for_exit(results[0])]
            else:
                self._fail(f'the process {self._ending} after its last case')
        return Outcome(tuple(results), remaining=(unrun,) if unrun else (), missing=tuple(missing))

    def _of_incomplete(self) -> Outcome:
        last, reports = self._evidence.last_case, self._evidence.reports
        results, unrun, has_culprit = [], [], False
        for case in self._cases:
            if last and last.name == case.full_name:
                has_culprit = True
                results.append(self._blamed_for_early_end(case))
            elif report := reports.get(case.full_name):
                results.append(self._as_reported(case.id, case.full_name, report))
            else:
                unrun.append(case)
        is_cancelled = self._ending.cause is Cause.CANCELLED
        had_ended = last and last is not self._trace.current
        if last and has_culprit and had_ended and not (self._is_alone or is_cancelled):
            # Nothing tells a suite's tear-down from its last case, and a retry must not hide it.
            after = f'after {last.name} had ended, perhaps in the tear-down of its suite'
            self._fail(f'the process {self._ending} {after}')
        if has_culprit or is_cancelled:
            return Outcome(tuple(results), remaining=(tuple(unrun),) if unrun else ())
        if self._is_alone and unrun and not last:
            return Outcome((self._blamed_for_early_end(unrun[0]),))
        return self._without_culprit(results, unrun)

    def _without_culprit(self, results: list[CaseResult], unrun: list[Case]) -> Outcome:
        """Judge a process that ended early, and in none of the job's cases."""
        evidence, ending = self._evidence, self._ending
        if evidence.has_begun and not evidence.names_its_cases and len(unrun) > 1:
            is_timeout = ending.cause is Cause.TIMED_OUT
            # A timeout may be no more than the sum of harmless cases.
            if not is_timeout or evidence.has_failed_hook:
                self._fail(f'a process {ending} without naming its running case')
            groups = tuple((each,) for each in unrun) if is_timeout else _parts(unrun)
            return Outcome(tuple(results), remaining=groups)
        unselected, suite = evidence.last_case, evidence.last_suite
        if unselected:
            where, suite = f'in {unselected.name}, which was not selected', ''
        else:
            where = f'in the set-up or tear-down of {suite}' if suite else 'outside any case'
        message = f'the process {ending} {where}{self._lack_of_report()}'
        self._fail(message, unselected.output if unselected else '')
        blocked = [case for case in unrun if suite and case.suite == suite]
        # A process that made no progress would end the same way again.
        if not (blocked or results or (unselected and self._job.registration)):
            blocked = unrun
        ids = {case.id for case in blocked}
        rest = tuple(case for case in unrun if case.id not in ids)
        return Outcome((*results, *_not_run(blocked, message)), remaining=(rest,) if rest else ())

    def _as_reported(self, id_: str, name: str, report: CaseReport) -> CaseResult:
        traced, status, message = self._trace.cases.get(name), report.status, report.message
        if (duration := report.duration) is None:
            duration = traced.ended - traced.started if traced else 0.0
        if (output := report.output) is None:
            is_told_outside = self._is_alone and status is not Status.PASSED
            output = traced.output if traced else self._outside * is_told_outside
        if status is None:
            status, message = Status.ERRORED, 'the next case began before this one had ended'
        # A case that is allowed to fail passes with failed assertions.
        failures: tuple[Failure, ...] = ()
        if status in BAD_STATUSES:
            failures = report.failures
            message = _with_remarks(message or gist_of(failures), report)
        result = CaseResult(id_, status, duration, message, failures, output)
        if report.attempts != 1 or report.properties:
            return replace(result, attempts=report.attempts, properties=report.properties)
        return result

    def _blamed_for_early_end(self, case: Case) -> CaseResult:
        evidence, trace, traced = self._evidence, self._trace, self._evidence.last_case
        is_running, when = traced and traced is trace.current, ''
        if traced and not is_running:
            when = ' right after the end of this case'
        elif not traced and (evidence.names_its_cases or not evidence.has_begun):
            when = ' before this case began'
        report = evidence.reports.get(case.full_name) or CaseReport()
        message = f'the process {self._ending}{when}{self._lack_of_report()}'
        return CaseResult(
            case.id,
            self._ending.status,
            trace.now - (traced or trace).started,
            _with_remarks(message, report),
            evidence.last_failures,
            (traced.output if traced else '') + ('' if is_running else self._outside),
            attempts=report.attempts,
        )

    def _blamed_for_exit(self, result: CaseResult) -> CaseResult:
        """Put a bad exit on the case that had the process to itself."""
        ending = self._ending
        status: Status = Status.FAILED if ending.status is Status.ERRORED else ending.status
        message = f'the process {ending} after this case had {result.status.value}'
        if result.status is Status.ERRORED:
            status, message = result.status, f'{result.message}; the process {ending}'
        output = ''.join(each.output for each in self._trace.cases.values()) + self._outside
        return replace(result, status=status, message=message, output=output)

    def _note_unasked_failures(self) -> None:
        """Report the cases that failed here, though the job gives them no verdict."""
        job, reports = self._job, self._evidence.reports
        names = () if self._new_cases or job.target.rules.will_fail else self._evidence.unasked
        failed = [name for name in names if reports[name].status in BAD_STATUSES]
        for name in failed[:_MOST_UNASKED_FAILURES]:
            if job.is_complete and job.registration:
                process = job.registration.name or job.target.id
                self._fail(
                    f'{name} failed in the process of {process}: {gist_of(reports[name].failures)}'
                )
            else:
                message = f'{name} ran without being selected, and failed'
                self._problems.append(Problem(Severity.WARNING, job.target.id, message))

    def _lack_of_report(self) -> str:
        fault = self._evidence.report_fault
        return f', and {fault}' if fault and self._ending.cause is Cause.EXITED else ''

    def _fail(self, message: str, output: str = '') -> None:
        problem = Problem(Severity.ERROR, self._job.target.id, message, output + self._outside)
        self._problems.append(problem)


def _with_remarks(message: str, report: CaseReport) -> str:
    """Failures are shown apart from the message, so remarks need not repeat them."""
    if not report.remarks:
        return message
    return '\n'.join(report.remarks if report.failures else (message, *report.remarks))


def _not_run(cases: Iterable[Case], why: str) -> list[CaseResult]:
    return [CaseResult(case.id, Status.ERRORED, 0.0, f'not run: {why}') for case in cases]


def _parts(cases: Sequence[Case]) -> tuple[tuple[Case, ...], ...]:
    size = -(-len(cases) // _SEARCH_PARTS)
    return tuple(tuple(cases[start : start + size]) for start in range(0, len(cases), size))
