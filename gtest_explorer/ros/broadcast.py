"""Publishes one run's events on the node's topics."""

import itertools
import math
import time
from collections.abc import Iterator
from concurrent.futures import Future
from typing import Any

import gtest_explorer.msg as msg
from gtest_explorer.events import (
    CaseEnded,
    CaseFinished,
    CaseStarted,
    Event,
    JobFinished,
    Output,
    RunFinished,
    Tally,
)
from gtest_explorer.history.texts import results_text
from gtest_explorer.plain_data import dataclass, replace
from gtest_explorer.results import CaseResult, RunState, Summary
from gtest_explorer.ros import to_messages
from gtest_explorer.ros.to_messages import wire
from gtest_explorer.service.explorer import LocalRun

MAX_RESULTS = 1000
_MAX_OUTPUT_TEXT = 32 * 1024
# Output beyond this many messages in one batch is dropped, leaving a gap in the sequence numbers.
_MAX_OUTPUTS = 400
_STATUS_SECONDS = 0.1
_HEARTBEAT_SECONDS = 1.0
_HURRIED_SECONDS = 1.0


@dataclass(frozen=True)
class Publishers:
    """The node's publishers for the topics that report on runs."""

    results: Any
    verdicts: Any
    output: Any
    status: Any
    cases: Any


class Broadcast:
    """Publishes one run's results, output and status.

    `status` is the latest RunStatus message. ActiveRuns completes `ended` with the final summary.
    """

    def __init__(self, run: LocalRun, publishers: Publishers) -> None:
        self.run = run
        self.ended: Future[Summary] = Future()
        self.status = to_messages.status(replace(run.summary, state=RunState.QUEUED))
        self._publishers = publishers
        self._tally = Tally(run.summary)
        self.state = RunState.QUEUED
        self._running: dict[str, None] = {}
        self._offset = 0
        self._sequence = 0
        self._published_at = 0.0
        self._has_changed = True
        self._quiet_from = math.inf

    def hurry(self) -> None:
        """Soon publish only the status, as the server must end. The history has the rest."""
        self._quiet_from = time.monotonic() + _HURRIED_SECONDS

    def publish_all(self) -> Summary:
        """Publish until the run ends, and return its summary.

        The caller publishes the final status.
        """
        self._publish_queued()
        for batch in self.run.events():
            self._tally.add(batch)
            self._publish_ended(batch)
            self._publish_output([event for event in batch if type(event) is Output])
            self._publish_results([e.result for e in batch if type(e) is CaseFinished])
            if batch and type(batch[-1]) is RunFinished:
                return batch[-1].summary
            self._update_status(batch)
        raise AssertionError('every run ends with RunFinished')

    def _update_status(self, batch: list[Event]) -> None:
        """Track the running cases, and publish the status if a change or a heartbeat is due."""
        for event in batch:
            if type(event) is CaseStarted:
                self._running[event.id] = None
            elif type(event) is CaseEnded:
                self._running.pop(event.id, None)
            if type(event) in (CaseStarted, JobFinished, Output):
                self.state = RunState.RUNNING
        self._has_changed |= bool(batch)
        pause = _STATUS_SECONDS if self._has_changed else _HEARTBEAT_SECONDS
        if time.monotonic() - self._published_at >= pause:
            summary = replace(self._tally.summary, state=self.state)
            self.status = to_messages.status(summary, self._running)
            self._publishers.status.publish(self.status)
            self._published_at, self._has_changed = time.monotonic(), False

    def _publish_queued(self) -> None:
        listing = self.run.listing
        groups = listing.cases_by_target().items()
        queued = (
            id_
            for target, cases in groups
            for id_ in (
                [target] if target in listing.complete_targets else [case.id for case in cases]
            )
        )
        self._publishers.cases.publish(
            msg.CaseStates(run_id=self.run.summary.run_id, queued=to_messages.wires(queued))
        )

    def _publish_ended(self, batch: list[Event]) -> None:
        final = {event.result.id for event in batch if type(event) is CaseFinished}
        ended = [
            CaseResult(e.id, e.status, e.duration, failures=e.failures)
            for e in batch
            if type(e) is CaseEnded and e.status and e.id not in final
        ]
        run_id, publishers = self.run.summary.run_id, self._publishers
        for start in self._pages(len(ended)):
            page = ended[start : start + MAX_RESULTS]
            rows = results_text(page)
            publishers.verdicts.publish(msg.Verdicts(run_id=run_id, rows=rows, provisional=True))
            ids = to_messages.wires(each.id for each in page)
            codes = [to_messages.STATUS_CODES[each.status] for each in page]
            publishers.cases.publish(msg.CaseStates(run_id=run_id, ended=ids, statuses=codes))

    def _pages(self, count: int) -> Iterator[int]:
        return itertools.takewhile(
            lambda _: time.monotonic() < self._quiet_from, range(0, count, MAX_RESULTS)
        )

    def _publish_results(self, results: list[CaseResult]) -> None:
        for start in self._pages(len(results)):
            page, publishers = results[start : start + MAX_RESULTS], self._publishers
            place = {'run_id': self.run.summary.run_id, 'offset': self._offset}
            publishers.verdicts.publish(msg.Verdicts(**place, rows=results_text(page)))
            if publishers.results.get_subscription_count():
                messages = list(map(to_messages.result, page))
                publishers.results.publish(msg.Results(**place, results=messages))
            self._offset += len(page)

    def _publish_output(self, outputs: list[Output]) -> None:
        """Publish a batch's output, joined by case and cut into messages of bounded size."""
        limit = self._sequence + _MAX_OUTPUTS
        for (target, id_), chunks in itertools.groupby(outputs, lambda o: (o.target_id, o.id)):
            text = ''.join(chunk.text for chunk in chunks)
            for start in range(0, len(text), _MAX_OUTPUT_TEXT):
                if self._sequence < limit:
                    message = msg.Output(
                        run_id=self.run.summary.run_id,
                        target=wire(target),
                        id=wire(id_),
                        sequence=self._sequence,
                        text=wire(text[start : start + _MAX_OUTPUT_TEXT]),
                    )
                    self._publishers.output.publish(message)
                self._sequence += 1
        if self._sequence > limit:
            # Send an empty message, since clients see a gap only when a later number arrives.
            self._publishers.output.publish(
                msg.Output(run_id=self.run.summary.run_id, sequence=self._sequence)
            )
            self._sequence += 1
