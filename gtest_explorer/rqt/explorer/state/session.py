"""The explorer panel's state: the server's catalog and runs, as they change."""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from functools import partial

from gtest_explorer.events import DROPPED_OUTPUT, CaseFinished, Event, ProblemFound, RunFinished
from gtest_explorer.ids import target_of
from gtest_explorer.model import Case, Listing, Problem, Severity
from gtest_explorer.options import RunOptions, Selection
from gtest_explorer.results import CaseResult, StoredRun, Summary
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
    """The server's Listing, with indexes that are too slow to build on the GUI thread."""

    listing: Listing = field(default_factory=Listing)
    # By source file, then by line.
    cases_by_line: dict[str, dict[int, list[Case]]] = field(default_factory=dict)
    # The number of cases, by target id.
    target_sizes: Counter[str] = field(default_factory=Counter)
    # The ids of the placeholder cases, by target id.
    placeholders: dict[str, list[str]] = field(default_factory=dict)

    @classmethod
    def of(cls, listing: Listing) -> 'Inventory':
        """Build the indexes for `listing`."""
        inventory = cls(listing, target_sizes=Counter(case.target_id for case in listing.cases))
        for case in listing.cases:
            lines = inventory.cases_by_line.setdefault(case.file, {})
            lines.setdefault(case.line, []).append(case)
            if case.is_placeholder:
                inventory.placeholders.setdefault(case.target_id, []).append(case.id)
        return inventory

    def without_rows(self, results: list[CaseResult]) -> Iterator[tuple[CaseResult, list[str]]]:
        """Yield each result that has replaced a placeholder, with its target's placeholders."""
        for result in results if self.placeholders else ():
            ids = self.placeholders.get(target_of(result.id))
            if ids and result.id not in ids:
                yield result, ids

    def ids_of(self, cases: Collection[Case]) -> tuple[str, ...]:
        """Return ids that select `cases`.

        If all of a target's cases are among them, the target's id stands for them, so that
        cases added since the last discovery run too.
        """
        counts = Counter(case.target_id for case in cases)
        complete = {id_ for id_, count in counts.items() if count == self.target_sizes[id_]}
        return (*complete, *(case.id for case in cases if case.target_id not in complete))


class Session(QtCore.QObject):  # type: ignore[misc]
    """Mirrors the chosen server's tests and runs, and sends it the panel's requests.

    Requests return at once. What comes of them arrives through the signals, on the GUI thread.
    """

    # `inventory` has been replaced.
    listed = Signal()
    # The ids of the cases whose state changed; None if any case or problem may have changed.
    states_changed = Signal(object)
    # `summary` or `active` has changed.
    progressed = Signal()
    # The id of a case or target, its text, and whether that replaces what it printed before.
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
        """The server's latest announcement of its catalog, which also names its machine."""
        return self.connection.client.catalog if self.connection.client else None

    @property
    def problems(self) -> list[Problem]:
        """The problems from discovery and then from runs, without duplicates."""
        from_runs = (each for _, problems in self.latest.problems.values() for each in problems)
        return list(dict.fromkeys([*self.inventory.listing.problems, *from_runs]))

    def run(self, selection: Selection = _EVERYTHING, options: RunOptions = _DEFAULTS) -> None:
        """Ask the server to start a run. It is followed like any other once it appears."""
        self.connection.ask(lambda c: c.wait(c.run(selection, options)), lambda _: None)

    def run_cases(
        self,
        cases: Collection[Case],
        *,
        target_ids: Collection[str] = (),
        until_fail: bool = False,
    ) -> None:
        """Run `cases` and the targets in `target_ids`. Do nothing if both are empty."""
        if cases or target_ids:
            # A user who selects only disabled cases wants them to run.
            disabled = all(case.disabled for case in cases)
            options = RunOptions(until_fail=until_fail, run_disabled=disabled)
            self.run(Selection(ids=(*self.inventory.ids_of(cases), *target_ids)), options)

    def stop(self) -> None:
        """Cancel all of the server's active runs."""
        self.connection.ask(lambda client: client.wait(client.cancel()), lambda _: None)

    def want_namespaces(self) -> None:
        """Fetch the cases' C++ namespaces, now and in every later discovery."""
        if not self._wants_namespaces:
            self._wants_namespaces = True
            self.discover()

    def discover(self, *, refresh: bool = False) -> None:
        """Fetch the tests, then emit `listed`. `refresh` makes the server list them again."""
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
        """Forget all that came from the previous server."""
        self.inventory, self.latest = Inventory(), LatestResults()
        # The ids of the cases that each active run is running, by the run's id.
        self.active: dict[str, tuple[str, ...]] = {}
        self.summary: Summary | None = None
        self._next_output: dict[str, int] = {}
        self._revision = 0
        self.listed.emit()
        self.progressed.emit()

    def _load_from_server(self) -> None:
        """Fetch the tests, their stored verdicts and the last run, after connecting."""

        def fetch(client: Client) -> tuple[dict[str, Verdict], StoredRun | None]:
            cases = client.wait(client.get_history(latest=True)).latest
            return stored_verdicts(cases), client.wait(client.get_run(limit=1))

        before = dict(self.latest.verdicts)

        def done(answer: tuple[dict[str, Verdict], StoredRun | None]) -> None:
            verdicts, last_run = answer
            # Verdicts that arrived during the fetch are newer than the stored ones.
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
        """Apply a status, output or catalog update. Results come through `_follow_run`."""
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
        """Mark a run as active, and read its events on a thread until it ends."""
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
        """Record a batch's results and problems, unless the server has been switched since."""
        if latest is not self.latest:
            return
        subjects_before = set(latest.problems)
        results = [event.result for event in batch if type(event) is CaseFinished]
        problems = [event.problem for event in batch if type(event) is ProblemFound]
        # The tree has no row for such a case, so its placeholder shows it, and a problem names it.
        for result, placeholders in list(self.inventory.without_rows(results)):
            results += [replace(result, id=each) for each in placeholders]
            if result.is_bad:
                message = f'{result.id}: {result.message}'
                problems.append(Problem(Severity.ERROR, target_of(result.id), message))
        latest.record(run_id, results)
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
        """Make this the run in the progress bar, unless a newer, active one is there."""
        shown = self.summary
        if not shown or shown.run_id not in self.active or summary.started >= shown.started:
            self.summary = summary
        self.progressed.emit()

    def _update_running(self) -> None:
        """Recompute which cases are running, over all active runs."""
        before = self.latest.running
        self.latest.running = {id_ for running in self.active.values() for id_ in running}
        if changed := before ^ self.latest.running:
            self.states_changed.emit(changed)
