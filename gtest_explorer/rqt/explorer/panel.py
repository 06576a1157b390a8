"""The explorer panel: browse, run and debug tests."""

from collections.abc import Mapping
from typing import Any

from gtest_explorer.kinds import left_out_text
from gtest_explorer.rqt.explorer.commands import Commands
from gtest_explorer.rqt.explorer.state.session import Session
from gtest_explorer.rqt.explorer.state.tree_items import TreeChoices
from gtest_explorer.rqt.explorer.state.tree_model import TreeModel
from gtest_explorer.rqt.explorer.views.case_view import CaseView
from gtest_explorer.rqt.explorer.views.choices import KindsButton
from gtest_explorer.rqt.explorer.views.tree_view import TreeView
from gtest_explorer.rqt.panel import Panel
from gtest_explorer.rqt.qt import DelayedCall, Qt, QtWidgets
from gtest_explorer.rqt.runs.panel import RunsPanel
from gtest_explorer.rqt.widgets.layouts import column, combo_box, fill, row, splitter
from gtest_explorer.rqt.widgets.plain_text import plain_label
from gtest_explorer.rqt.widgets.progress import Progress
from gtest_explorer.rqt.widgets.states import BAD_STATES
from gtest_explorer.text import printable

# The states that each entry of the filter shows, separated by spaces, and its text.
_STATUS_FILTERS = {
    '': 'Any status',
    ' '.join(sorted(BAD_STATES)): 'Went wrong',
    'flaky': 'Flaky',
    'passed flaky': 'Passed',
    'skipped': 'Skipped',
    'not_run cancelled outdated': 'Not run',
}
_GROUP_BY = {
    '': 'Default grouping',
    'executable': 'By executable',
    'namespace': 'By namespace',
    'name': 'By name',
}
_NEST_BY = {'': 'Default nesting', 'folder': 'Folders', 'suite': 'Suites', 'split': 'Split names'}
_SORT_BY = {'': 'In order', 'duration': 'Slowest first', 'status': 'Worst first'}
# Narrower than this many times the font's height, the panes are stacked.
_NARROW = 48
_PROGRESS_MS = 50


class ExplorerPanel(Panel):
    """Lays out the toolbar, filters, tree, details and progress bar, and connects them."""

    def __init__(self, node: Any) -> None:
        super().__init__(node, 'Test Explorer')
        self.runs_panel: RunsPanel | None = None
        self.session = Session(self.connection)
        self.model = TreeModel(self.session)
        self.tree = TreeView(self.model)
        self.details = CaseView(self.session, self.model)
        self.commands = Commands(self, self.session, self.tree, self.server_bar.notice)
        self.progress = Progress()
        self.search = QtWidgets.QLineEdit()
        self.search.setPlaceholderText('Name, glob or FILE:LINE (Ctrl+F)')
        self.search.setClearButtonEnabled(True)
        self.status = combo_box('Show only', _STATUS_FILTERS)
        self.group_by = combo_box('The top levels', _GROUP_BY)
        self.nest_by = combo_box('The levels below those', _NEST_BY)
        self.sort_by = combo_box('The order of the rows', _SORT_BY)
        self.kinds = KindsButton()
        self.toolbar = self.commands.toolbar()
        collapse = QtWidgets.QToolButton()
        collapse.setDefaultAction(self.commands.collapse)
        boxes = self.kinds, self.group_by, self.nest_by, self.sort_by
        for box in boxes:
            box.setMinimumWidth(3 * self.fontMetrics().height())
        # Why the tree is empty, and what it leaves out.
        self.remark, self.left_out = plain_label(), plain_label()
        for label in (self.remark, self.left_out):
            label.setWordWrap(True)
            label.hide()
        finding = row(self.search, self.status, collapse, growing=self.search)
        left = column(
            finding, row(*boxes), self.remark, self.tree, self.left_out, growing=self.tree
        )
        sides = self.sides = splitter(left, self.details, sizes=[4400, 5600])
        parts = self.server_bar, self.toolbar, sides, self.server_bar.notice, self.progress
        fill(self, column(*parts, growing=sides), 4)
        self.saved_widgets = {
            'group_by': self.group_by,
            'nest_by': self.nest_by,
            'sort_by': self.sort_by,
            **{f'kind_{name}': action for name, action in self.kinds.kinds.items()},
            'debugger': self.commands.debugger,
            'rerun_after_build': self.commands.after_build,
            'sides': sides,
            'details': self.details.splitter,
        }
        self._connect_signals()

    def showEvent(self, event: Any) -> None:
        self.tree.setFocus()  # The shortcuts work only while the focus is in the panel.

    def resizeEvent(self, event: Any) -> None:
        is_narrow, styles = (
            self.width() < _NARROW * self.fontMetrics().height(),
            Qt.ToolButtonStyle,
        )
        self.sides.setOrientation(
            Qt.Orientation.Vertical if is_narrow else Qt.Orientation.Horizontal
        )
        self.toolbar.setToolButtonStyle(
            styles.ToolButtonIconOnly if is_narrow else styles.ToolButtonTextBesideIcon
        )

    def restore(self, settings: Mapping[str, str]) -> None:
        super().restore(settings)
        self.resizeEvent(None)  # A splitter's state includes its direction.

    def reveal(self, case_id: str) -> bool:
        self.tree.reveal(case_id)
        return case_id in self.model.tree.by_id

    def show_runs(self, run_id: str = '') -> None:
        """Open Test Runs in a window of its own, on the same server."""
        self.runs_panel = self.runs_panel or RunsPanel(self.node)
        if self.connection.name:
            self.runs_panel.connection.choose(self.connection.name)
        self.runs_panel.show_run_with_id(run_id)
        self.runs_panel.show()
        self.runs_panel.enlarge_window()
        self.runs_panel.raise_()

    def shut_down(self) -> None:
        if self.runs_panel:
            self.runs_panel.shut_down()
            self.runs_panel.close()
        super().shut_down()

    def _connect_signals(self) -> None:
        self.search.textChanged.connect(self._apply_choices)
        for box in (self.status, self.group_by, self.nest_by, self.sort_by):
            box.currentIndexChanged.connect(self._apply_choices)
        self.tree.current_changed.connect(self.details.show_item)
        self.kinds.changed.connect(self.session.choose_kinds)
        self.details.history.run_clicked.connect(self.show_runs)
        self._progress_soon = DelayedCall(self, _PROGRESS_MS, self._show_progress)
        self.session.progressed.connect(self._progress_soon.__call__)
        self.session.first_failure.connect(self.tree.reveal)
        self.details.report.case_clicked.connect(self.tree.reveal)
        self.model.modelReset.connect(self._show_remarks)
        self.connection.changed.connect(self._show_remarks)
        source = self.details.source
        source.run_requested.connect(self.session.run_cases)
        source.debug_requested.connect(self.commands.debug)
        source.edit_requested.connect(self.open_in_editor)
        self.commands.add('Search', 'Ctrl+F', self._focus_search)
        self.commands.add('Next failure', 'F8', self._next_failure)

    def _show_remarks(self) -> None:
        presence, listing = self.connection.presence, self.session.inventory.listing
        remark = ''
        if presence and presence.discovering and not self.model.tree.by_id:
            remark = f'Discovering: {presence.discovering}…'
        elif self.connection.name and not self.session.is_listed:
            remark = 'Waiting for the list of tests…'
        elif listing.cases and self.model.choices.narrows and not self.model.tree.by_id:
            remark = 'No test matches the search and the filter.'
        counts = left_out_text(listing.left_out).partition('. ')[0]
        for label, text in (
            (self.remark, remark),
            (self.left_out, counts and f'{counts.capitalize()}. Choose All kinds to see them.'),
        ):
            label.setText(printable(text))
            label.setVisible(bool(text))

    def _apply_choices(self, *_: object) -> None:
        """Rebuild the tree for the present search, status filter and grouping."""
        states = frozenset(self.status.currentData().split())
        grouping = self.group_by.currentData(), self.nest_by.currentData()
        self.model.choose(
            TreeChoices(*grouping, self.search.text(), states, self.sort_by.currentData())
        )

    def _show_progress(self) -> None:
        if activity := self.session.requests.activity:
            self.progress.show_work(activity)
            return
        if self.session.refusal:
            self.progress.show_refusal(self.session.refusal)
            return
        summary = self.session.shown_summary
        is_active = bool(summary and summary.run_id in self.session.active)
        self.progress.show_run(
            summary, is_active=is_active, is_outdated=self.session.is_summary_outdated
        )

    def _focus_search(self) -> None:
        """Focus the output's search field if the output has focus, or else the tree's."""
        output = self.details.output
        box = output.search if output.text.hasFocus() else self.search
        box.setFocus()
        box.selectAll()

    def _next_failure(self) -> None:
        """Select the next case in the tree that went wrong, wrapping around."""
        latest, current = self.session.latest, self.tree.current
        ids = [
            c.id
            for c in self.model.tree.root.node.cases()
            if latest.verdict(c).state in BAD_STATES
        ]
        here = current.node.case.id if current and current.node.case else ''
        if ids:
            self.tree.reveal(ids[(ids.index(here) + 1) % len(ids)] if here in ids else ids[0])
