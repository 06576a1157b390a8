"""A panel's link to one server on the graph, which it finds, checks and regains by itself."""

import itertools
import threading
from collections.abc import Callable
from concurrent import futures
from contextlib import ExitStack
from enum import Enum
from functools import partial
from typing import Any, TypeVar

from gtest_explorer.errors import UsageError
from gtest_explorer.history.pruning import KEPT_RUNS
from gtest_explorer.results import RunState, Summary
from gtest_explorer.ros.client import Client, find_servers
from gtest_explorer.ros.spinning import spinning_node
from gtest_explorer.ros.updates import StatusUpdate, TopicUpdate
from gtest_explorer.rqt.link.mailbox import Mailbox
from gtest_explorer.rqt.qt import QtCore, Signal

_Result = TypeVar('_Result')
_POLL_SECONDS = 0.3
_ANSWER_SECONDS = 1.0
_MISSES_UNTIL_LOST = 3
_RECENT_RUNS = 5
_NUMBERS = itertools.count(1)


class LinkState(Enum):
    NO_SERVER = 'No server'
    CONNECTING = 'Connecting'
    CONNECTED = 'Connected'
    LOST = 'Not answering; trying again'


class Connection(QtCore.QObject):  # type: ignore[misc]
    """Every signal is emitted on the GUI thread."""

    # The servers on the graph, or the link.
    changed = Signal()
    # What is known about the previous server no longer applies.
    switched = Signal()
    connected = Signal()
    update_received = Signal(object)
    # A Summary, once for each run that is active or new: also one of a command line beside it.
    run_appeared = Signal(object)

    def __init__(self, node: Any, parent: QtCore.QObject) -> None:
        super().__init__(parent)
        self.mailbox = Mailbox(self)
        self.client: Client | None = None
        self.state = LinkState.NO_SERVER
        self.servers: list[str] = []
        # On Humble, destroying a subscription of RQt's node can kill the thread that spins it.
        self._resources = ExitStack()
        own_name = f'{node.get_name()}_tests_{next(_NUMBERS)}'
        self._node = self._resources.enter_context(spinning_node(own_name, node.context))
        self._is_pinned = False
        self._misses = 0
        self._seen_runs: set[str] = set()
        self._closing = threading.Event()
        threading.Thread(target=self._poll_until_closed, name='connection', daemon=True).start()

    @property
    def name(self) -> str:
        return self.client.name if self.client else ''

    def choose(self, name: str, *, pinned: bool = True) -> None:
        """Unless the choice is pinned, it gives way to another server if this one is not there."""
        self._is_pinned = pinned
        if name == self.name:
            return
        try:
            client = Client(self._node, name)
        except UsageError as error:
            self.mailbox.failed.emit(str(error))
            return
        self._drop_client()
        self.client, self.state, self._misses = client, LinkState.CONNECTING, 0
        client.listen(lambda update: self.mailbox.post(partial(self._on_update, client, update)))
        self.switched.emit()
        self.changed.emit()

    def ask(self, call: Callable[[Client], _Result], done: Callable[[_Result], None]) -> None:
        """`call` may wait, on its own thread. An answer from an earlier server is dropped."""
        if client := self.client:
            self.mailbox.run_in_background(
                partial(call, client), done, lambda: self.client is client
            )

    def close(self) -> None:
        self._closing.set()
        self.mailbox.close()
        self._drop_client()
        self._resources.close()

    def _drop_client(self) -> None:
        client, self.client = self.client, None
        if client:
            client.close()

    def _poll_until_closed(self) -> None:
        while not self._closing.is_set():
            client = self.client
            try:
                servers = find_servers(self._node)
                runs = self._recent_runs(client) if client else None
            except Exception:
                # rclpy raises when the GUI thread has just destroyed what we are using.
                if self.client is client and not self._closing.is_set():
                    raise
            else:
                self.mailbox.post(partial(self._on_poll, client, servers, runs))
            self._closing.wait(_POLL_SECONDS)

    def _recent_runs(self, client: Client) -> tuple[Summary, ...] | None:
        """None when the server does not answer."""
        if not client.wait_for_answer(_ANSWER_SECONDS):
            return None
        is_connected = self.state is LinkState.CONNECTED
        answer = client.get_history(runs=_RECENT_RUNS if is_connected else KEPT_RUNS)
        if futures.wait([answer], _ANSWER_SECONDS).done:
            return answer.result().runs
        return () if is_connected else None

    def _on_poll(
        self, client: Client | None, servers: list[str], runs: tuple[Summary, ...] | None
    ) -> None:
        if client is not self.client:
            return
        before = self.servers, self.state
        self.servers = servers
        self._misses = self._misses + 1 if runs is None else 0
        if runs is not None:
            self._on_answer(runs)
        elif client and self._misses >= _MISSES_UNTIL_LOST:
            self.state = LinkState.LOST
        if servers and self.state in (LinkState.NO_SERVER, LinkState.LOST) and not self._is_pinned:
            self.choose(
                next((name for name in servers if name != self.name), self.name), pinned=False
            )
        if before != (self.servers, self.state):
            self.changed.emit()

    def _on_answer(self, runs: tuple[Summary, ...]) -> None:
        # The history calls a command line's run unfinished until it has ended.
        known = [run for run in reversed(runs) if run.state is not RunState.UNFINISHED]
        if self.state is not LinkState.CONNECTED:
            self.state, self._is_pinned = LinkState.CONNECTED, True
            self._seen_runs = {run.run_id for run in known if run.has_ended}
            self.connected.emit()
        for run in known:
            self._announce_if_new(run)

    def _on_update(self, client: Client, update: TopicUpdate) -> None:
        if client is not self.client:
            return
        if isinstance(update, StatusUpdate):
            if self.state is not LinkState.CONNECTED:
                return  # The topic repeats old statuses to a newcomer.
            self._announce_if_new(update.summary)
        self.update_received.emit(update)

    def _announce_if_new(self, run: Summary) -> None:
        if run.run_id not in self._seen_runs:
            self._seen_runs.add(run.run_id)
            self.run_appeared.emit(run)
