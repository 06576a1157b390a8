"""Writes the reports of a run to the files that the user has named."""

import os
import shutil
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

from gtest_explorer.errors import ExplorerError, UsageError
from gtest_explorer.events import CaseFinished, Event, JobFinished, ProblemFound, RunFinished
from gtest_explorer.history.artifacts import write_below
from gtest_explorer.model import Case, Problem, Severity
from gtest_explorer.plain_data import dataclass, field, replace
from gtest_explorer.reporting.excerpts import sources_of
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
    saved: str | None = None
    reruns: Reruns = field(default_factory=lambda: Reruns(Invocation()))
    junit_style: JUnitStyle = field(default_factory=JUnitStyle)

    def claim(self) -> None:
        """Replace old reports now, so that a killed run leaves no green one behind."""
        named = [os.path.abspath(each) for each in (self.junit, self.html, self.saved) if each]
        if len(set(named)) < len(named):
            raise UsageError('--junit, --html and --save each need a file of their own')
        summary = Summary('', RunState.UNFINISHED, time.time(), 0, 0, 0)
        try:
            paths = self.junit, self.html, self.saved
            junit, html, saved = (p if p and not is_stream(Path(p)) else None for p in paths)
            replace(self, junit=junit, html=html, saved=saved).write(StoredRun(summary))
        except (ExplorerError, OSError) as error:
            raise UsageError(str(error)) from None

    def write(self, run: StoredRun) -> None:
        if self.saved:
            from gtest_explorer.history.saved import saved_bytes

            _write(self.saved, saved_bytes(replace(run, sources=sources_of(run))))
        run = with_ending(run)
        if self.junit:
            from gtest_explorer.reporting.junit import junit_xml

            _write(
                self.junit, junit_xml(_with_copies(run, self.junit, _project()), self.junit_style)
            )
        if self.html:
            from gtest_explorer.reporting.page.render import html_page

            _write(
                self.html,
                html_page(_with_copies(run, self.html, os.path.dirname(self.html)), self.reruns),
            )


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


def _with_copies(run: StoredRun, report: str, start: str) -> StoredRun:
    """Copy the artifacts to a folder beside a report, and give their paths from `start`."""
    if is_stream(Path(report)):
        return run
    folder, copies = Path(f'{report}.artifacts').absolute(), {}
    shutil.rmtree(folder, ignore_errors=True)
    for number, kept in enumerate(dict.fromkeys(r.artifacts for r in run.results if r.artifacts)):
        for name, path in kept:
            with suppress(OSError, ValueError):  # It has been pruned, or is on a server's machine.
                copy = write_below(folder / str(number + 1), name, Path(path).read_bytes())
                copies[path] = os.path.relpath(copy, start or '.')
    results = (
        replace(r, artifacts=tuple((n, copies.get(p, p)) for n, p in r.artifacts))
        if r.artifacts
        else r
        for r in run.results
    )
    return replace(run, results=tuple(results)) if copies else run


def _project() -> str:
    """Return the folder from which GitLab or Jenkins looks for an attachment."""
    return os.environ.get('CI_PROJECT_DIR') or os.environ.get('WORKSPACE', '')


def _write(path: str, content: bytes) -> None:
    try:
        with output_file(Path(path)) as file:
            file.write(content)
    except OSError as error:
        raise ExplorerError(f'cannot write {path}: {error.strerror}') from None
