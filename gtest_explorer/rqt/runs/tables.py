"""Read-only tables whose rows are plain Python objects."""

from collections.abc import Callable, Sequence
from typing import Any

from gtest_explorer.plain_data import dataclass
from gtest_explorer.reporting.style import one_line
from gtest_explorer.results import FLAKY_LETTER, Status
from gtest_explorer.rqt.qt import QtCore, QtWidgets, Role, Signal
from gtest_explorer.rqt.widgets import icons
from gtest_explorer.rqt.widgets.plain_text import tooltip

_ROOT = QtCore.QModelIndex()
_STATE_OF_LETTER = {FLAKY_LETTER: 'flaky'} | {
    status.value[0]: status.value for status in Status if status is not Status.CANCELLED
}
_STRIP_STEP = 13


@dataclass(frozen=True)
class Column:
    """A table's column: its heading, the function from a row to its text, and its width."""

    heading: str
    text: Callable[[Any], str]
    # In multiples of the font height. The one column with 0 takes the room that is left.
    width: int = 0


class TableModel(QtCore.QAbstractTableModel):  # type: ignore[misc]
    """A Qt model of `rows`. The function `state` names the icon in each row's first cell."""

    def __init__(
        self, columns: Sequence[Column], state: Callable[[Any], str], parent: Any
    ) -> None:
        super().__init__(parent)
        self.rows: Sequence[Any] = ()
        self._columns = columns
        self._state = state

    def rowCount(self, parent: Any = _ROOT) -> int:
        return 0 if parent.isValid() else len(self.rows)

    def columnCount(self, parent: Any = _ROOT) -> int:
        return len(self._columns)

    def headerData(self, section: int, orientation: Any, role: int = Role.DisplayRole) -> Any:
        is_heading = role == Role.DisplayRole and orientation == QtCore.Qt.Orientation.Horizontal
        return self._columns[section].heading if is_heading else None

    def data(self, index: Any, role: int = Role.DisplayRole) -> Any:
        row, column = self.rows[index.row()], self._columns[index.column()]
        if role == Role.DisplayRole:
            return one_line(column.text(row))
        if role == Role.ToolTipRole:
            return tooltip(column.text(row))
        if role == Role.DecorationRole and not index.column():
            return icons.icon(self._state(row))
        return None


class Table(QtWidgets.QTableView):  # type: ignore[misc]
    """A view with its own TableModel, in which one row can be selected."""

    # The object in the row that has become current.
    picked = Signal(object)

    def __init__(self, name: str, columns: Sequence[Column], state: Callable[[Any], str]) -> None:
        super().__init__()
        self.content = TableModel(columns, state, self)
        self.setModel(self.content)
        self.setAccessibleName(name)
        self.setShowGrid(False)
        self.setWordWrap(False)
        self.setSelectionBehavior(QtWidgets.QAbstractItemView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QtWidgets.QAbstractItemView.SelectionMode.SingleSelection)
        em, header = self.fontMetrics().height(), self.horizontalHeader()
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(em + 6)
        header.setHighlightSections(False)
        header.setDefaultAlignment(QtCore.Qt.AlignmentFlag.AlignLeft)
        for number, column in enumerate(columns):
            header.resizeSection(number, column.width * em)
        self._wide_column = [column.width for column in columns].index(0)
        self.selectionModel().currentRowChanged.connect(self._emit_picked)

    @property
    def current(self) -> Any:
        """The object in the current row, or None."""
        index = self.currentIndex()
        return self.content.rows[index.row()] if index.isValid() else None

    def show_rows(self, rows: Sequence[Any], current: int | None = None) -> None:
        """Replace the rows, and select the one at the index `current` if that is given."""
        self.content.beginResetModel()
        self.content.rows = rows
        self.content.endResetModel()
        if rows and current is not None:
            self.setCurrentIndex(self.content.index(current, 0))

    def resizeEvent(self, event: Any) -> None:
        """Give the spare room to the wide column, with a minimum that Qt's stretching lacks."""
        super().resizeEvent(event)
        header, em = self.horizontalHeader(), self.fontMetrics().height()
        others = header.length() - header.sectionSize(self._wide_column)
        header.resizeSection(self._wide_column, max(14 * em, self.viewport().width() - others))

    def _emit_picked(self) -> None:
        if self.current is not None:
            self.picked.emit(self.current)


class VerdictStrip(QtWidgets.QStyledItemDelegate):  # type: ignore[misc]
    """Draws `CaseHistory.recent`, a character for each verdict, as icons with the newest last."""

    def displayText(self, value: Any, locale: Any) -> str:
        return ''

    def paint(self, painter: Any, option: Any, index: Any) -> None:
        super().paint(painter, option, index)
        place = QtCore.QRect(option.rect)
        place.setWidth(_STRIP_STEP)
        for letter in index.data()[-(option.rect.width() // _STRIP_STEP) :]:
            icons.icon(_STATE_OF_LETTER.get(letter, 'errored')).paint(painter, place)
            place.translate(_STRIP_STEP, 0)
