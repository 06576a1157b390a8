"""Verdicts, failures and problems as text, with file:line as links."""

import os
import re
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

from gtest_explorer.diagnoses import Diagnosis
from gtest_explorer.expressions import expression
from gtest_explorer.model import Note, Problem
from gtest_explorer.reporting.stored import when_in
from gtest_explorer.results import CaseResult, CaseStory
from gtest_explorer.rqt.qt import QtCore, QtGui, QtWidgets, Signal
from gtest_explorer.rqt.widgets import icons
from gtest_explorer.rqt.widgets.layouts import fixed_font
from gtest_explorer.rqt.widgets.plain_text import tooltip
from gtest_explorer.rqt.widgets.states import seconds, state_of, state_words
from gtest_explorer.text import printable, shorten, without_colours

_MOST_ENTRIES = 2000
_MAX_ENTRY = 4000
_MOST_LINKS = 200
_PLACE = expression(r'(?<![^\s(])(/[^\s:]{1,400}):(\d{1,9})\b')
# The head of a unified diff, or pytest's own.
_DIFF = expression(r'^@@ |^E? +[-+] ', re.MULTILINE)
_DIFF_STATES = {'-': 'failed', '+': 'passed', '@': 'running'}


class ReportView(QtWidgets.QTextBrowser):  # type: ignore[misc]
    """A read-only view of a result, problems or notes. It never interprets text as markup."""

    place_clicked = Signal(str, int)
    case_clicked = Signal(str)
    run_clicked = Signal(str)

    def __init__(self, name: str) -> None:
        super().__init__()
        self._actions: list[Callable[[], None]] = []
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
        took = f' in {seconds(result.duration)}' * bool(result.duration)
        self.show_state(result.id, state, state_words(state) + took)
        self._add(f'\nReplayed from run {result.cached_from}' * result.cached)
        self._add(f'\nIn quarantine: {result.quarantine}' * result.quarantined)
        if result.message and result.has_own_message:
            self._add_printed(f'\n{result.message}')
        for failure in result.failures:
            self._add('\n\n')
            self._link(failure.file, failure.line)
            self._add_printed(f'\n{failure.message}')
        self._add('\n\nArtifacts' * bool(result.artifacts), bold=True)
        for name, path in result.artifacts:
            self._add('\n')
            self._anchor(name, path, partial(_open_folder_of, path))

    def show_story(self, story: CaseStory) -> None:
        """Replace the content with a case's verdicts, the newest first, each a link to its run."""
        self.reset()
        self._add(story.id, bold=True)
        for run, result in reversed(story.results[-_MOST_LINKS:]):
            self._add(f'\n{state_words(state_of(result))} ', state=state_of(result), bold=True)
            self._anchor(
                when_in(story, run), 'Show this run', partial(self.run_clicked.emit, run.run_id)
            )
        if since := story.failing_since:
            self._add(f'\n\nIt has failed since {when_in(story, since)}')

    def add_cases(self, states: Sequence[tuple[str, str]]) -> None:
        """Append a link for each pair of a case's id and its state."""
        for id_, state in states[:_MOST_LINKS]:
            self._add(f'\n{state_words(state)} ', state=state, bold=True)
            self._anchor(id_, id_, partial(self.case_clicked.emit, id_))
        self._add(f'\nand {len(states) - _MOST_LINKS} more' if len(states) > _MOST_LINKS else '')

    def add_diagnosis(self, found: Diagnosis, command: str) -> None:
        self._add(f'\n\nDiagnosis: {state_words(found.cause.value)}\n', bold=True)
        self._add(found.sentence)
        self._add(f'\n{command}', fixed=True)

    def add_problems(self, problems: Iterable[Problem]) -> None:
        """Append errors and warnings to what is shown."""
        for problem in list(problems)[:_MOST_ENTRIES]:
            self._add('' if self.document().isEmpty() else '\n\n')
            word, state = ('Problem', 'errored') if problem.is_error else ('Warning', 'skipped')
            self._add(f'{word} ', state=state, bold=True)
            self._add(f'{problem.subject}: ' if problem.subject else '', bold=True)
            self._add_printed(problem.message, fixed=False)
            self._add_printed(f'\n{problem.output.rstrip()}' if problem.output else '')

    def show_notes(self, notes: Iterable[Note]) -> None:
        """Replace the content with discovery's notes on what it found or left out."""
        self.setPlainText(printable('\n'.join(f'{n.subject}: {n.text}' for n in notes)))

    def reset(self) -> None:
        """Clear the text and its links."""
        self.clear()
        self._actions = []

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

    def _add_printed(self, text: str, *, fixed: bool = True) -> None:
        """Append a message, with each FILE:LINE as a link, and any diff in colour."""
        text = without_colours(shorten(text, _MAX_ENTRY))
        has_diff = bool(_DIFF.search(text))
        for line in text.splitlines(keepends=True):
            state = _DIFF_STATES.get(line.removeprefix('E').lstrip()[:1], '') if has_diff else ''
            before, *rest = _PLACE.split(line)
            self._add(before, state=state, fixed=fixed)
            for file, number, after in zip(rest[::3], rest[1::3], rest[2::3], strict=True):
                self._link(file, int(number))
                self._add(after, state=state, fixed=fixed)

    def _link(self, file: str, line: int) -> None:
        if file:
            self._anchor(
                f'{os.path.basename(file)}:{line}',
                file,
                partial(self.place_clicked.emit, file, line),
            )
        else:
            self._add('unknown file')

    def _anchor(self, text: str, about: str, action: Callable[[], None]) -> None:
        """Append a link, whose target is an index into `_actions`."""
        style = QtGui.QTextCharFormat()
        style.setAnchor(True)
        style.setAnchorHref(str(len(self._actions)))
        style.setForeground(icons.colour('running'))
        style.setFontUnderline(True)
        style.setToolTip(tooltip(about))
        self._actions.append(action)
        self._insert(text, style)

    def _insert(self, text: str, style: Any) -> None:
        cursor = QtGui.QTextCursor(self.document())
        cursor.movePosition(QtGui.QTextCursor.MoveOperation.End)
        cursor.insertText(printable(without_colours(shorten(text, _MAX_ENTRY))), style)
        self.moveCursor(QtGui.QTextCursor.MoveOperation.Start)

    def _open_link(self, url: Any) -> None:
        self._actions[int(url.toString())]()


def _open_folder_of(path: str) -> None:
    """The desktop might run a file that a test has written, so it gets only the folder."""
    QtGui.QDesktopServices.openUrl(QtCore.QUrl.fromLocalFile(os.path.dirname(path)))
