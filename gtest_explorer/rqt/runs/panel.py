"""The runs panel: stored runs, their timelines, and the slowest and flakiest cases."""

from collections import Counter
from functools import partial
from typing import Any

from gtest_explorer.errors import UsageError
from gtest_explorer.history.pruning import KEPT_RUNS
from gtest_explorer.ids import target_of
from gtest_explorer.invocations import PROGRAM, options_in
from gtest_explorer.options import Selection
from gtest_explorer.plain_data import replace
from gtest_explorer.reporting.stored import started_at
from gtest_explorer.results import CaseResult, HistoryOverview, Invocation, StoredRun, Summary
from gtest_explorer.ros.client import Client
from gtest_explorer.ros.updates import StatusUpdate, Update
from gtest_explorer.rqt.panel import OPEN_PANELS, Panel
from gtest_explorer.rqt.qt import DelayedCall, QtWidgets
from gtest_explorer.rqt.runs.tables import Column, Table, VerdictStrip
from gtest_explorer.rqt.runs.timeline import Timeline
from gtest_explorer.rqt.widgets.layouts import column, fill, row, splitter
from gtest_explorer.rqt.widgets.output_view import OutputView
from gtest_explorer.rqt.widgets.plain_text import plain_label
from gtest_explorer.rqt.widgets.report_view import ReportView
from gtest_explorer.rqt.widgets.states import (
    STATES,
    run_state,
    run_text,
    seconds,
    state_of,
    state_words,
)
from gtest_explorer.text import printable

_MOST_CASES = 100
_PAGE_SIZE = 2000
_RELOAD_MS = 200


def _what_was_run(run: Summary) -> str:
    command = run.invocation.command
    return command.removeprefix(f'{PROGRAM} run').strip() or ('everything' if command else '')


_RUN_COLUMNS = (
    Column('Started', started_at, 11),
    Column('Results', run_text, 14),
    Column('What was run', _what_was_run),
    Column('Time', lambda run: seconds(run.duration), 4),
    Column('Run', lambda run: run.run_id, 7),
)
_RESULT_COLUMNS = (
    Column('Case', lambda r: r.id + (f' (round {r.round})' if r.round > 1 else '')),
    Column('Result', lambda result: state_words(state_of(result)), 5),
    Column('Time', lambda result: 'replayed' if result.cached else seconds(result.duration), 4),
)
_CASE_COLUMNS = (
    Column('Case', lambda case: case.id),
    Column('Time', lambda case: seconds(case.duration), 4),
    Column('Recent verdicts, newest last', lambda case: case.recent, 18),
)


class RunsPanel(Panel):
    """Tabs for the stored runs, with a timeline and results, and the slow and flaky cases."""

    def __init__(self, node: Any) -> None:
        super().__init__(node, 'Test Runs')
        self._run: StoredRun | None = None
        self._wanted_run = ''
        self.runs = Table('Runs', _RUN_COLUMNS, run_state)
        self.results = Table('Results', _RESULT_COLUMNS, state_of)
        self.timeline = Timeline()
        self.waits = plain_label()
        self.report = ReportView('Result')
        self.output = OutputView()
        lanes = QtWidgets.QScrollArea()
        lanes.setWidgetResizable(True)
        lanes.setWidget(self.timeline)
        details = splitter(self.report, self.output, sizes=[300, 200], vertical=True)
        results = splitter(self.results, details, sizes=[5000, 5000])
        self.rerun, self.reveal_case, export = map(
            QtWidgets.QPushButton, ('Run again', 'Reveal the case', 'Export as HTML…')
        )
        self.rerun.clicked.connect(self._rerun)
        self.reveal_case.clicked.connect(self._reveal)
        self.results.activated.connect(self._reveal)
        export.clicked.connect(lambda: self._run and self.export(self._run.summary.run_id))
        buttons = row(
            self.rerun, self.reveal_case, export, gap := QtWidgets.QWidget(), growing=gap
        )
        parts = (
            column(self.runs, buttons, growing=self.runs),
            column(lanes, self.waits, growing=lanes),
            results,
        )
        rows = splitter(*parts, sizes=[3300, 2200, 4500], vertical=True)
        self.tabs = QtWidgets.QTabWidget()
        self.tabs.addTab(rows, 'Runs')
        self.slowest, self.flakiest = self._case_table('Slowest'), self._case_table('Flakiest')
        fill(
            self, column(self.server_bar, self.tabs, self.server_bar.notice, growing=self.tabs), 4
        )
        self.saved_widgets = {'rows': rows, 'results': results}
        self._load_soon = DelayedCall(self, _RELOAD_MS, self._load)
        self.connection.switched.connect(lambda: self._show_overview(HistoryOverview()))
        self.connection.connected.connect(self._load)
        self.connection.run_appeared.connect(lambda _: self._load_soon())
        self.connection.update_received.connect(self._on_update)
        self.runs.picked.connect(self._load_run)
        self.results.picked.connect(self._load_result)
        self.report.place_clicked.connect(self.open_in_editor)

    def show_run_with_id(self, run_id: str) -> None:
        self._wanted_run = run_id
        self.tabs.setCurrentIndex(0)
        self._load()

    def _case_table(self, name: str) -> Table:
        """Add a tab with a table of case histories, and return the table."""
        table = Table(name, _CASE_COLUMNS, lambda case: str(case.status.value))
        table.setItemDelegateForColumn(len(_CASE_COLUMNS) - 1, VerdictStrip(table))
        story = ReportView('History')
        story.run_clicked.connect(self.show_run_with_id)
        table.picked.connect(
            lambda case: self.connection.ask(
                lambda c: c.wait(c.get_story(case.id)), story.show_story
            )
        )
        self.tabs.addTab(splitter(table, story, sizes=[6000, 4000], vertical=True), name)
        return table

    def _on_update(self, update: Update) -> None:
        if isinstance(update, StatusUpdate) and update.summary.has_ended:
            self._load_soon()

    def _load(self) -> None:
        """Fetch the list of runs, and the slowest and flakiest cases."""
        counts = {'runs': KEPT_RUNS, 'slowest': _MOST_CASES, 'flakiest': _MOST_CASES}

        def fetch(client: Client) -> HistoryOverview:
            overview = client.wait(client.get_history(**counts))  # type: ignore[arg-type]
            commands = client.wait(client.get_commands()) if client.presence else {}
            runs = (
                replace(each, invocation=Invocation(commands.get(each.run_id, '')))
                for each in overview.runs
            )
            return replace(overview, runs=tuple(runs))

        self.connection.ask(fetch, self._show_overview)

    def _show_overview(self, overview: HistoryOverview) -> None:
        # If the newest run was selected, move on to the new newest. An older one stays selected.
        kept = self.runs.current.run_id if self.runs.currentIndex().row() > 0 else ''
        ids = [run.run_id for run in overview.runs]
        if self._wanted_run in ids:
            kept, self._wanted_run = self._wanted_run, ''
        self.runs.show_rows(overview.runs, ids.index(kept) if kept in ids else 0)
        self.slowest.show_rows(overview.slowest)
        self.flakiest.show_rows(overview.flakiest)
        if not ids:
            self._show_run('', None)

    def _load_run(self, summary: Summary) -> None:
        """Fetch a run's results and jobs, unless they are shown and up to date."""
        if not (self._run and self._run.summary == replace(summary, invocation=Invocation())):
            run_id = summary.run_id
            self.connection.ask(partial(_fetch_run, run_id), partial(self._show_run, run_id))

    def _show_run(self, run_id: str, run: StoredRun | None) -> None:
        """Show a fetched run, unless the user has selected another since."""
        if self.runs.current and self.runs.current.run_id != run_id:
            return
        self._run = run
        self.report.reset()
        self.report.add_problems(run.problems if run else ())
        self.output.replace('')
        jobs, results = (run.jobs, run.results) if run else ((), ())
        self.timeline.show_jobs(
            jobs, *(run.summary.slots, run.summary.duration) if run else (0, 0)
        )
        waits = Counter(job.waited_for for job in jobs if job.waited_for).most_common(5)
        listed = ', '.join(f'{reason} ({count})' for reason, count in waits)
        self.waits.setText(printable(f'Processes waited for {listed}') if waits else '')
        self.results.show_rows(results, 0 if results and results[0].is_bad else None)

    def _rerun(self) -> None:
        """Run those of the shown run's cases that still exist, with its options."""
        ids = {result.id for result in self._run.results} if self._run else set()
        run_id = self._run.summary.run_id if self._run else ''

        def start(client: Client) -> None:
            options = options_in(client.wait(client.get_commands()).get(run_id, ''))
            selection = Selection(all_kinds=True)
            cases = client.wait(client.discover(selection)).cases
            # A placeholder stands for the cases that its target has reported.
            unlisted = {*map(target_of, ids)}
            known = [
                c.id
                for c in cases
                if c.id in ids or (c.is_placeholder and c.target_id in unlisted)
            ]
            if not known:
                raise UsageError('None of the cases of this run exists any more.')
            client.wait(client.run(replace(selection, ids=tuple(known)), options))

        self.connection.ask(start, lambda _: None)

    def _reveal(self) -> None:
        result = self.results.current or next(iter(self.results.content.rows), None)
        same = (each for each in OPEN_PANELS if each.connection.name == self.connection.name)
        if panel := next((each for each in same if result and each.reveal(result.id)), None):
            panel.window().raise_()
            panel.activateWindow()
        else:
            self.server_bar.notice.show_message('No open Test Explorer shows that case.')

    def _load_result(self, result: CaseResult) -> None:
        """Show a result at once, and fetch its output."""

        def show(stored: CaseResult | None) -> None:
            if self.results.current is result:
                self.output.replace(stored.other_output if stored else '')

        assert self._run
        run_id = self._run.summary.run_id
        self.report.show_result(result)
        self.report.add_problems(self._run.problems)
        self.connection.ask(lambda c: c.wait(c.get_output(run_id, result.id, result.round)), show)


def _fetch_run(run_id: str, client: Client) -> StoredRun | None:
    """Fetch a run with its jobs and all its results, sorted worst first.

    Results come in pages, since converting one huge reply would hold up every thread.
    """
    run = page = client.wait(client.get_run(run_id, 0, _PAGE_SIZE, with_jobs=True))
    results: list[CaseResult] = []
    while page:
        results += page.results
        is_last = len(page.results) < _PAGE_SIZE
        page = None if is_last else client.wait(client.get_run(run_id, len(results), _PAGE_SIZE))
    results.sort(key=lambda result: STATES.index(state_of(result)))
    return replace(run, results=tuple(results)) if run else None
