"""The right side of the explorer panel: the current row's details and source."""

import shlex
from functools import partial

from gtest_explorer.diagnoses import Diagnosis
from gtest_explorer.invocations import PROGRAM
from gtest_explorer.model import Case, Problem, Severity
from gtest_explorer.results import CaseResult, Status, gist_of
from gtest_explorer.rqt.explorer.state.latest_results import Verdict
from gtest_explorer.rqt.explorer.state.session import Session
from gtest_explorer.rqt.explorer.state.tree_items import Item
from gtest_explorer.rqt.explorer.state.tree_model import TreeModel
from gtest_explorer.rqt.explorer.views.source_view import SourceView
from gtest_explorer.rqt.qt import QtGui, QtWidgets
from gtest_explorer.rqt.widgets import icons
from gtest_explorer.rqt.widgets.layouts import fill, splitter
from gtest_explorer.rqt.widgets.output_view import OutputView
from gtest_explorer.rqt.widgets.report_view import ReportView
from gtest_explorer.rqt.widgets.states import BAD_STATES
from gtest_explorer.text import printable


class CaseView(QtWidgets.QWidget):  # type: ignore[misc]
    """Tabs for the current row's result, all problems and discovery's notes, above the source."""

    def __init__(self, session: Session, model: TreeModel) -> None:
        super().__init__()
        self._session = session
        self._model = model
        self._item: Item | None = None
        # What the views show now, so that they are redrawn only when it changes.
        self._shown: object = None
        self._problems_shown: object = None
        self._result: CaseResult | None = None
        self.report = ReportView('Result')
        self.output = OutputView()
        self.problems = ReportView('Problems')
        self.problems.setPlaceholderText('No problems')
        self.explanation = ReportView('Discovery')
        self.history = ReportView('History')
        self.history.setPlaceholderText("A case's earlier verdicts show here")
        self.source = SourceView(session)
        self.tabs = QtWidgets.QTabWidget()
        self.tabs.addTab(
            splitter(self.report, self.output, sizes=[7000, 3000], vertical=True), 'Result'
        )
        self.tabs.addTab(self.problems, 'Problems')
        self.tabs.addTab(self.explanation, 'Discovery')
        self.tabs.addTab(self.history, 'History')
        self.tabs.currentChanged.connect(self._fetch_history)
        self.splitter = splitter(self.tabs, self.source, sizes=[550, 450], vertical=True)
        fill(self, self.splitter)
        self.diagnoses: dict[str, Diagnosis] = {}
        for view in (self.report, self.problems):
            view.place_clicked.connect(self._show_place)
        session.requests.diagnosed.connect(self._show_diagnosis)
        session.requests.refused.connect(
            lambda problems: problems and self.tabs.setCurrentIndex(1)
        )
        model.results_changed.connect(self._refresh)
        session.printed.connect(self._on_printed)
        session.listed.connect(self._show_discovery)

    def show_item(self, item: Item | None) -> None:
        """Show a row of the tree, or none. A different row brings the Result tab forward."""
        is_other_row = (item and item.path) != (self._item and self._item.path)
        self._item = item
        if is_other_row and item and self.tabs.currentWidget() is not self.history:
            self.tabs.setCurrentIndex(0)
        self._refresh()

    def _refresh(self) -> None:
        """Update the views if the current row or its result has changed."""
        self._show_problems()
        item, latest = self._item, self._session.latest
        case = item.node.case if item else None
        verdict = latest.verdict(case) if case else None
        shown = item and (
            item.path,
            case,
            verdict or self._model.result_text(item),
            self._model.stale_text(item),
        )
        if shown == self._shown:
            return
        self._shown, self._result = shown, None
        self._fetch_history()
        self.output.replace(latest.output(self._output_subject, verdict.run_id if verdict else ''))
        if not item:
            self.report.reset()
            return
        state, words = self._model.totals(item).state, self._model.result_text(item)
        self.report.show_state(case.id if case else item.node.label, state, words)
        if case and verdict:
            self._add_remarks(item)
            self._show_case(case, verdict, shown)
            return
        if any(self._model.totals(item).counts[each] for each in BAD_STATES):
            states = ((each.id, latest.verdict(each).state) for each in item.node.cases())
            self.report.add_cases([each for each in states if each[1] in BAD_STATES])
        self._add_remarks(item)
        if target := item.node.target:
            self.report.add_problems(p for p in self._session.problems if p.subject == target.id)

    @property
    def failure_place(self) -> tuple[str, int] | None:
        """Where the current case first went wrong, if that is known."""
        failures = self._result.failures if self._result else ()
        return next(((each.file, each.line) for each in failures if each.file), None)

    def _fetch_history(self, *_: object) -> None:
        self.history.reset()
        case, shown = self._item and self._item.node.case, self._shown
        if case and self.tabs.currentWidget() is self.history:
            self._session.connection.ask(
                lambda client: client.wait(client.get_story(case.id)),
                lambda story: self.history.show_story(story) if shown == self._shown else None,
            )

    def _add_remarks(self, item: Item) -> None:
        if found := self.diagnoses.get(item.node.case.id if item.node.case else ''):
            self.report.add_diagnosis(found, shlex.join([PROGRAM, 'run', *found.reproduce]))
        if stale := self._model.stale_text(item):
            self.report.add_problems([Problem(Severity.WARNING, '', stale)])

    def _show_diagnosis(self, found: Diagnosis) -> None:
        self.diagnoses[found.id], self._shown = found, None
        self.report.case_clicked.emit(found.id)
        self._refresh()

    def _show_case(self, case: Case, verdict: Verdict, shown: object) -> None:
        """Show the case's source, and fetch its stored result if it has one."""
        self.source.show_place(case.file, case.line)
        if verdict.failures:
            status, message = Status(verdict.state), gist_of(verdict.failures)
            early = CaseResult(case.id, status, verdict.duration, message, verdict.failures)
            self._show_result(shown, early)
        elif verdict.run_id:
            self._session.connection.ask(
                lambda client: client.wait(client.get_output(verdict.run_id, case.id)),
                partial(self._show_result, shown),
            )

    def _show_result(self, requested_for: object, result: CaseResult | None) -> None:
        """Show a fetched result and its first failure, unless the row has changed since."""
        if not result or requested_for != self._shown:
            return
        self._result = result
        self.report.show_result(result)
        if self._item:
            self._add_remarks(self._item)
        if result.output:
            self.output.replace(result.other_output)
        if place := self.failure_place:
            self._show_place(*place)

    def _show_place(self, file: str, line: int) -> None:
        """Show a line of source, with the result's failures in that file marked."""
        failures = self._result.failures if self._result else ()
        self.source.show_place(
            file,
            line,
            {f.line: printable(gist_of((f,))) for f in reversed(failures) if f.file == file},
        )

    @property
    def _output_subject(self) -> str:
        """The id of the case or target whose output is shown, or ''."""
        node = self._item.node if self._item else None
        owner = node and (node.case or node.target)
        return owner.id if owner else ''

    def _on_printed(self, subject: str, text: str, is_first: bool) -> None:
        if subject and subject == self._output_subject:
            (self.output.replace if is_first else self.output.append)(text)

    def _show_discovery(self) -> None:
        listing = self._session.inventory.listing
        self.explanation.show_notes(listing.notes)
        self.report.setPlaceholderText(listing.advice or 'Select a test')
        self._show_problems()

    def _show_problems(self) -> None:
        problems = self._session.problems
        if problems == self._problems_shown:
            return
        self._problems_shown = problems
        self.problems.reset()
        self.problems.add_problems(problems)
        has_error = any(problem.is_error for problem in problems)
        self.tabs.setTabText(1, f'Problems ({len(problems)})' if problems else 'Problems')
        self.tabs.setTabIcon(1, icons.icon('errored') if has_error else QtGui.QIcon())
