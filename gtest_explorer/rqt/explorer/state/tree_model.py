"""The test tree as a Qt item model."""

from collections.abc import Collection
from functools import partial
from typing import Any

from gtest_explorer.model import Listing
from gtest_explorer.reporting.style import one_line
from gtest_explorer.reporting.tree import STATE_WORDS
from gtest_explorer.rqt.explorer.state.session import Session
from gtest_explorer.rqt.explorer.state.tree_items import Item, Totals, Tree, TreeChoices, totals_of
from gtest_explorer.rqt.qt import DelayedCall, Qt, QtCore, Role, Signal
from gtest_explorer.rqt.widgets import icons
from gtest_explorer.rqt.widgets.plain_text import tooltip
from gtest_explorer.rqt.widgets.states import BAD_STATES, STATES, seconds, state_words
from gtest_explorer.selection.grouping import Kind

_HEADINGS = ('Test', 'Result', 'Time', '')
RUN_COLUMN = 3
_ROOT = QtCore.QModelIndex()
_REPAINT_MS, _REBUILD_MS, _REFILTER_MS = 100, 200, 750
_ROLES = (Role.DisplayRole, Role.DecorationRole, Role.ToolTipRole, Role.TextAlignmentRole)


class TreeModel(QtCore.QAbstractItemModel):  # type: ignore[misc]
    """Presents a Tree to Qt, and rebuilds it on a thread when the tests or choices change."""

    # Emitted instead of dataChanged, which makes a view visit every row in the range.
    results_changed = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.choices = TreeChoices()
        self.tree = Tree(Listing(), self.choices, session.latest)
        self._session = session
        self._error_subjects: set[str] = set()
        self._builds = 0
        self._rebuild_soon = DelayedCall(self, _REBUILD_MS, self._rebuild)
        self._refilter_soon = DelayedCall(self, _REFILTER_MS, self._rebuild)
        self._repaint_soon = DelayedCall(self, _REPAINT_MS, self.results_changed.emit)
        session.listed.connect(self._rebuild)
        session.states_changed.connect(self._on_states_changed)

    def choose(self, choices: TreeChoices) -> None:
        """Set the grouping and filters. The tree is rebuilt shortly afterwards."""
        self.choices = choices
        if choices.group_by == 'namespace':
            self._session.want_namespaces()
        self._rebuild_soon()

    def item(self, index: Any) -> Item:
        """Return the row at a QModelIndex, or the root for an invalid one."""
        item: Item = index.internalPointer() if index.isValid() else self.tree.root
        return item

    def index_of(self, item: Item) -> Any:
        """Return the QModelIndex of the row's first column."""
        return self.createIndex(item.row, 0, item) if item.parent else _ROOT

    def totals(self, item: Item) -> Totals:
        return totals_of(item, self._session.latest, self._error_subjects)

    def index(self, row: int, column: int, parent: Any = _ROOT) -> Any:
        children = self.item(parent).children
        return self.createIndex(row, column, children[row]) if 0 <= row < len(children) else _ROOT

    def parent(self, index: Any) -> Any:
        above = self.item(index).parent
        return self.index_of(above) if above else _ROOT

    def rowCount(self, parent: Any = _ROOT) -> int:
        return 0 if parent.column() > 0 else len(self.item(parent).children)

    def columnCount(self, parent: Any = _ROOT) -> int:
        return len(_HEADINGS)

    def headerData(self, section: int, orientation: Any, role: int = Role.DisplayRole) -> Any:
        return _HEADINGS[section] if role == Role.DisplayRole else None

    def data(self, index: Any, role: int = Role.DisplayRole) -> Any:
        if role not in _ROLES:
            return None
        item, column = self.item(index), index.column()
        node = item.node
        if column == RUN_COLUMN:
            return {Role.DecorationRole: icons.icon('run_selected'), Role.ToolTipRole: 'Run'}.get(
                role
            )
        if role == Role.DecorationRole:
            return None if column else icons.icon(self.totals(item).state)
        if role == Role.TextAlignmentRole:
            right = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
            return int(right) if column == 2 else None
        if role == Role.ToolTipRole:
            about = f'{node.case.id}\n{node.case.location}' if node.case else node.label
            return tooltip(
                f'{about.strip()}\n{self.result_text(item)}\n{self.stale_text(item)}'.strip()
            )
        if column == 0:
            is_marked = self.stale_text(item) and (
                node.kind is Kind.TARGET or self.choices.group_by not in ('', 'executable')
            )
            return (
                one_line(node.label)
                + '/' * (node.kind is Kind.FOLDER)
                + ' (stale)' * bool(is_marked)
            )
        if column == 1:
            return self.result_text(item)
        totals = self.totals(item)
        return seconds(totals.duration) if totals.duration else ''

    def stale_text(self, item: Item) -> str:
        """Return why the row's target needs a build, or nothing."""
        file = item.node.target and self._session.latest.stale.get(item.node.target.id)
        return f'Stale: {file} has changed since this was built.' if file else ''

    def result_text(self, item: Item) -> str:
        """Return the text of the Result column: a case's state, or a group's counts."""
        node, totals = item.node, self.totals(item)
        if node.case:
            is_off = node.case.disabled and totals.state == 'skipped'
            verdict = self._session.latest.verdict(node.case)
            remarks = ', outdated' * (totals.state in BAD_STATES and verdict.is_outdated)
            remarks += ', replayed' * (verdict.is_replayed and not verdict.is_outdated)
            remarks += ', in quarantine' * verdict.is_quarantined
            return 'disabled' if is_off else state_words(totals.state) + remarks
        if node.target and not item.children:
            return STATE_WORDS.get(node.target.state, 'no cases')
        parts = [f'{totals.counts[s]} {state_words(s)}' for s in STATES if totals.counts[s]]
        return ', '.join(['problem'] * totals.has_error + parts)

    def _rebuild(self) -> None:
        """Build a new tree on a thread. Only the newest build is used."""
        session = self._session
        self._builds += 1
        number = self._builds
        build = partial(Tree, session.inventory.listing, self.choices, session.latest)
        session.connection.mailbox.run_in_background(
            build, self._replace_tree, lambda: number == self._builds
        )

    def _replace_tree(self, tree: Tree) -> None:
        self.beginResetModel()
        # Indexes point into the old items until the reset has ended.
        previous, self.tree = self.tree, tree
        self._update_error_subjects()
        self.endResetModel()
        del previous

    def _on_states_changed(self, ids: Collection[str] | None) -> None:
        if ids is None:
            self._update_error_subjects()
        self.tree.invalidate_totals(ids)
        self._repaint_soon()
        if self.choices.states or self.choices.sort_by:
            self._refilter_soon()

    def _update_error_subjects(self) -> None:
        self._error_subjects = {each.subject for each in self._session.problems if each.is_error}
