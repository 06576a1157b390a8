"""What a test printed: bounded, searchable, and in its ANSI colours."""

from typing import Any

from gtest_explorer.expressions import expression
from gtest_explorer.rqt.qt import QtGui, QtWidgets
from gtest_explorer.rqt.widgets import icons
from gtest_explorer.rqt.widgets.layouts import column, fill, fixed_font, is_dark
from gtest_explorer.text import KEPT_OUTPUT, printable, shorten

MAX_LINES = 10_000
_LONG_LINE = expression(r'[^\n]{1000}')
_STYLE = expression(r'\x1b\[([0-9;]{0,40})m')
_UNFINISHED_STYLE = expression(r'\x1b(?:\[[0-9;]{0,40})?\Z')
# Red, green, yellow, blue, magenta and cyan. Black and white take the theme's own text colour.
_ON_LIGHT = ('#c4262e', '#1a7f37', '#9a6700', '#0969da', '#a626a4', '#0e7490')
_ON_DARK = ('#ff7b72', '#56d364', '#e3b341', '#79c0ff', '#d2a8ff', '#56d4dd')
_Cursor = QtGui.QTextCursor


class OutputView(QtWidgets.QWidget):  # type: ignore[misc]
    """A text box for a test's output, above a search field. It is hidden while empty."""

    def __init__(self) -> None:
        super().__init__()
        self.text = QtWidgets.QPlainTextEdit()
        self.text.setAccessibleName('Output')
        self.text.setReadOnly(True)
        self.text.setFont(fixed_font())
        self.text.setMaximumBlockCount(MAX_LINES)
        self.search = QtWidgets.QLineEdit()
        self.search.setPlaceholderText('Find in the output')
        self.search.textChanged.connect(lambda: self._find(again=False))
        self.search.returnPressed.connect(lambda: self._find(again=True))
        fill(self, column(self.text, self.search, growing=self.text))
        self.replace('')

    def replace(self, text: str) -> None:
        """Show `text` in place of the present output."""
        self.text.clear()
        self._format = QtGui.QTextCharFormat()
        self._partial_escape = ''
        self._column = 0
        self.hide()
        self.append(text)

    def append(self, text: str) -> None:
        """Add `text`, and keep the end in view unless the user has scrolled up."""
        if not text:
            return
        self.show()
        text = self._partial_escape + shorten(text, KEPT_OUTPUT)
        # An escape may be split between two pieces of text, so hold its start back.
        unfinished = _UNFINISHED_STYLE.search(text, max(0, len(text) - 50))
        text, self._partial_escape = (
            (text[: unfinished.start()], unfinished[0]) if unfinished else (text, '')
        )
        bar = self.text.verticalScrollBar()
        is_at_bottom = bar.value() == bar.maximum()
        cursor = _Cursor(self.text.document())
        cursor.movePosition(_Cursor.MoveOperation.End)
        cursor.beginEditBlock()
        for index, piece in enumerate(_STYLE.split(text)):
            if index % 2:
                self._restyle([int(code or 0) for code in piece.split(';')])
            else:
                cursor.insertText(self._wrapped(printable(piece)), self._format)
        cursor.endEditBlock()
        if is_at_bottom:
            bar.setValue(bar.maximum())

    def _wrapped(self, text: str) -> str:
        """Break very long lines, which are slow to lay out and would escape MAX_LINES."""
        padded = _LONG_LINE.sub('\\g<0>\n', ' ' * self._column + text)
        text, self._column = padded[self._column :], len(padded) - padded.rfind('\n') - 1
        return text

    def _restyle(self, codes: list[int]) -> None:
        """Apply the codes of one ANSI style escape to the text that follows."""
        colours = _ON_DARK if is_dark(self) else _ON_LIGHT
        while codes:
            code = codes.pop(0)
            if code == 0:
                self._format = QtGui.QTextCharFormat()
            elif code in (1, 22):
                weights = QtGui.QFont.Weight
                self._format.setFontWeight(weights.Bold if code == 1 else weights.Normal)
            elif code in (38, 48):  # Skip 256-colour and RGB codes: they ignore the theme.
                del codes[: 2 if codes[:1] == [5] else 4]
            elif code // 10 in (3, 9):
                self._format.clearForeground()
                if 1 <= code % 10 <= len(colours):
                    self._format.setForeground(QtGui.QColor(colours[code % 10 - 1]))

    def _find(self, *, again: bool) -> None:
        """Select a match of the search field, wrapping around. `again` skips the current one."""
        cursor: Any = self.text.textCursor()
        start = cursor.selectionEnd() if again else cursor.selectionStart()
        document, words = self.text.document(), self.search.text()
        found = document.find(words, start)
        found = document.find(words, 0) if found.isNull() else found
        cursor.clearSelection()
        self.text.setTextCursor(cursor if found.isNull() else found)
        is_missing = bool(words) and found.isNull()
        self.search.setStyleSheet(f'color: {icons.colour("failed").name()}' if is_missing else '')
