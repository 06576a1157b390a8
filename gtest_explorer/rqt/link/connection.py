"""A panel's connection to one server on the ROS graph."""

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
from gtest_explorer.ros.updates import PresenceUpdate, StatusUpdate, Update
from gtest_explorer.rqt.link.mailbox import Mailbox
from gtest_explorer.rqt.qt import QtCore, Signal

_Result = TypeVar('_Result')
_POLL_SECONDS = 0.3
_ANSWER_SECONDS = 1.0
_MISSES_UNTIL_LOST = 3
_RECENT_RUNS = 5
_NUMBERS = itertools.count(1)


class LinkState(Enum):
    """The state of a connection. Each value is the text that the server bar shows."""

    NO_SERVER = 'No server'
    CONNECTING = 'Connecting'
    CONNECTED = 'Connected'
    LOST = 'Not answering; trying again'
    AMBIGUOUS = 'Several servers have this name'


class Connection(QtCore.QObject):  # type: ignore[misc]
    """Finds servers, connects to one, polls it, and reconnects when it comes back.

    Every signal is emitted on the GUI thread.
    """

    # `servers`, `state` or `presence` has changed.
    changed = Signal()
    # Another server was chosen, so what is known about the previous one no longer applies.
    switched = Signal()
    # The server has answered, for the first time or after being lost.
    connected = Signal()
    # An Update from the server.
    update_received = Signal(object)
    # The Summary of each active or new run, once. That includes a run made without the server,
    # by a command line that shares its history.
    run_appeared = Signal(object)

    def __init__(self, node: Any, parent: QtCore.QObject) -> None:
        super().__init__(parent)
        self.mailbox = Mailbox(self)
        self.client: Client | None = None
        self.state = LinkState.NO_SERVER
        self.servers: list[str] = []
        self.presence: PresenceUpdate | None = None
        # Use our own node: on Humble, destroying a subscription of RQt's can kill its spin thread.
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
        """The chosen server's node name, or '' if none is chosen."""
        return self.client.name if self.client else ''

    def choose(self, name: str, *, pinned: bool = True) -> None:
        """Switch to the server `name`.

        A pinned server is waited for. Any other is replaced by the next one on the graph if it
        does not answer, and becomes pinned once it does.
        """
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
        client.listen_to_all(
            lambda update: self.mailbox.post(partial(self._on_update, client, update))
        )
        self.switched.emit()
        self.changed.emit()

    def leave(self) -> None:
        """Drop the chosen server, and wait for the user to choose another."""
        self._drop_client()
        self.state, self._is_pinned = LinkState.NO_SERVER, True
        self.switched.emit()
        self.changed.emit()

    def ask(self, call: Callable[[Client], _Result], done: Callable[[_Result], None]) -> None:
        """Run `call` with the client on a new thread, and pass its result to `done`.

        `call` may block. `done` runs on the GUI thread, unless the server has been switched.
        """
        if client := self.client:
            self.mailbox.run_in_background(
                partial(call, client), done, lambda: self.client is client
            )

    def close(self) -> None:
        """Stop polling, and destroy the client and the node."""
        self._closing.set()
        self.mailbox.close()
        self._drop_client()
        self._resources.close()

    def _drop_client(self) -> None:
        client, self.client, self.presence = self.client, None, None
        if client:
            client.close()

    def _poll_until_closed(self) -> None:
        """Poll the graph and the server, on a thread, and post what is found to `_on_poll`."""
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
        """Return the server's newest runs, or None if it does not answer.

        Until connected, fetch every stored run, so that no old one is later taken for new.
        """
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
        """Update the state from one poll, and try another server if that is allowed."""
        if client is not self.client:
            return
        before = self.servers, self.state
        self.servers = servers
        self._misses = self._misses + 1 if runs is None else 0
        if client and (ambiguity := client.ambiguity):
            if self.state is not LinkState.AMBIGUOUS:
                self.mailbox.failed.emit(ambiguity)
            self.state = LinkState.AMBIGUOUS
        elif runs is not None:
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
        """Mark the server as connected, and announce the runs that are active or new."""
        # A run made without the server is stored as unfinished until it ends, so wait for that.
        known = [run for run in reversed(runs) if run.state is not RunState.UNFINISHED]
        if self.state is not LinkState.CONNECTED:
            self.state, self._is_pinned = LinkState.CONNECTED, True
            self._seen_runs = {run.run_id for run in known if run.has_ended}
            self.connected.emit()
        for run in known:
            self._announce_if_new(run)

    def _on_update(self, client: Client, update: Update) -> None:
        """Pass on a topic update, unless it comes from a server that is no longer chosen."""
        if client is not self.client:
            return
        if isinstance(update, StatusUpdate):
            if self.state is not LinkState.CONNECTED:
                return  # The topic replays old statuses to a new subscriber.
            self._announce_if_new(update.summary)
        elif isinstance(update, PresenceUpdate) and update != self.presence:
            self.presence = update
            self.changed.emit()
        self.update_received.emit(update)

    def _announce_if_new(self, run: Summary) -> None:
        if run.run_id not in self._seen_runs:
            self._seen_runs.add(run.run_id)
            self.run_appeared.emit(run)
