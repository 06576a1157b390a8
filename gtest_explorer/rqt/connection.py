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
from gtest_explorer.ros.news import News, StatusNews
from gtest_explorer.ros.spinning import spinning_node
from gtest_explorer.rqt.mailbox import Mailbox
from gtest_explorer.rqt.qt import QtCore, Signal

_Result = TypeVar('_Result')
_PAUSE_SECONDS = 0.3
_ANSWER_SECONDS = 1.0
_MISSES_UNTIL_LOST = 3
_RECENT_RUNS = 5
_NUMBERS = itertools.count(1)


class Link(Enum):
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
    news = Signal(object)
    # A Summary, once for each run that is active or new: also one of a command line beside it.
    run_appeared = Signal(object)

    def __init__(self, node: Any, parent: QtCore.QObject) -> None:
        super().__init__(parent)
        self.mailbox = Mailbox(self)
        self.client: Client | None = None
        self.link = Link.NO_SERVER
        self.servers: list[str] = []
        # On Humble, destroying a subscription of RQt's node can kill the thread that spins it.
        self._resources = ExitStack()
        own_name = f'{node.get_name()}_tests_{next(_NUMBERS)}'
        self._node = self._resources.enter_context(spinning_node(own_name, node.context))
        self._is_firm = False
        self._misses = 0
        self._seen_runs: set[str] = set()
        self._closing = threading.Event()
        threading.Thread(target=self._monitor, name='connection', daemon=True).start()

    @property
    def name(self) -> str:
        return self.client.name if self.client else ''

    def choose(self, name: str, *, firm: bool = True) -> None:
        """Unless the choice is firm, it gives way to another server if this one is not there."""
        self._is_firm = firm
        if name == self.name:
            return
        try:
            client = Client(self._node, name)
        except UsageError as error:
            self.mailbox.failed.emit(str(error))
            return
        self._drop_client()
        self.client, self.link, self._misses = client, Link.CONNECTING, 0
        client.listen(lambda news: self.mailbox.post(partial(self._hear, client, news)))
        self.switched.emit()
        self.changed.emit()

    def ask(self, question: Callable[[Client], _Result], done: Callable[[_Result], None]) -> None:
        """`question` may wait, on its own thread. An answer from an earlier server is dropped."""
        if client := self.client:
            self.mailbox.work(partial(question, client), done, lambda: self.client is client)

    def close(self) -> None:
        self._closing.set()
        self.mailbox.close()
        self._drop_client()
        self._resources.close()

    def _drop_client(self) -> None:
        client, self.client = self.client, None
        if client:
            client.close()

    def _monitor(self) -> None:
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
                self.mailbox.post(partial(self._checked, client, servers, runs))
            self._closing.wait(_PAUSE_SECONDS)

    def _recent_runs(self, client: Client) -> tuple[Summary, ...] | None:
        """None when the server does not answer."""
        if not client.wait_for_answer(_ANSWER_SECONDS):
            return None
        is_known = self.link is Link.CONNECTED
        answer = client.get_history(runs=_RECENT_RUNS if is_known else KEPT_RUNS)
        if futures.wait([answer], _ANSWER_SECONDS).done:
            return answer.result().runs
        return () if is_known else None

    def _checked(
        self, client: Client | None, servers: list[str], runs: tuple[Summary, ...] | None
    ) -> None:
        if client is not self.client:
            return
        before = self.servers, self.link
        self.servers = servers
        self._misses = self._misses + 1 if runs is None else 0
        if runs is not None:
            self._answered(runs)
        elif client and self._misses >= _MISSES_UNTIL_LOST:
            self.link = Link.LOST
        if servers and self.link in (Link.NO_SERVER, Link.LOST) and not self._is_firm:
            self.choose(
                next((name for name in servers if name != self.name), self.name), firm=False
            )
        if before != (self.servers, self.link):
            self.changed.emit()

    def _answered(self, runs: tuple[Summary, ...]) -> None:
        # The history calls a command line's run unfinished until it has ended.
        known = [run for run in reversed(runs) if run.state is not RunState.UNFINISHED]
        if self.link is not Link.CONNECTED:
            self.link, self._is_firm = Link.CONNECTED, True
            self._seen_runs = {run.run_id for run in known if run.has_ended}
            self.connected.emit()
        for run in known:
            self._notice(run)

    def _hear(self, client: Client, news: News) -> None:
        if client is not self.client:
            return
        if isinstance(news, StatusNews):
            if self.link is not Link.CONNECTED:
                return  # The topic repeats old statuses to a newcomer.
            self._notice(news.summary)
        self.news.emit(news)

    def _notice(self, run: Summary) -> None:
        if run.run_id not in self._seen_runs:
            self._seen_runs.add(run.run_id)
            self.run_appeared.emit(run)
