"""Verdicts, failures and problems as text, with file:line as links."""

import os
from collections.abc import Iterable
from typing import Any

from gtest_explorer.model import Note, Problem
from gtest_explorer.results import CaseResult
from gtest_explorer.rqt.qt import QtGui, QtWidgets, Signal
from gtest_explorer.rqt.widgets import icons
from gtest_explorer.rqt.widgets.layouts import fixed_font
from gtest_explorer.rqt.widgets.plain_text import tooltip
from gtest_explorer.rqt.widgets.states import seconds, state_of, state_words
from gtest_explorer.text import printable, shorten, without_colours

_MOST_ENTRIES = 2000
_MAX_ENTRY = 4000


class ReportView(QtWidgets.QTextBrowser):  # type: ignore[misc]
    """A read-only view of a result, problems or notes. It never interprets text as markup."""

    place_clicked = Signal(str, int)

    def __init__(self, name: str) -> None:
        super().__init__()
        self._places: list[tuple[str, int]] = []
        self.setAccessibleName(name)
        self.setOpenLinks(False)
        self.anchorClicked.connect(self._open_link)

    def show_state(self, title: str, state: str, words: str) -> None:
        """Replace the content with a title, and `words` in the colour of `state`."""
        self.reset()
        self._add(f'{title}\n', bold=True)
        self._add(words, state=state, bold=True)

    def show_result(self, result: CaseResult) -> None:
        """Replace the content with a case's verdict, message and failures."""
        state = state_of(result)
        self.show_state(result.id, state, f'{state_words(state)} in {seconds(result.duration)}')
        if result.message and result.has_own_message:
            self._add(f'\n{result.message}', fixed=True)
        for failure in result.failures:
            self._add('\n\n')
            self._link(failure.file, failure.line)
            self._add(f'\n{failure.message}', fixed=True)

    def add_problems(self, problems: Iterable[Problem]) -> None:
        """Append errors and warnings to what is shown."""
        for problem in list(problems)[:_MOST_ENTRIES]:
            self._add('' if self.document().isEmpty() else '\n\n')
            word, state = ('Problem', 'errored') if problem.is_error else ('Warning', 'skipped')
            self._add(f'{word} ', state=state, bold=True)
            self._add(f'{problem.subject}: ' if problem.subject else '', bold=True)
            self._add(problem.message)
            self._add(f'\n{problem.output.rstrip()}' if problem.output else '', fixed=True)

    def show_notes(self, notes: Iterable[Note]) -> None:
        """Replace the content with discovery's notes on what it found or left out."""
        self.setPlainText(printable('\n'.join(f'{n.subject}: {n.text}' for n in notes)))

    def reset(self) -> None:
        """Clear the text and its links."""
        self.clear()
        self._places = []

    def _add(self, text: str, *, state: str = '', bold: bool = False, fixed: bool = False) -> None:
        """Append text, in the colour of `state` if given. `fixed` picks a monospace font."""
        style = QtGui.QTextCharFormat()
        if fixed:
            style.setFont(fixed_font())
        if bold:
            style.setFontWeight(QtGui.QFont.Weight.Bold)
        if state:
            style.setForeground(icons.colour(state))
        self._insert(text, style)

    def _link(self, file: str, line: int) -> None:
        """Append a file:line link, whose target is an index into `_places`."""
        if not file:
            self._add('unknown file')
            return
        style = QtGui.QTextCharFormat()
        style.setAnchor(True)
        style.setAnchorHref(str(len(self._places)))
        style.setForeground(icons.colour('running'))
        style.setFontUnderline(True)
        self._places.append((file, line))
        style.setToolTip(tooltip(file))
        self._insert(f'{os.path.basename(file)}:{line}', style)

    def _insert(self, text: str, style: Any) -> None:
        cursor = QtGui.QTextCursor(self.document())
        cursor.movePosition(QtGui.QTextCursor.MoveOperation.End)
        cursor.insertText(printable(without_colours(shorten(text, _MAX_ENTRY))), style)
        self.moveCursor(QtGui.QTextCursor.MoveOperation.Start)

    def _open_link(self, url: Any) -> None:
        self.place_clicked.emit(*self._places[int(url.toString())])
