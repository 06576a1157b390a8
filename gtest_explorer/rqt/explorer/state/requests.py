"""What this panel has asked its server to do, and so may stop."""

import threading
from collections.abc import Callable, Collection
from concurrent.futures import Future
from functools import partial
from typing import Any

from gtest_explorer.options import RunOptions, Selection
from gtest_explorer.plain_data import replace
from gtest_explorer.results import Summary
from gtest_explorer.ros.client import Client
from gtest_explorer.ros.remote_work import follow_work
from gtest_explorer.rqt.link.connection import Connection
from gtest_explorer.rqt.qt import QtCore, Signal
from gtest_explorer.selection.selector import EmptySelection

_EVERYTHING = Selection()
_DEFAULTS = RunOptions()


class Requests(QtCore.QObject):  # type: ignore[misc]
    # `activity`, `run_ids` or `is_waiting` has changed.
    changed = Signal()
    # A run could not start, as after a failed build. It carries the problems.
    refused = Signal(object)
    diagnosed = Signal(object)
    # A build has been asked for, and then a run of the cases or targets with these ids, or of all.
    building = Signal(object)

    def __init__(self, connection: Connection) -> None:
        super().__init__(connection)
        self._connection = connection
        # The kinds of tests to show and run; none for the server's own.
        self.kinds: tuple[str, ...] = ()
        # Adds the options that the user has set for every run.
        self.adjusted: Callable[[RunOptions], RunOptions] = lambda options: options
        # The runs that we have started.
        self.run_ids: set[str] = set()
        # What a build or a diagnosis of ours is doing.
        self.activity = ''
        # For each request without an answer, what stops it.
        self._stops: list[threading.Event] = []

    @property
    def is_waiting(self) -> bool:
        return bool(self._stops)

    def run(self, selection: Selection = _EVERYTHING, options: RunOptions = _DEFAULTS) -> None:
        """Ask the server to start a run. It is followed like any other once it appears."""
        selection, options = replace(selection, kinds=self.kinds), self.adjusted(options)
        if options.build and not selection.affected:
            self.building.emit(frozenset(selection.ids))
        self._ask(lambda c, id_: c.run(selection, options, work_id=id_), self._on_started)

    def diagnose(self, case_id: str) -> None:
        self._ask(
            lambda c, id_: c.diagnose(case_id, kinds=self.kinds, work_id=id_),
            lambda found, _: self.diagnosed.emit(found),
        )

    def stop(self, run_ids: Collection[str]) -> None:
        """Stop those runs, and all that we are waiting for."""
        for each in self._stops:
            each.set()
        for id_ in run_ids:
            self._connection.ask(partial(_cancel, id_), lambda _: None)

    def announce(self, word: str, text: str) -> None:
        self._connection.mailbox.post(partial(self._show_activity, f'{word} {text}'.strip()))

    def show(self, line: str) -> None:
        self.announce('', line)

    def _ask(
        self, request: 'Callable[[Client, str], Future[Any]]', done: Callable[[Any, bool], None]
    ) -> None:
        post, stop = self._connection.mailbox.post, threading.Event()

        def follow(client: Client) -> Any:
            try:
                return follow_work(client, partial(request, client), self, stop.is_set)
            except EmptySelection as empty:
                post(partial(self.refused.emit, empty.listing.problems))
                raise
            finally:
                post(partial(self._on_answered, stop))

        if self._connection.client:
            self._stops.append(stop)
            self._connection.ask(follow, lambda answer: done(answer, stop.is_set()))
            self.changed.emit()

    def _on_started(self, summary: Summary, is_stopped: bool) -> None:
        self.run_ids.add(summary.run_id)
        if is_stopped:
            self.stop([summary.run_id])
        self.changed.emit()

    def _on_answered(self, stop: threading.Event) -> None:
        self._stops.remove(stop)
        self._show_activity('')

    def _show_activity(self, text: str) -> None:
        self.activity = text
        self.changed.emit()


def _cancel(run_id: str, client: Client) -> bool:
    return client.wait(client.cancel(run_id))
