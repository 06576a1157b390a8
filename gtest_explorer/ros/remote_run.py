"""Follows a run on a server, and turns its topic updates back into the engine's events."""

import math
import queue
import time
from collections.abc import Iterator
from functools import partial

from gtest_explorer.events import (
    DROPPED_OUTPUT,
    CaseEnded,
    CaseFinished,
    CaseStarted,
    Event,
    Output,
    ProblemFound,
    Progress,
    RunCancelling,
    RunFinished,
    RunStarted,
    TotalChanged,
)
from gtest_explorer.options import RunOptions, Selection
from gtest_explorer.plain_data import replace
from gtest_explorer.results import CaseResult, RunState, Status, Summary
from gtest_explorer.ros.client import Client, ServerLost
from gtest_explorer.ros.remote_work import follow_work
from gtest_explorer.ros.updates import (
    CasesUpdate,
    OutputUpdate,
    ResultsUpdate,
    StatusUpdate,
    Update,
)

_RESULTS_PER_PAGE = 2000
# More results than any run has: as a count it means all of them, and as an offset none.
_PAST_ALL_RESULTS = 2**63
# The server publishes a status every second; after this much silence, we ask.
_SILENCE_SECONDS = 1.5
# Topics arrive in no common order, so a pause lets a case's output get ahead of its result.
_SETTLE_SECONDS = 0.005
_TICK_SECONDS = 0.1
_STARTED = (Status.PASSED, Status.FAILED, Status.CRASHED, Status.TIMED_OUT)


class RemoteRun:
    """A run on a server, with the `events` and `cancel` of a local one.

    Every result comes exactly once and in order: those that the topic lost are fetched from
    the server's history.
    """

    def __init__(self, client: Client, *, with_output: bool = True) -> None:
        """Start listening to the topics. `with_output` adds output to bad and flaky results."""
        self._client = client
        self._with_output = with_output
        self._inbox: queue.SimpleQueue[Update] = queue.SimpleQueue()
        self.stop_listening = client.listen_to_all(self._inbox.put)
        self._summary = Summary('', RunState.QUEUED, 0.0, 0, 0, 0)
        # How many results and problems have been reported, and the next output's number.
        self._received = self._problem_count = self._next_sequence = 0
        self._running: set[str] = set()
        self._started: set[str] = set()
        # A provisional end may arrive after the final result, on its other topic.
        self._finished: set[str] = set()
        self._cancels_wanted = self._cancels_sent = 0

    def start(
        self, selection: Selection, options: RunOptions, progress: Progress | None = None
    ) -> 'RemoteRun':
        """Ask the server to start a run, and follow it. `progress` hears of any build."""
        client = self._client
        try:
            if progress and options.build:
                ask = partial(client.run, selection, options)
                return self.attach(
                    follow_work(
                        client,
                        lambda id_: ask(work_id=id_),
                        progress,
                        lambda: bool(self._cancels_wanted),
                    )
                )
            return self.attach(self._client.wait(self._client.run(selection, options)))
        except BaseException:
            self.stop_listening()
            raise

    def attach(self, summary: Summary) -> 'RemoteRun':
        """Follow a run that has been started, by anyone. Its earlier results come first."""
        self._summary = summary
        return self

    def cancel(self) -> None:
        """Ask to cancel the run. `events` sends the request, so a signal handler may call it."""
        self._cancels_wanted += 1

    def events(self) -> Iterator[list[Event]]:
        """Yield batches of events until the run ends; while nothing happens, empty ones.

        Raise ServerLost if the server ends first.
        """
        first = replace(
            self._summary,
            state=RunState.RUNNING,
            counts={},
            flaky=0,
            leaked=0,
            cached=0,
            quarantined=0,
            errors=0,
            warnings=0,
        )
        try:
            yield [RunStarted(first), *self._problem_events()]
            last_heard = -math.inf  # It may have ended before we began to listen.
            while not self._summary.has_ended:
                if self._cancels_sent < self._cancels_wanted:
                    self._cancels_sent += 1
                    self._client.cancel(self._summary.run_id)
                if updates := self._next_updates():
                    yield from self._events_from(updates)
                elif time.monotonic() - last_heard > _SILENCE_SECONDS:
                    yield from self._catch_up(_PAST_ALL_RESULTS)
                else:
                    yield []
                    continue
                last_heard = time.monotonic()
            yield from self._events_from(self._next_updates(_SETTLE_SECONDS))
            yield from self._catch_up(self._summary.done)
            if self._summary.state is RunState.UNFINISHED or self._received < self._summary.done:
                raise ServerLost(f'the server {self._client.name} has lost the run')
            yield [*self._problem_events(), RunFinished(self._stored_summary())]
        finally:
            self.stop_listening()

    def _stored_summary(self) -> Summary:
        """Return the summary of the ended run, with all that a status message has no field for."""
        stored = self._client.wait(self._client.get_run(self._summary.run_id, _PAST_ALL_RESULTS))
        is_same = stored and stored.summary.state is self._summary.state
        return stored.summary if stored and is_same else self._summary

    def _next_updates(self, timeout: float = _TICK_SECONDS) -> list[Update]:
        """Return this run's next burst of updates, waiting up to `timeout` for the first."""
        updates: list[Update] = []
        deadline = time.monotonic() + _TICK_SECONDS
        try:
            while time.monotonic() < deadline:
                update = self._inbox.get(timeout=_SETTLE_SECONDS if updates else timeout)
                if getattr(update, 'run_id', None) == self._summary.run_id:
                    updates.append(update)
        except queue.Empty:
            pass
        return updates

    def _events_from(self, updates: list[Update]) -> Iterator[list[Event]]:
        """Yield the events for `updates`: output first, so that it precedes its result."""
        yield [
            event
            for update in updates
            if isinstance(update, OutputUpdate)
            for event in self._output_events(update)
        ]
        for update in updates:
            if isinstance(update, CasesUpdate):
                yield [each for each in update.ended if each.id not in self._finished]
            elif isinstance(update, ResultsUpdate):
                yield from self._catch_up(update.offset)
                if update.offset <= self._received:
                    yield self._result_events(update.results[self._received - update.offset :])
            elif isinstance(update, StatusUpdate) and not self._summary.has_ended:
                running = set(update.running)
                yield self._status_events(update.summary) + self._running_events(running)

    def _catch_up(self, count: int) -> Iterator[list[Event]]:
        """Fetch stored results until `count` have been yielded in all, or there are no more."""
        while self._received < count:
            run_id = self._summary.run_id
            limit = min(_RESULTS_PER_PAGE, count - self._received)
            stored = self._client.wait(self._client.get_run(run_id, self._received, limit))
            if not stored:
                raise ServerLost(f'the server {self._client.name} has lost the run')
            yield self._result_events(stored.results) + self._status_events(stored.summary)
            if len(stored.results) < limit:
                return

    def _status_events(self, summary: Summary) -> list[Event]:
        """Take over a newer summary, and return the events for what changed in it."""
        before = self._summary
        if before.has_ended:
            return []
        self._summary = summary
        events: list[Event] = list(map(RunCancelling, summary.notes[len(before.notes) :]))
        events += [TotalChanged(summary.total)] if summary.total != before.total else []
        return events + self._problem_events()

    def _problem_events(self) -> list[Event]:
        """Fetch the problems that the summary counts but that have not been reported yet."""
        if self._summary.errors + self._summary.warnings <= self._problem_count:
            return []
        stored = self._client.wait(self._client.get_run(self._summary.run_id, _PAST_ALL_RESULTS))
        new = stored.problems[self._problem_count :] if stored else ()
        self._problem_count += len(new)
        return list(map(ProblemFound, new))

    def _running_events(self, running: set[str]) -> list[Event]:
        """Return the starts and ends that explain a new set of running cases."""
        ended: list[Event] = [CaseEnded(id_, None) for id_ in self._running - running]
        begun = sorted(running - self._started)
        self._running = (self._running & running) | set(begun)
        return ended + [event for id_ in begun for event in self._start_events(id_)]

    def _start_events(self, case_id: str) -> list[Event]:
        """Return a CaseStarted for the case, unless its start has been reported."""
        if not case_id or case_id in self._started:
            return []
        self._started.add(case_id)
        return [CaseStarted(case_id)]

    def _output_events(self, update: OutputUpdate) -> list[Event]:
        """Return the events for printed text, after a notice if earlier text was dropped."""
        events: list[Event] = []
        if update.sequence > self._next_sequence:
            events.append(Output(update.output.target_id, '', DROPPED_OUTPUT))
        self._next_sequence = update.sequence + 1
        output = update.output
        return [*events, *self._start_events(output.id), output] if output.text else events

    def _result_events(self, results: tuple[CaseResult, ...]) -> list[Event]:
        """Return a CaseFinished for each result, after any start that was not yet reported."""
        events: list[Event] = []
        for result in results:
            # Status messages only sample the running cases, and miss the quick ones.
            if result.status in _STARTED and not result.cached:
                events += self._start_events(result.id)
            self._started.discard(result.id)
            self._finished.add(result.id)
            if self._with_output:
                result = with_stored_output(self._client, self._summary.run_id, result)
            events.append(CaseFinished(result))
        self._received += len(results)
        return events


def with_stored_output(client: Client, run_id: str, result: CaseResult) -> CaseResult:
    """Return a bad or flaky result with its output from the server, and any other as it is."""
    if not (result.is_bad or result.flaky):
        return result
    return client.wait(client.get_output(run_id, result.id, result.round)) or result
