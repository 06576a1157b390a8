"""The view of the test tree."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from gtest_explorer.model import Case
from gtest_explorer.rqt.explorer.state.tree_items import MAX_CHILDREN, Item, Path
from gtest_explorer.rqt.explorer.state.tree_model import RUN_COLUMN, TreeModel
from gtest_explorer.rqt.qt import Qt, QtCore, QtWidgets, Signal

# Groups open by themselves, level by level, until about this many rows show.
_OPENED_ROWS = 150
_Select = QtCore.QItemSelectionModel.SelectionFlag


class TreeView(QtWidgets.QTreeView):  # type: ignore[misc]
    """Shows a TreeModel, and keeps selection, expansion and scrolling across its rebuilds."""

    # The current Item, or None.
    current_changed = Signal(object)
    # The Item whose run button has been clicked.
    run_clicked = Signal(object)

    def __init__(self, model: TreeModel) -> None:
        super().__init__()
        self.tests = model
        self._is_restoring = False
        # What the user chose. It outlasts a filter or a rebuild that hides the rows.
        self._opened: dict[Path, bool] = {}
        # Each selected row, with the ids of its cases to stand in if another grouping lacks it.
        self._selected: dict[Path, list[str]] = {}
        self._current: Path = ()
        self._scrolled = 0
        self._grouping = self._chosen_grouping
        self.setModel(model)
        self.setAccessibleName('Tests')
        self.setUniformRowHeights(True)
        self.setIndentation(14)
        self.setSelectionMode(QtWidgets.QAbstractItemView.SelectionMode.ExtendedSelection)
        header, em = self.header(), self.fontMetrics().height()
        header.setStretchLastSection(False)
        header.setSectionResizeMode(0, QtWidgets.QHeaderView.ResizeMode.Stretch)
        header.setMinimumSectionSize(em)
        header.resizeSection(2, int(3.6 * em))
        header.resizeSection(RUN_COLUMN, em + 6)
        self.setTextElideMode(Qt.TextElideMode.ElideRight)
        self.clicked.connect(
            lambda index: index.column() == RUN_COLUMN and self.run_clicked.emit(model.item(index))
        )
        self.expanded.connect(lambda index: self._remember_expansion(index, True))
        self.collapsed.connect(lambda index: self._remember_expansion(index, False))
        self.selectionModel().selectionChanged.connect(self._remember_selection)
        self.selectionModel().currentChanged.connect(self._remember_current)
        model.modelAboutToBeReset.connect(self._before_reset)
        model.modelReset.connect(self._restore)
        model.results_changed.connect(self.viewport().update)

    @property
    def current(self) -> Item | None:
        index = self.currentIndex()
        return self.tests.item(index) if index.isValid() else None

    def selected_items(self) -> list[Item]:
        return [self.tests.item(index) for index in self.selectedIndexes() if not index.column()]

    def selected_cases(self) -> list[Case]:
        """Return the cases in or below the selected rows, each once."""
        items = self.selected_items()
        return list({case.id: case for item in items for case in item.node.cases()}.values())

    def reveal(self, case_id: str) -> None:
        """Select a case and scroll to it, unless it is filtered out."""
        if item := self.tests.tree.by_id.get(case_id):
            self.setCurrentIndex(self.tests.index_of(item))
            self.scrollTo(self.currentIndex())

    def collapse_all(self) -> None:
        """Close every group but the workspaces."""
        roots = self.tests.tree.root.children
        self._opened = dict.fromkeys(self.tests.tree.by_path, False) | {
            each.path: True for each in roots
        }
        self._is_restoring = True
        self.collapseAll()
        self._open_groups()
        self._is_restoring = False

    def resizeEvent(self, event: Any) -> None:
        """Shrink the Result column in a narrow dock, where the names matter more."""
        super().resizeEvent(event)
        em = self.fontMetrics().height()
        self.header().resizeSection(1, int(min(max(4.9 * em, self.width() - 20 * em), 16 * em)))

    def paintEvent(self, event: Any) -> None:
        # This override takes the GIL once per repaint. Without it, each cell would wait for it.
        super().paintEvent(event)

    def _remember_expansion(self, index: Any, is_open: bool) -> None:
        if not self._is_restoring:
            self._opened[self.tests.item(index).path] = is_open

    def _remember_selection(self) -> None:
        if not self._is_restoring:
            self._selected = {
                item.path: [case.id for case in islice(item.node.cases(), MAX_CHILDREN + 1)]
                for item in self.selected_items()
            }

    def _remember_current(self) -> None:
        if not self._is_restoring:
            self._current = self.current.path if self.current else ()
            self.current_changed.emit(self.current)

    def _before_reset(self) -> None:
        self._is_restoring = True
        self._scrolled = self.verticalScrollBar().value()

    def _restore(self) -> None:
        """Reapply the remembered expansion, selection and scrolling to a rebuilt tree."""
        tree, index_of = self.tests.tree, self.tests.index_of
        self._open_groups()
        selection = QtCore.QItemSelection()
        is_regrouped, self._grouping = (
            self._grouping != self._chosen_grouping,
            self._chosen_grouping,
        )
        for item in self._rows_to_select():
            selection.select(index_of(item), index_of(item))
            above = item.parent
            while is_regrouped and above and above.parent:
                self.expand(index_of(above))
                self._opened[above.path], above = True, above.parent
        self.selectionModel().select(selection, _Select.ClearAndSelect | _Select.Rows)
        if self._current and (current := tree.find(self._current)):
            self.setAutoScroll(False)
            self.selectionModel().setCurrentIndex(index_of(current), _Select.NoUpdate)
            self.setAutoScroll(True)
        self.doItemsLayout()
        self.verticalScrollBar().setValue(self._scrolled)
        if is_regrouped and selection.indexes():
            self.scrollTo(selection.indexes()[0])
        self._is_restoring = False
        self.current_changed.emit(self.current)

    @property
    def _chosen_grouping(self) -> tuple[str, str]:
        return self.tests.choices.group_by, self.tests.choices.nest_by

    def _rows_to_select(self) -> Iterator[Item]:
        tree = self.tests.tree
        for path, ids in self._selected.items():
            if item := tree.find(path):
                yield item
            elif len(ids) <= MAX_CHILDREN:
                yield from filter(None, map(tree.by_id.get, ids))

    def _open_groups(self) -> None:
        """Expand groups as the user left them, and the others while few rows show."""
        level, rows = list(self.tests.tree.root.children), 0
        while groups := [item for item in level if item.children]:
            rows += len(level)
            fits = rows + sum(len(item.children) for item in groups) <= _OPENED_ROWS
            is_only_row = len(level) == 1
            opened = [g for g in groups if self._opened.get(g.path, fits or is_only_row)]
            for item in opened:
                self.expand(self.tests.index_of(item))
            level = [child for item in opened for child in item.children]
