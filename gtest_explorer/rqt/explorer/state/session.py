"""The explorer panel's state: the server's catalog and runs, as they change."""

import time
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from functools import partial
from typing import Any

from gtest_explorer.errors import ExplorerError
from gtest_explorer.events import DROPPED_OUTPUT, CaseFinished, Event, ProblemFound, RunFinished
from gtest_explorer.ids import target_of
from gtest_explorer.model import Case, Problem, Severity
from gtest_explorer.options import RunOptions, Selection
from gtest_explorer.plain_data import replace
from gtest_explorer.results import BAD_STATUSES, Status, StoredRun, Summary
from gtest_explorer.ros.client import Client
from gtest_explorer.ros.remote_run import RemoteRun
from gtest_explorer.ros.updates import (
    CasesUpdate,
    CatalogUpdate,
    OutputUpdate,
    StatusUpdate,
    Update,
)
from gtest_explorer.rqt.explorer.state.inventory import Inventory
from gtest_explorer.rqt.explorer.state.latest_results import (
    LatestResults,
    Verdict,
    stored_verdicts,
)
from gtest_explorer.rqt.explorer.state.requests import Requests
from gtest_explorer.rqt.link.connection import Connection, LinkState
from gtest_explorer.rqt.qt import DelayedCall, QtCore, Signal

_STALE_MS = 2000
# The server spends no more than this share of its time on looking for stale targets.
_STALE_SHARE = 0.05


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
    # The id of the first case that has gone wrong in a run of ours.
    first_failure = Signal(str)

    def __init__(self, connection: Connection) -> None:
        super().__init__(connection)
        self.connection = connection
        self.requests = Requests(connection)
        self.requests.changed.connect(self.progressed)
        self.requests.changed.connect(self._announce_failures)
        self.requests.refused.connect(self._show_refusal)
        self.requests.building.connect(self._outdate)
        self._stale_soon = DelayedCall(self, _STALE_MS, self._fetch_stale)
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

    @property
    def own_active_runs(self) -> set[str]:
        return self.requests.run_ids & self.active.keys()

    @property
    def shown_summary(self) -> Summary | None:
        """The latest run's summary, with the cases that have ended while their processes go on."""
        if not (summary := self.summary) or summary.has_ended:
            return summary
        ended = Counter(
            each.state for each in self.latest.provisional.get(summary.run_id, {}).values()
        )
        counts = Counter(summary.counts) + Counter(
            {Status(state): n for state, n in ended.items()}
        )
        # A status may count results that have yet to arrive on their own topic.
        return replace(summary, counts=counts) if counts.total() <= summary.total else summary

    @property
    def is_summary_outdated(self) -> bool:
        """Whether some verdict of the run in the progress bar is."""
        run_id, latest = self.summary.run_id if self.summary else '', self.latest
        if run_id in self.active or not (latest.stale or latest.outdated_runs):
            return False
        verdicts = map(latest.settled, self.inventory.listing.cases)
        return any(each.is_outdated and each.run_id == run_id for each in verdicts)

    def run_cases(
        self,
        cases: Collection[Case],
        *,
        target_ids: Collection[str] = (),
        **options: Any,
    ) -> None:
        """Run `cases` and the targets in `target_ids`. Do nothing if both are empty."""
        if cases or target_ids:
            # A user who selects only disabled cases wants them to run.
            disabled = all(case.disabled for case in cases)
            selection = Selection(ids=(*self.inventory.ids_of(cases), *target_ids))
            self.requests.run(
                selection, RunOptions(run_disabled=disabled and bool(cases), **options)
            )

    def choose_kinds(self, kinds: tuple[str, ...]) -> None:
        self.requests.kinds = kinds
        self.discover()

    def want_namespaces(self) -> None:
        """Fetch the cases' C++ namespaces, now and in every later discovery."""
        if not self._wants_namespaces:
            self._wants_namespaces = True
            self.discover()

    def discover(self, *, refresh: bool = False, then: Callable[[], None] = lambda: None) -> None:
        """Fetch the tests, then emit `listed`. `refresh` makes the server list them again."""
        if self.connection.state is not LinkState.CONNECTED:
            return
        self._discoveries += 1
        number, namespaces = self._discoveries, self._wants_namespaces

        def fetch(client: Client) -> Inventory:
            return Inventory.of(
                client.wait(
                    client.discover(
                        Selection(kinds=self.requests.kinds),
                        refresh=refresh,
                        namespaces=namespaces,
                    )
                )
            )

        def done(inventory: Inventory) -> None:
            if number == self._discoveries:
                self.inventory = inventory
                self.is_listed = True
                self.listed.emit()
                self._fetch_stale()
            then()

        self.connection.ask(fetch, done)

    def _fetch_stale(self) -> None:
        """Ask which targets are stale, now and again from time to time."""
        began = time.monotonic()

        def fetch(client: Client) -> Any:
            # The connection reports a lost server, and a run the rest.
            with suppress(ExplorerError):
                kinds = self.requests.kinds
                return client.wait(client.get_stale(kinds)), client.wait(
                    client.get_outdated(kinds)
                )
            return None

        def done(answers: Any) -> None:
            self._stale_soon.start(
                max(_STALE_MS, int((time.monotonic() - began) * 1000 / _STALE_SHARE))
            )
            if answers and self.latest.note_builds(*answers):
                self.states_changed.emit(None)
                self.progressed.emit()

        if self.connection.presence and self.connection.state is LinkState.CONNECTED:
            self.connection.ask(fetch, done)
        else:
            self._stale_soon()

    def _outdate(self, ids: frozenset[str]) -> None:
        known = self.latest.verdicts
        self.latest.outdate([i for i in known if not ids or i in ids or target_of(i) in ids])
        self.states_changed.emit(None)

    def _show_refusal(self, problems: tuple[Problem, ...]) -> None:
        self.refusal = next((each.message for each in problems if each.is_error), '')
        self.progressed.emit()
        self.latest.problems.pop('', None)
        for problem in problems:
            self.latest.add_problem('', problem)
        self.states_changed.emit(None)

    def _reset(self) -> None:
        """Forget all that came from the previous server."""
        self.inventory, self.latest = Inventory(), LatestResults()
        # The ids of the cases that each active run is running, by the run's id.
        self.active: dict[str, tuple[str, ...]] = {}
        self.summary: Summary | None = None
        # Why the last run that we asked for did not start.
        self.refusal = ''
        self._next_output: dict[str, int] = {}
        self._revision = 0
        self.is_listed = False
        # By the run's id: the first case that went wrong, or '' once it has been announced.
        self._first_failures: dict[str, str] = {}
        self._ended_runs: set[str] = set()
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
        # The tree comes first: in a large workspace, the two would slow each other down.
        self.discover(then=partial(self.connection.ask, fetch, done))

    def _end_runs_if_lost(self) -> None:
        if self.connection.state is LinkState.LOST:
            for run_id in list(self.active):
                self._end_run(run_id)

    def _on_update(self, update: Update) -> None:
        """Apply a status, output or catalog update. Results come through `_follow_run`."""
        if isinstance(update, StatusUpdate) and update.run_id in self.active:
            self.active[update.run_id] = update.running
            self._update_running()
            if not update.summary.has_ended:
                self._show_summary(update.summary)
        elif isinstance(update, CasesUpdate):
            self._on_cases(update)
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

    def _on_cases(self, update: CasesUpdate) -> None:
        if update.run_id in self._ended_runs:
            return
        if update.queued:
            self.latest.queued[update.run_id] = frozenset(update.queued)
        self.latest.note_ended(update.run_id, update.ended)
        self.states_changed.emit(None if update.queued else [each.id for each in update.ended])
        self._note_failures(
            update.run_id, (e.id for e in update.ended if e.status in BAD_STATUSES)
        )
        self.progressed.emit()

    def _note_failures(self, run_id: str, ids: Iterator[str]) -> None:
        if run_id not in self._first_failures and (first := next(ids, '')):
            self._first_failures[run_id] = first
            self._announce_failures()

    def _announce_failures(self) -> None:
        """Emit `first_failure`. A case may fail before we learn that its run is ours."""
        for run_id in self.requests.run_ids & self._first_failures.keys():
            if first := self._first_failures[run_id]:
                self._first_failures[run_id] = ''
                self.first_failure.emit(first)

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
        self.latest.problems.pop('', None)  # The problems of the last build.
        self.refusal = ''
        self._fetch_stale()
        self.states_changed.emit(None)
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
        self._note_failures(run_id, (each.id for each in results if each.is_bad))
        if type(batch[-1]) is RunFinished:
            self._show_summary(batch[-1].summary)

    def _end_run(self, run_id: str) -> None:
        self.active.pop(run_id, None)
        self._next_output.pop(run_id, None)
        self._update_running()
        self._ended_runs.add(run_id)
        self.latest.end_run(run_id)
        self.states_changed.emit(None)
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
