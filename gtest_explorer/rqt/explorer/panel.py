"""The explorer panel: browse, run and debug tests."""

from typing import Any

from gtest_explorer.kinds import left_out_text
from gtest_explorer.rqt.explorer.commands import Commands
from gtest_explorer.rqt.explorer.state.session import Session
from gtest_explorer.rqt.explorer.state.tree_items import TreeChoices
from gtest_explorer.rqt.explorer.state.tree_model import TreeModel
from gtest_explorer.rqt.explorer.views.case_view import CaseView
from gtest_explorer.rqt.explorer.views.tree_view import TreeView
from gtest_explorer.rqt.panel import Panel
from gtest_explorer.rqt.qt import Qt, QtWidgets
from gtest_explorer.rqt.widgets.layouts import column, combo_box, fill, row, splitter
from gtest_explorer.rqt.widgets.progress import Progress
from gtest_explorer.rqt.widgets.states import BAD_STATES

# The states that each entry of the filter shows, separated by spaces, and its text.
_STATUS_FILTERS = {
    '': 'Any status',
    ' '.join(sorted(BAD_STATES)): 'Went wrong',
    'flaky': 'Flaky',
    'passed flaky': 'Passed',
    'skipped': 'Skipped',
    'not_run cancelled': 'Not run',
}
_GROUP_BY = {
    '': 'Default grouping',
    'executable': 'By executable',
    'namespace': 'By namespace',
    'name': 'By name',
}
_NEST_BY = {'': 'Default nesting', 'folder': 'Folders', 'suite': 'Suites', 'split': 'Split names'}


class ExplorerPanel(Panel):
    """Lays out the toolbar, filters, tree, details and progress bar, and connects them."""

    def __init__(self, node: Any) -> None:
        super().__init__(node, 'Test Explorer')
        self.session = Session(self.connection)
        self.model = TreeModel(self.session)
        self.tree = TreeView(self.model)
        self.details = CaseView(self.session, self.model)
        self.commands = Commands(self, self.session, self.tree, self.server_bar.notice)
        self.progress = Progress()
        self.search = QtWidgets.QLineEdit()
        self.search.setPlaceholderText('Search tests (Ctrl+F)')
        self.search.setClearButtonEnabled(True)
        self.status = combo_box('Show only', _STATUS_FILTERS)
        self.group_by = combo_box('The top levels', _GROUP_BY)
        self.nest_by = combo_box('The levels below those', _NEST_BY)
        self.toolbar = self.commands.toolbar()
        choices = row(self.status, self.group_by, self.nest_by)
        self.left_out = QtWidgets.QLabel()
        self.left_out.setTextFormat(Qt.TextFormat.PlainText)
        self.left_out.setWordWrap(True)
        self.left_out.hide()
        left = column(self.search, choices, self.tree, self.left_out, growing=self.tree)
        sides = splitter(left, self.details, sizes=[5000, 6000])
        fill(self, column(self.server_bar, self.toolbar, sides, self.progress, growing=sides), 4)
        self.saved_widgets = {
            'group_by': self.group_by,
            'nest_by': self.nest_by,
            'debugger': self.commands.debugger,
            'rerun_after_build': self.commands.after_build,
            'sides': sides,
            'details': self.details.splitter,
        }
        self._connect_signals()

    def showEvent(self, event: Any) -> None:
        self.tree.setFocus()  # The shortcuts work only while the focus is in the panel.

    def _connect_signals(self) -> None:
        self.search.textChanged.connect(self._apply_choices)
        for box in (self.status, self.group_by, self.nest_by):
            box.currentIndexChanged.connect(self._apply_choices)
        self.tree.current_changed.connect(self.details.show_item)
        self.session.progressed.connect(self._show_progress)
        self.model.modelReset.connect(self._show_left_out)
        source = self.details.source
        source.run_requested.connect(self.session.run_cases)
        source.debug_requested.connect(self.commands.debug)
        source.edit_requested.connect(self.commands.open_in_editor)
        self.commands.add('Search', 'Ctrl+F', self._focus_search)
        self.commands.add('Next failure', 'F8', self._next_failure)

    def _show_left_out(self) -> None:
        text = left_out_text(self.session.inventory.listing.left_out)
        self.left_out.setText(text)
        self.left_out.setVisible(bool(text))

    def _apply_choices(self, *_: object) -> None:
        """Rebuild the tree for the present search, status filter and grouping."""
        states = frozenset(self.status.currentData().split())
        grouping = self.group_by.currentData(), self.nest_by.currentData()
        self.model.choose(TreeChoices(*grouping, self.search.text(), states))

    def _show_progress(self) -> None:
        summary = self.session.summary
        is_active = bool(summary and summary.run_id in self.session.active)
        self.progress.show_run(summary, is_active=is_active)

    def _focus_search(self) -> None:
        """Focus the output's search field if the output has focus, or else the tree's."""
        output = self.details.output
        box = output.search if output.text.hasFocus() else self.search
        box.setFocus()
        box.selectAll()

    def _next_failure(self) -> None:
        """Select the next case in the tree that went wrong, wrapping around."""
        verdicts, current = self.session.latest.verdicts, self.tree.current
        bad = {id_ for id_, verdict in verdicts.items() if verdict.state in BAD_STATES}
        ids = [id_ for id_ in self.model.tree.by_id if id_ in bad]
        here = current.node.case.id if current and current.node.case else ''
        if ids:
            self.tree.reveal(ids[(ids.index(here) + 1) % len(ids)] if here in ids else ids[0])
