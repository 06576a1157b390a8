"""A read-only editor with line numbers, marked lines, and an icon beside each test."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from gtest_explorer.rqt.explorer.views.source_text import Highlighter, SourceText
from gtest_explorer.rqt.qt import Qt, QtCore, QtGui, QtWidgets, Signal
from gtest_explorer.rqt.widgets import icons
from gtest_explorer.rqt.widgets.layouts import fixed_font

_ICON = 16
_PADDING = 4


class SourceEditor(QtWidgets.QPlainTextEdit):  # type: ignore[misc]
    """A read-only text box for C++ source, with a gutter at its left."""

    # A line that has an icon, and the place on the screen that was clicked.
    icon_clicked = Signal(int, object)

    def __init__(self, icon_at: Callable[[int], str]) -> None:
        """`icon_at` returns the name of a line's icon, or '' if it has none."""
        super().__init__()
        self.icon_at = icon_at
        self.messages: Mapping[int, str] = {}
        self.setAccessibleName('Source')
        self.setReadOnly(True)
        self.setFont(fixed_font())
        self.setLineWrapMode(QtWidgets.QPlainTextEdit.LineWrapMode.NoWrap)
        self.gutter = _Gutter(self)
        self._highlighter = Highlighter(self)
        self.updateRequest.connect(lambda *_: self.gutter.update())

    @property
    def line(self) -> int:
        """The number of the cursor's line, from 1."""
        return int(self.textCursor().blockNumber()) + 1

    def show_source(self, source: SourceText) -> None:
        self._highlighter.prepare(source.tokens)
        self.setPlainText(source.text)
        self._place_gutter()

    def go_to(self, line: int, failing: Mapping[int, str]) -> None:
        """Centre `line` and tint it blue, and show the `failing` lines with their messages."""
        self.messages = failing
        self.viewport().update()
        self.setTextCursor(self._cursor_at(line))
        self.centerCursor()
        marks = {line: 'running'} | dict.fromkeys(failing, 'failed')
        self.setExtraSelections([self._mark(*each) for each in marks.items() if each[0]])

    def visible_lines(self) -> Iterator[tuple[int, Any]]:
        """Yield the number and rectangle of each line on screen."""
        block = self.firstVisibleBlock()
        while block.isValid():
            area = self.blockBoundingGeometry(block).translated(self.contentOffset()).toRect()
            if area.top() > self.viewport().height():
                return
            yield block.blockNumber() + 1, area
            block = block.next()

    def paintEvent(self, event: Any) -> None:
        """Put as much of each message as fits after its line, so that it hides no code."""
        super().paintEvent(event)
        painter, metrics = QtGui.QPainter(self.viewport()), self.fontMetrics()
        for line, area in self.visible_lines():
            if line in self.messages:
                end = self._cursor_at(line)
                end.movePosition(QtGui.QTextCursor.MoveOperation.EndOfBlock)
                left, right = self.cursorRect(end).right() + 4 * _PADDING, self.viewport().width()
                text = metrics.elidedText(
                    f' {self.messages[line]} ', Qt.TextElideMode.ElideRight, right - left
                )
                box = QtCore.QRect(
                    left, area.top(), metrics.horizontalAdvance(text), metrics.height()
                )
                painter.fillRect(box, icons.colour('failed').darker(125))
                painter.setPen(Qt.GlobalColor.white)
                painter.drawText(box, Qt.AlignmentFlag.AlignLeft, text)
        painter.end()

    def resizeEvent(self, event: Any) -> None:
        super().resizeEvent(event)
        self._place_gutter()

    def _place_gutter(self) -> None:
        """Size the gutter to fit the largest line number and an icon."""
        digits = self.fontMetrics().horizontalAdvance(str(self.blockCount()))
        width = 0 if self.document().isEmpty() else digits + _ICON + 3 * _PADDING
        self.setViewportMargins(width, 0, 0, 0)
        area = self.contentsRect()
        self.gutter.setGeometry(area.left(), area.top(), width, self.viewport().height())

    def _cursor_at(self, line: int) -> Any:
        number = min(max(line, 1), self.blockCount()) - 1
        return QtGui.QTextCursor(self.document().findBlockByNumber(number))

    def _mark(self, line: int, state: str) -> Any:
        """Return a selection that tints `line` in the colour of `state`."""
        mark, tint = QtWidgets.QTextEdit.ExtraSelection(), icons.colour(state)
        tint.setAlpha(70 if state == 'failed' else 35)
        mark.cursor = self._cursor_at(line)
        mark.format.setBackground(tint)
        mark.format.setProperty(QtGui.QTextFormat.Property.FullWidthSelection, True)
        return mark


class _Gutter(QtWidgets.QWidget):  # type: ignore[misc]
    """The strip beside the text that draws line numbers and icons, and reports clicks on them."""

    def __init__(self, editor: SourceEditor) -> None:
        super().__init__(editor)
        self._editor = editor
        self.setToolTip('Click an icon to run or debug that test')

    def paintEvent(self, event: Any) -> None:
        painter = QtGui.QPainter(self)
        painter.fillRect(self.rect(), self.palette().window())
        painter.setPen(icons.colour('not_run'))
        icon_left = self.width() - _ICON - _PADDING
        for line, area in self._editor.visible_lines():
            number = QtCore.QRect(0, area.top(), icon_left - _PADDING, area.height())
            painter.drawText(number, Qt.AlignmentFlag.AlignRight, str(line))
            if name := self._editor.icon_at(line):
                icons.icon(name).paint(painter, icon_left, area.top(), _ICON, self._line_height)
        painter.end()

    def mousePressEvent(self, event: Any) -> None:
        for line, area in self._editor.visible_lines():
            if area.top() <= event.pos().y() <= area.bottom() and self._editor.icon_at(line):
                self._editor.icon_clicked.emit(line, self.mapToGlobal(event.pos()))

    @property
    def _line_height(self) -> int:
        return int(self._editor.fontMetrics().height())
