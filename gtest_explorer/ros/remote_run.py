"""Follows a run on a server, and turns its news back into the engine's events."""

import queue
import time
from collections.abc import Iterator
from dataclasses import replace

from gtest_explorer.events import (
    DROPPED_OUTPUT,
    CaseEnded,
    CaseFinished,
    CaseStarted,
    Event,
    Output,
    ProblemFound,
    RunCancelling,
    RunFinished,
    RunStarted,
    TotalChanged,
)
from gtest_explorer.options import RunOptions, Selection
from gtest_explorer.results import CaseResult, RunState, Status, Summary
from gtest_explorer.ros.client import Client, ServerLost
from gtest_explorer.ros.news import CatalogNews, News, OutputNews, ResultsNews, StatusNews

_PAGE = 2000
_NO_RESULTS = 2**63
# The server publishes a status every second; after this much silence, we ask.
_SILENCE_SECONDS = 1.5
# Topics arrive in no common order, so a pause lets a case's output get ahead of its result.
_SETTLE_SECONDS = 0.005
_TICK = 0.1


class RemoteRun:
    """Every result comes exactly once and in order, whatever the topics lost."""

    def __init__(self, client: Client, *, with_output: bool = True) -> None:
        """Listens from now on. With `with_output`, bad results come with their stored output."""
        self._client = client
        self._with_output = with_output
        self._inbox: queue.SimpleQueue[News] = queue.SimpleQueue()
        self.stop_listening = client.listen(self._inbox.put)
        self._summary = Summary('', RunState.QUEUED, 0.0, 0, 0, 0)
        self._results = self._problems = self._sequence = 0
        self._running: set[str] = set()
        self._started: set[str] = set()
        self._cancels_wanted = self._cancels_sent = 0

    def start(self, selection: Selection, options: RunOptions) -> 'RemoteRun':
        try:
            return self.attach(self._client.wait(self._client.run(selection, options)))
        except BaseException:
            self.stop_listening()
            raise

    def attach(self, summary: Summary) -> 'RemoteRun':
        """Follow a run that has been started, by anyone. Its earlier results come first."""
        self._summary = summary
        return self

    def cancel(self) -> None:
        self._cancels_wanted += 1

    def events(self) -> Iterator[list[Event]]:
        """Raises ServerLost if the server ends first."""
        first = replace(
            self._summary,
            state=RunState.RUNNING,
            counts={},
            flaky=0,
            leaked=0,
            errors=0,
            warnings=0,
        )
        try:
            yield [RunStarted(first), *self._new_problems()]
            heard = time.monotonic()
            while not self._summary.has_ended:
                if self._cancels_sent < self._cancels_wanted:
                    self._cancels_sent += 1
                    self._client.cancel(self._summary.run_id)
                if news := self._gather():
                    yield from self._digest(news)
                elif time.monotonic() - heard > _SILENCE_SECONDS:
                    yield from self._catch_up(_NO_RESULTS)
                else:
                    yield []
                    continue
                heard = time.monotonic()
            yield from self._digest(self._gather(_SETTLE_SECONDS))
            yield from self._catch_up(self._summary.done)
            if self._summary.state is RunState.UNFINISHED or self._results < self._summary.done:
                raise ServerLost(f'the server {self._client.name} has lost the run')
            yield [*self._new_problems(), RunFinished(self._summary)]
        finally:
            self.stop_listening()

    def _gather(self, patience: float = _TICK) -> list[News]:
        gathered: list[News] = []
        deadline = time.monotonic() + _TICK
        try:
            while time.monotonic() < deadline:
                news = self._inbox.get(timeout=_SETTLE_SECONDS if gathered else patience)
                if not isinstance(news, CatalogNews) and news.run_id == self._summary.run_id:
                    gathered.append(news)
        except queue.Empty:
            pass
        return gathered

    def _digest(self, gathered: list[News]) -> Iterator[list[Event]]:
        yield [
            event
            for news in gathered
            if isinstance(news, OutputNews)
            for event in self._output(news)
        ]
        for news in gathered:
            if isinstance(news, ResultsNews):
                yield from self._catch_up(news.offset)
                if news.offset <= self._results:
                    yield self._finished(news.results[self._results - news.offset :])
            elif isinstance(news, StatusNews) and not self._summary.has_ended:
                yield self._status(news.summary) + self._progress(set(news.running))

    def _catch_up(self, count: int) -> Iterator[list[Event]]:
        """Fetch results until we have `count` of them, or all that there are."""
        while self._results < count:
            run_id, limit = self._summary.run_id, min(_PAGE, count - self._results)
            stored = self._client.wait(self._client.get_run(run_id, self._results, limit))
            if not stored:
                raise ServerLost(f'the server {self._client.name} has lost the run')
            yield self._finished(stored.results) + self._status(stored.summary)
            if len(stored.results) < limit:
                return

    def _status(self, summary: Summary) -> list[Event]:
        before = self._summary
        if before.has_ended:
            return []
        self._summary = summary
        events: list[Event] = list(map(RunCancelling, summary.notes[len(before.notes) :]))
        events += [TotalChanged(summary.total)] if summary.total != before.total else []
        return events + self._new_problems()

    def _new_problems(self) -> list[Event]:
        if self._summary.errors + self._summary.warnings <= self._problems:
            return []
        stored = self._client.wait(self._client.get_run(self._summary.run_id, _NO_RESULTS))
        new = stored.problems[self._problems :] if stored else ()
        self._problems += len(new)
        return list(map(ProblemFound, new))

    def _progress(self, running: set[str]) -> list[Event]:
        ended: list[Event] = [CaseEnded(id_, None) for id_ in self._running - running]
        begun = sorted(running - self._started)
        self._running = (self._running & running) | set(begun)
        return ended + [event for id_ in begun for event in self._start(id_)]

    def _start(self, case_id: str) -> list[Event]:
        if not case_id or case_id in self._started:
            return []
        self._started.add(case_id)
        return [CaseStarted(case_id)]

    def _output(self, news: OutputNews) -> list[Event]:
        events: list[Event] = []
        if news.sequence > self._sequence:
            events.append(Output(news.output.target_id, '', DROPPED_OUTPUT))
        self._sequence = news.sequence + 1
        return [*events, *self._start(news.output.id), news.output] if news.output.text else events

    def _finished(self, results: tuple[CaseResult, ...]) -> list[Event]:
        events: list[Event] = []
        for result in results:
            # Status messages only sample the running cases, and miss the quick ones.
            if result.status in (Status.PASSED, Status.FAILED, Status.CRASHED, Status.TIMED_OUT):
                events += self._start(result.id)
            self._started.discard(result.id)
            run_id = self._summary.run_id
            events.append(
                CaseFinished(
                    completed(self._client, run_id, result) if self._with_output else result
                )
            )
        self._results += len(results)
        return events


def completed(client: Client, run_id: str, result: CaseResult) -> CaseResult:
    """Add the stored output to a result that is worth a look."""
    if not (result.is_bad or result.flaky):
        return result
    return client.wait(client.get_output(run_id, result.id, result.round)) or result
