"""A server's active runs."""

import threading
from collections.abc import Callable

from gtest_explorer.errors import ExplorerError
from gtest_explorer.reporting.style import PLAIN, one_line
from gtest_explorer.ros import to_messages
from gtest_explorer.ros.broadcast import Broadcast, Publishers
from gtest_explorer.service.explorer import LocalRun
from gtest_explorer.text import plural

MAX_ACTIVE_RUNS = 32
_LONGEST_LOGGED = 200


class Busy(ExplorerError):
    """The server cannot take a run now: it has too many, or is shutting down."""


class ActiveRuns:
    """The runs that are queued or running, each published by a thread of its own."""

    def __init__(self, publishers: Publishers, log: Callable[[str], None]) -> None:
        self._log = log
        self._publishers = publishers
        self._starting = threading.Lock()
        self._runs: dict[str, Broadcast] = {}
        self._closing = False

    def start(self, start: Callable[[], LocalRun]) -> Broadcast:
        """Call `start` to begin a run, and publish it. Raise Busy if it cannot be taken."""
        with self._starting:
            if self._closing:
                raise Busy('the server is shutting down')
            if len(self._runs) >= MAX_ACTIVE_RUNS:
                raise Busy(
                    f'the limit of {MAX_ACTIVE_RUNS} queued runs is reached; wait, or cancel some'
                )
            broadcast = Broadcast(start(), self._publishers)
            self._runs[broadcast.run.summary.run_id] = broadcast
        threading.Thread(target=self._publish, args=(broadcast,), daemon=True).start()
        return broadcast

    def snapshot(self) -> dict[str, Broadcast]:
        """Return the active runs by id, as a copy that other threads do not change."""
        return self._runs.copy()

    def cancel(self, run_id: str) -> list[Broadcast]:
        """Cancel the run with that id, or all if it is empty, and return those cancelled."""
        chosen = [each for id_, each in self.snapshot().items() if run_id in ('', id_)]
        for each in chosen:
            each.run.cancel()
        return chosen

    def close(self) -> None:
        """Cancel every run, and wait for its final status to be published."""
        with self._starting:
            self._closing = True
        for each in self.snapshot().values():
            each.hurry()
        for each in self.cancel(''):
            each.ended.exception()

    def _publish(self, broadcast: Broadcast) -> None:
        """Publish a run up to its final status, then remove it and complete its `ended`."""
        start = broadcast.run.summary
        run_id, command = start.run_id, one_line(start.invocation.command[:_LONGEST_LOGGED])
        self._log(f'run {run_id} started with {plural(start.total, "case")}: {command}')
        try:
            summary = broadcast.publish_all()
            broadcast.status = to_messages.status(summary)
            self._publishers.status.publish(broadcast.status)
        except Exception as error:
            broadcast.run.cancel()
            del self._runs[run_id]
            broadcast.ended.set_exception(error)
            raise
        ending = f'{summary.state.value} in {summary.duration:.1f} s'
        self._log(f'run {run_id} {ending}: {PLAIN.counts(summary)}')
        del self._runs[run_id]
        broadcast.ended.set_result(summary)
