"""Writes the reports of a run to the files that the user has named."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from gtest_explorer.errors import ExplorerError, UsageError
from gtest_explorer.events import CaseFinished, Event, JobFinished, ProblemFound, RunFinished
from gtest_explorer.model import Case, Problem, Severity
from gtest_explorer.reporting.reruns import Reruns
from gtest_explorer.results import (
    CaseResult,
    Invocation,
    JobRecord,
    RunState,
    Status,
    StoredRun,
    Summary,
)
from gtest_explorer.settings.model import JUnitStyle
from gtest_explorer.system.files import is_stream, output_file


@dataclass(frozen=True)
class ReportFiles:
    junit: str | None
    html: str | None
    reruns: Reruns = field(default_factory=lambda: Reruns(Invocation()))
    junit_style: JUnitStyle = field(default_factory=JUnitStyle)

    def claim(self) -> None:
        """Replace old reports now, so that a killed run leaves no green one behind."""
        summary = Summary('', RunState.UNFINISHED, time.time(), 0, 0, 0)
        try:
            junit, html = (
                p if p and not is_stream(Path(p)) else None for p in (self.junit, self.html)
            )
            replace(self, junit=junit, html=html).write(StoredRun(summary))
        except (ExplorerError, OSError) as error:
            raise UsageError(str(error)) from None

    def write(self, run: StoredRun) -> None:
        run = with_ending(run)
        if self.junit:
            from gtest_explorer.reporting.junit import junit_xml

            _write(self.junit, junit_xml(run, self.junit_style))
        if self.html:
            from gtest_explorer.reporting.page.render import html_page

            _write(self.html, html_page(run, self.reruns))


class Collector:
    """Gathers a run from its events, without the history's limits, and hands it on at its end."""

    def __init__(
        self, places: Callable[[], Mapping[str, Case]], use: Callable[[StoredRun], None]
    ) -> None:
        self._places = places
        self._use = use
        self._results: list[CaseResult] = []
        self._problems: list[Problem] = []
        self._jobs: list[JobRecord] = []
        self._summary: Summary | None = None

    def report(self, events: list[Event]) -> None:
        for event in events:
            if type(event) is CaseFinished:
                self._results.append(event.result)
            elif type(event) is ProblemFound:
                self._problems.append(event.problem)
            elif type(event) is JobFinished:
                self._jobs.append(event.job)
            elif type(event) is RunFinished:
                self._summary = event.summary

    def close(self) -> None:
        if self._summary:
            cases = self._places()
            results = (
                replace(each, file=case.file, line=case.line)
                if (case := cases.get(each.id))
                else each
                for each in self._results
            )
            self._use(
                StoredRun(self._summary, tuple(results), tuple(self._problems), tuple(self._jobs))
            )


def with_ending(run: StoredRun) -> StoredRun:
    """Add a problem to a run that was cut short, if no cancelled case shows that."""
    state = run.summary.state
    if state is RunState.FINISHED or (
        state is RunState.CANCELLED and run.summary.counts.get(Status.CANCELLED)
    ):
        return run
    message = (
        'the run was interrupted' if state is RunState.CANCELLED else 'the run did not finish'
    )
    return replace(run, problems=(*run.problems, Problem(Severity.ERROR, '', message)))


def _write(path: str, content: bytes) -> None:
    try:
        with output_file(Path(path)) as file:
            file.write(content)
    except OSError as error:
        raise ExplorerError(f'cannot write {path}: {error.strerror}') from None
