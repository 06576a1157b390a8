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
from gtest_explorer.ros.remote_run import RemoteRun
from gtest_explorer.ros.updates import CatalogUpdate, OutputUpdate, StatusUpdate, TopicUpdate
from gtest_explorer.rqt.explorer.state.latest_results import (
    LatestResults,
    Verdict,
    stored_verdicts,
)
from gtest_explorer.rqt.link.connection import Connection, LinkState
from gtest_explorer.rqt.qt import QtCore, Signal

_EVERYTHING = Selection()
_DEFAULTS = RunOptions()


@dataclass(frozen=True)
class Inventory:
    """A listing, with the lookups that are too slow to make on the GUI thread."""

    listing: Listing = field(default_factory=Listing)
    cases_by_line: dict[str, dict[int, list[Case]]] = field(default_factory=dict)
    target_sizes: Counter[str] = field(default_factory=Counter)

    @classmethod
    def of(cls, listing: Listing) -> 'Inventory':
        inventory = cls(listing, target_sizes=Counter(case.target_id for case in listing.cases))
        for case in listing.cases:
            inventory.cases_by_line.setdefault(case.file, {}).setdefault(case.line, []).append(
                case
            )
        return inventory

    def ids_of(self, cases: Collection[Case]) -> tuple[str, ...]:
        """A complete target goes by its own id, and so takes in cases that the listing lacks."""
        counts = Counter(case.target_id for case in cases)
        complete = {id_ for id_, count in counts.items() if count == self.target_sizes[id_]}
        return (*complete, *(case.id for case in cases if case.target_id not in complete))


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
        self._discoveries = 0
        self._reset()
        connection.switched.connect(self._reset)
        connection.connected.connect(self._load_from_server)
        connection.changed.connect(self._end_runs_if_lost)
        connection.update_received.connect(self._on_update)
        connection.run_appeared.connect(self._follow_run)

    @property
    def catalog(self) -> CatalogUpdate | None:
        return self.connection.client.catalog if self.connection.client else None

    @property
    def problems(self) -> list[Problem]:
        from_runs = (each for _, problems in self.latest.problems.values() for each in problems)
        return list(dict.fromkeys([*self.inventory.listing.problems, *from_runs]))

    def run(self, selection: Selection = _EVERYTHING, options: RunOptions = _DEFAULTS) -> None:
        self.connection.ask(lambda c: c.wait(c.run(selection, options)), lambda _: None)

    def run_cases(
        self,
        cases: Collection[Case],
        *,
        target_ids: Collection[str] = (),
        until_fail: bool = False,
    ) -> None:
        if cases or target_ids:
            # Whoever picks only disabled cases means them.
            disabled = all(case.disabled for case in cases)
            options = RunOptions(until_fail=until_fail, run_disabled=disabled)
            self.run(Selection(ids=(*self.inventory.ids_of(cases), *target_ids)), options)

    def stop(self) -> None:
        self.connection.ask(lambda client: client.wait(client.cancel()), lambda _: None)

    def want_namespaces(self) -> None:
        if not self._wants_namespaces:
            self._wants_namespaces = True
            self.discover()

    def discover(self, *, refresh: bool = False) -> None:
        if self.connection.state is not LinkState.CONNECTED:
            return
        self._discoveries += 1
        number, namespaces = self._discoveries, self._wants_namespaces

        def fetch(client: Client) -> Inventory:
            return Inventory.of(
                client.wait(client.discover(refresh=refresh, namespaces=namespaces))
            )

        def done(inventory: Inventory) -> None:
            if number == self._discoveries:
                self.inventory = inventory
                self.listed.emit()

        self.connection.ask(fetch, done)

    def _reset(self) -> None:
        self.inventory, self.latest = Inventory(), LatestResults()
        # The active runs, each with the cases that it is running.
        self.active: dict[str, tuple[str, ...]] = {}
        self.summary: Summary | None = None
        self._next_output: dict[str, int] = {}
        self._revision = 0
        self.listed.emit()
        self.progressed.emit()

    def _load_from_server(self) -> None:
        def fetch(client: Client) -> tuple[dict[str, Verdict], StoredRun | None]:
            cases = client.wait(client.get_history(latest=True)).latest
            return stored_verdicts(cases), client.wait(client.get_run(limit=1))

        before = dict(self.latest.verdicts)

        def done(answer: tuple[dict[str, Verdict], StoredRun | None]) -> None:
            verdicts, last_run = answer
            newer = {i: v for i, v in self.latest.verdicts.items() if before.get(i) is not v}
            self.latest.verdicts = verdicts | newer
            if last_run and not self.active:
                self._show_summary(last_run.summary)
                for problem in last_run.problems:
                    self.latest.add_problem(last_run.summary.run_id, problem)
            self.states_changed.emit(None)

        self._revision = self.catalog.revision if self.catalog else 0
        self.discover()
        self.connection.ask(fetch, done)

    def _end_runs_if_lost(self) -> None:
        if self.connection.state is LinkState.LOST:
            for run_id in list(self.active):
                self._end_run(run_id)

    def _on_update(self, update: TopicUpdate) -> None:
        if isinstance(update, StatusUpdate) and update.run_id in self.active:
            self.active[update.run_id] = update.running
            self._update_running()
            if not update.summary.has_ended:
                self._show_summary(update.summary)
        elif isinstance(update, OutputUpdate):
            has_gap = update.sequence > self._next_output.get(update.run_id, update.sequence)
            self._next_output[update.run_id] = update.sequence + 1
            subject = update.output.id or update.output.target_id
            text = DROPPED_OUTPUT * has_gap + update.output.text
            self.printed.emit(subject, text, self.latest.add_output(update.run_id, subject, text))
        elif isinstance(update, CatalogUpdate) and update.revision != self._revision:
            was_known, self._revision = bool(self._revision), update.revision
            if was_known:
                self.discover()
                self.rebuilt.emit(update.changed_targets)

    def _follow_run(self, summary: Summary) -> None:
        run_id, latest, post = summary.run_id, self.latest, self.connection.mailbox.post

        def fetch(client: Client) -> None:
            try:
                for batch in RemoteRun(client, with_output=False).attach(summary).events():
                    if batch:
                        post(partial(self._apply_events, latest, run_id, batch))
            finally:
                post(partial(self._end_run, run_id))

        self.active[run_id] = ()
        self._show_summary(summary)
        self.connection.ask(fetch, lambda _: None)

    def _apply_events(self, latest: LatestResults, run_id: str, batch: list[Event]) -> None:
        if latest is not self.latest:
            return
        subjects_before = set(latest.problems)
        results = [event.result for event in batch if type(event) is CaseFinished]
        latest.record(run_id, results)
        problems = [event.problem for event in batch if type(event) is ProblemFound]
        for problem in problems:
            latest.add_problem(run_id, problem)
        if problems or subjects_before != latest.problems.keys():
            self.states_changed.emit(None)
        elif results:
            self.states_changed.emit([result.id for result in results])
        if type(batch[-1]) is RunFinished:
            self._show_summary(batch[-1].summary)

    def _end_run(self, run_id: str) -> None:
        self.active.pop(run_id, None)
        self._next_output.pop(run_id, None)
        self._update_running()
        self.progressed.emit()

    def _show_summary(self, summary: Summary) -> None:
        """The progress bar stays with the newest run for as long as that is active."""
        shown = self.summary
        if not shown or shown.run_id not in self.active or summary.started >= shown.started:
            self.summary = summary
        self.progressed.emit()

    def _update_running(self) -> None:
        before = self.latest.running
        self.latest.running = {id_ for running in self.active.values() for id_ in running}
        if changed := before ^ self.latest.running:
            self.states_changed.emit(changed)
