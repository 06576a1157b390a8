"""Runs a registration as one case, judged by its exit code and by the file that ament expects."""

from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

from gtest_explorer.frameworks.basic import BasicFramework
from gtest_explorer.frameworks.evidence import CaseReport, Evidence
from gtest_explorer.frameworks.junit_files import InnerResult, read_results
from gtest_explorer.frameworks.trace import Trace
from gtest_explorer.frameworks.whole import with_placeholders
from gtest_explorer.jobs import Ending, Job
from gtest_explorer.model import CaseList, Command, Target
from gtest_explorer.options import DebugOptions
from gtest_explorer.plain_data import replace
from gtest_explorer.results import MAX_FAILURES, Failure, Status
from gtest_explorer.system.files import stamp
from gtest_explorer.system.supervisor import Captured

FailureReader = Callable[[InnerResult, Target], Failure]


def plain_failure(inner: InnerResult, target: Target) -> Failure:
    return Failure('', 0, f'{inner.name}: {inner.message}'.removeprefix(': '))


class WholeFramework(BasicFramework):
    """A kind of test that is never listed. A subclass may say where its failures are."""

    source_suffixes: tuple[str, ...] = ('.py',)
    debugger = ''
    unsupported_options: tuple[str, ...] = ('backtrace',)

    def failure_of(self, inner: InnerResult, target: Target) -> Failure:
        return plain_failure(inner, target)

    def list_cases(
        self, target: Target, plain: Command, folder: Path, run: Callable[[Command], Captured]
    ) -> CaseList:
        return CaseList({})

    def with_cases(self, target: Target, content: Any) -> Target:
        return with_placeholders(target, self.why_whole)

    def monitor(self, job: Job, folder: Path) -> 'WholeMonitor':
        return WholeMonitor(job, folder, self.failure_of)

    def debug_command(
        self, job: Job, plain: Command, options: DebugOptions, folder: Path | None
    ) -> Command:
        return self.monitor(job, folder).command(plain) if folder else plain


class _OneCaseTrace(Trace):
    """Gives all output to the job's one case."""

    def __init__(self, job: Job) -> None:
        super().__init__(job)
        for case in job.cases[:1]:
            self._start_case(case.full_name)


class WholeMonitor:
    def __init__(self, job: Job, folder: Path, failure_of: FailureReader = plain_failure) -> None:
        self.trace = _OneCaseTrace(job)
        self._job = job
        self._failure_of = failure_of
        self._registered_file = job.target.rules.result_file
        self._own_file = folder / 'results' / Path(self._registered_file).name
        self._stamp_before = stamp(self._registered_file)

    def command(self, plain: Command) -> Command:
        """Send the result file to the scratch folder, if the command is told where it goes."""
        if not (old := self._registered_file):
            return plain
        is_told = any(old in each for each in (*plain.args, *plain.env.values()))
        (self._own_file if is_told else Path(old)).parent.mkdir(parents=True, exist_ok=True)
        new = str(self._own_file)
        return replace(
            plain,
            args=tuple(each.replace(old, new) for each in plain.args),
            env={name: value.replace(old, new) for name, value in plain.env.items()},
        )

    def finish(self, ending: Ending) -> Evidence:
        inner, fault = [], ''
        if self._registered_file:
            is_rewritten = stamp(self._registered_file) != self._stamp_before
            is_elsewhere = is_rewritten and not self._own_file.exists()
            try:
                inner = read_results(
                    Path(self._registered_file) if is_elsewhere else self._own_file
                )
            except FileNotFoundError:
                fault = 'left no result file'
            except (OSError, ValueError) as error:
                fault = f'left a result file that cannot be read: {error}'
        if self._job.target.rules.replaces_report and not ending.code:
            inner, fault = [], ''
        report = self._report_of(inner, fault, ending)
        return Evidence(self.trace, ending, process_report=report, expected_code=ending.code)

    def _report_of(self, inner: list[InnerResult], fault: str, ending: Ending) -> CaseReport:
        """Return what the result file says. `fault` is what is wrong with that file."""
        target = self._job.target
        if failed := [each for each in inner if each.status is Status.FAILED][:MAX_FAILURES]:
            failures = tuple(self._failure_of(each, target) for each in failed)
            return CaseReport(Status.FAILED, failures=failures)
        if fault and target.rules.needs_report:
            return CaseReport(Status.ERRORED, message=f'the process {ending}, and {fault}')
        counts = Counter(each.status for each in inner)
        if set(counts) == {Status.SKIPPED}:
            return CaseReport(Status.SKIPPED, message=inner[0].message.partition('\n')[0])
        counted = ', '.join(f'{n} {status.value}' for status, n in counts.items())
        return CaseReport(Status.PASSED, message=counted)
