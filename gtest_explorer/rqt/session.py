"""The explorer panel's state: the server's catalog and runs, as they change."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import partial

from gtest_explorer.events import DROPPED_OUTPUT, CaseFinished, Event, ProblemFound, RunFinished
from gtest_explorer.model import Case, Listing, Problem
from gtest_explorer.options import RunOptions, Selection
from gtest_explorer.results import StoredRun, Summary
from gtest_explorer.ros.client import Client
from gtest_explorer.ros.news import CatalogNews, News, OutputNews, StatusNews
from gtest_explorer.ros.remote_run import RemoteRun
from gtest_explorer.rqt.board import Board, Verdict, remembered
from gtest_explorer.rqt.connection import Connection, Link
from gtest_explorer.rqt.qt import QtCore, Signal

_EVERYTHING = Selection()
_DEFAULTS = RunOptions()


@dataclass(frozen=True)
class Inventory:
    """A listing, with the lookups that are too slow to make on the GUI thread."""

    listing: Listing = field(default_factory=Listing)
    by_place: dict[str, dict[int, list[Case]]] = field(default_factory=dict)
    sizes: Counter[str] = field(default_factory=Counter)

    @classmethod
    def of(cls, listing: Listing) -> 'Inventory':
        inventory = cls(listing, sizes=Counter(case.target_id for case in listing.cases))
        for case in listing.cases:
            inventory.by_place.setdefault(case.file, {}).setdefault(case.line, []).append(case)
        return inventory

    def ids_of(self, cases: Collection[Case]) -> tuple[str, ...]:
        """A whole target goes by its own id, and so takes in cases that the listing lacks."""
        counts = Counter(case.target_id for case in cases)
        whole = {id_ for id_, count in counts.items() if count == self.sizes[id_]}
        return (*whole, *(case.id for case in cases if case.target_id not in whole))


class Session(QtCore.QObject):  # type: ignore[misc]
    listed = Signal()
    # The ids of the cases whose state changed; None for any number of them, or for problems.
    states_changed = Signal(object)
    progressed = Signal()
    # A case or target, its text, and whether that replaces what it printed before.
    printed = Signal(str, str, bool)
    # The ids of the targets that a build has changed.
    rebuilt = Signal(object)

    def __init__(self, connection: Connection) -> None:
        super().__init__(connection)
        self.connection = connection
        self._wants_namespaces = False
        self._asked = 0
        self._reset()
        connection.switched.connect(self._reset)
        connection.connected.connect(self._load)
        connection.changed.connect(self._check_link)
        connection.news.connect(self._hear)
        connection.run_appeared.connect(self._follow)

    @property
    def catalog(self) -> CatalogNews | None:
        return self.connection.client.catalog if self.connection.client else None

    @property
    def problems(self) -> list[Problem]:
        of_runs = (each for _, problems in self.board.troubles.values() for each in problems)
        return list(dict.fromkeys([*self.inventory.listing.problems, *of_runs]))

    def run(self, selection: Selection = _EVERYTHING, options: RunOptions = _DEFAULTS) -> None:
        self.connection.ask(lambda c: c.wait(c.run(selection, options)), lambda _: None)

    def run_cases(
        self, cases: Collection[Case], *, also: Collection[str] = (), until_fail: bool = False
    ) -> None:
        if cases or also:
            # Whoever picks only disabled cases means them.
            disabled = all(case.disabled for case in cases)
            options = RunOptions(until_fail=until_fail, run_disabled=disabled)
            self.run(Selection(ids=(*self.inventory.ids_of(cases), *also)), options)

    def stop(self) -> None:
        self.connection.ask(lambda client: client.wait(client.cancel()), lambda _: None)

    def want_namespaces(self) -> None:
        if not self._wants_namespaces:
            self._wants_namespaces = True
            self.discover()

    def discover(self, *, refresh: bool = False) -> None:
        if self.connection.link is not Link.CONNECTED:
            return
        self._asked += 1
        asked, namespaces = self._asked, self._wants_namespaces

        def question(client: Client) -> Inventory:
            return Inventory.of(
                client.wait(client.discover(refresh=refresh, namespaces=namespaces))
            )

        def done(inventory: Inventory) -> None:
            if asked == self._asked:
                self.inventory = inventory
                self.listed.emit()

        self.connection.ask(question, done)

    def _reset(self) -> None:
        self.inventory, self.board = Inventory(), Board()
        # The active runs, each with the cases that it is running.
        self.active: dict[str, tuple[str, ...]] = {}
        self.summary: Summary | None = None
        self._next_output: dict[str, int] = {}
        self._revision = 0
        self.listed.emit()
        self.progressed.emit()

    def _load(self) -> None:
        def question(client: Client) -> tuple[dict[str, Verdict], StoredRun | None]:
            latest = client.wait(client.get_history(latest=True)).latest
            return remembered(latest), client.wait(client.get_run(limit=1))

        before = dict(self.board.verdicts)

        def done(answer: tuple[dict[str, Verdict], StoredRun | None]) -> None:
            verdicts, last_run = answer
            meanwhile = {i: v for i, v in self.board.verdicts.items() if before.get(i) is not v}
            self.board.verdicts = verdicts | meanwhile
            if last_run and not self.active:
                self._show(last_run.summary)
                for problem in last_run.problems:
                    self.board.add_problem(last_run.summary.run_id, problem)
            self.states_changed.emit(None)

        self._revision = self.catalog.revision if self.catalog else 0
        self.discover()
        self.connection.ask(question, done)

    def _check_link(self) -> None:
        if self.connection.link is Link.LOST:
            for run_id in list(self.active):
                self._end(run_id)

    def _hear(self, news: News) -> None:
        if isinstance(news, StatusNews) and news.run_id in self.active:
            self.active[news.run_id] = news.running
            self._update_running()
            if not news.summary.has_ended:
                self._show(news.summary)
        elif isinstance(news, OutputNews):
            has_gap = news.sequence > self._next_output.get(news.run_id, news.sequence)
            self._next_output[news.run_id] = news.sequence + 1
            source = news.output.id or news.output.target_id
            text = DROPPED_OUTPUT * has_gap + news.output.text
            self.printed.emit(source, text, self.board.add_output(news.run_id, source, text))
        elif isinstance(news, CatalogNews) and news.revision != self._revision:
            was_known, self._revision = bool(self._revision), news.revision
            if was_known:
                self.discover()
                self.rebuilt.emit(news.changed_targets)

    def _follow(self, summary: Summary) -> None:
        run_id, board, post = summary.run_id, self.board, self.connection.mailbox.post

        def question(client: Client) -> None:
            try:
                for batch in RemoteRun(client, with_output=False).attach(summary).events():
                    if batch:
                        post(partial(self._take, board, run_id, batch))
            finally:
                post(partial(self._end, run_id))

        self.active[run_id] = ()
        self._show(summary)
        self.connection.ask(question, lambda _: None)

    def _take(self, board: Board, run_id: str, batch: list[Event]) -> None:
        if board is not self.board:
            return
        troubled = set(board.troubles)
        results = [event.result for event in batch if type(event) is CaseFinished]
        board.record(run_id, results)
        problems = [event.problem for event in batch if type(event) is ProblemFound]
        for problem in problems:
            board.add_problem(run_id, problem)
        if problems or troubled != board.troubles.keys():
            self.states_changed.emit(None)
        elif results:
            self.states_changed.emit([result.id for result in results])
        if type(batch[-1]) is RunFinished:
            self._show(batch[-1].summary)

    def _end(self, run_id: str) -> None:
        self.active.pop(run_id, None)
        self._next_output.pop(run_id, None)
        self._update_running()
        self.progressed.emit()

    def _show(self, summary: Summary) -> None:
        """The progress bar stays with the newest run for as long as that is active."""
        shown = self.summary
        if not shown or shown.run_id not in self.active or summary.started >= shown.started:
            self.summary = summary
        self.progressed.emit()

    def _update_running(self) -> None:
        before = self.board.running
        self.board.running = {id_ for running in self.active.values() for id_ in running}
        if changed := before ^ self.board.running:
            self.states_changed.emit(changed)
