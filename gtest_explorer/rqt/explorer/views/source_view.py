"""The source of a case or a failure, with a menu at each test."""

import os
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from gtest_explorer.model import Case
from gtest_explorer.rqt.explorer.state.session import Session
from gtest_explorer.rqt.explorer.views.source_editor import SourceEditor
from gtest_explorer.rqt.explorer.views.source_text import SourceText, read_source
from gtest_explorer.rqt.qt import QtWidgets, Signal
from gtest_explorer.rqt.widgets import icons
from gtest_explorer.rqt.widgets.layouts import column, fill, popup_menu, row
from gtest_explorer.rqt.widgets.plain_text import menu_text, plain_label, tooltip
from gtest_explorer.rqt.widgets.states import STATES
from gtest_explorer.system.files import stamp
from gtest_explorer.text import printable

_NO_SOURCE = 'The binary names no source for this case.'
_MOST_IN_MENU = 30
# A line with more cases gets a plain icon, since its state is computed on every repaint.
_MOST_CASES_FOR_STATE_ICON = 2000


class SourceView(QtWidgets.QWidget):  # type: ignore[misc]
    """Shows a source file, with an icon beside each test that offers to run or debug it."""

    # Their arguments: a list of cases; one case; a file and a line.
    run_requested = Signal(object)
    debug_requested = Signal(object)
    edit_requested = Signal(str, int)

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.file = ''
        self._session = session
        self._loaded = ('', '')
        self._requests = 0
        self.title = plain_label()
        self.edit_button = QtWidgets.QPushButton('Open in editor')
        self.edit_button.setEnabled(False)
        self.editor = SourceEditor(self._icon_at)
        self.editor.setPlaceholderText("A test's source shows here")
        self.editor.icon_clicked.connect(self._show_menu)
        self.edit_button.clicked.connect(
            lambda: self.edit_requested.emit(self.file, self.editor.line)
        )
        for signal in (session.listed, session.states_changed):
            signal.connect(lambda *_: self.editor.gutter.update())
        session.connection.switched.connect(self._clear)
        heading = row(self.title, self.edit_button, growing=self.title)
        fill(self, column(heading, self.editor, growing=self.editor))

    def show_place(self, file: str, line: int, failing: Mapping[int, str] | None = None) -> None:
        """Show `file` at `line`, and mark the `failing` lines with their messages.

        The file is read on a thread, and only if it is not the version already shown.
        """
        self._requests += 1
        number, loaded = self._requests, self._loaded

        def read() -> tuple[tuple[str, str], SourceText | None]:
            version = file, stamp(file)
            return version, None if version == loaded else read_source(file)

        def show(answer: tuple[tuple[str, str], SourceText | None]) -> None:
            self._loaded, source = answer
            if source:
                self._show_file(file, source)
            self.editor.go_to(line, failing or {})

        self._session.connection.mailbox.run_in_background(
            read, show, lambda: number == self._requests
        )

    def _clear(self) -> None:
        self._requests, self._loaded = self._requests + 1, ('', '')
        self._show_file('', SourceText())

    def _show_file(self, file: str, source: SourceText) -> None:
        self.file = file
        catalog = self._session.catalog
        is_copy = catalog and not catalog.is_this_machine and not source.why_missing
        remark = " (this machine's copy)" if is_copy else ''
        self.title.setText(printable(os.path.basename(file)) + remark)
        self.title.setToolTip(tooltip(file))
        self.edit_button.setEnabled(os.path.isfile(file))
        reason = f'{file} {source.why_missing}.' if file else _NO_SOURCE
        self.editor.setPlaceholderText(printable(reason) if source.why_missing else '')
        self.editor.show_source(source)

    def _cases_at(self, line: int) -> list[Case]:
        return self._session.inventory.cases_by_line.get(self.file, {}).get(line, [])

    def _icon_at(self, line: int) -> str:
        """Return the name of the icon for the cases defined on `line`, or '' if none is."""
        cases = self._cases_at(line)
        if len(cases) > _MOST_CASES_FOR_STATE_ICON:
            return 'run_selected'
        states = {verdict.state for verdict in map(self._session.latest.verdict, cases)}
        state = next((each for each in STATES if each in states), '')
        return 'run_selected' if state == 'not_run' else state

    def _show_menu(self, line: int, position: Any) -> None:
        """Offer to run or debug the cases on `line`. A parameterised test has several."""
        cases, menu = self._cases_at(line), popup_menu(self)
        if len(cases) == 1:
            self._add_case(menu, cases[0])
        else:
            _add(menu, 'run', f'Run all {len(cases)}', partial(self.run_requested.emit, cases))
            spans_targets = len({case.target_id for case in cases}) > 1
            for case in cases[:_MOST_IN_MENU]:
                state = icons.icon(self._session.latest.verdict(case).state)
                name = menu_text(case.id if spans_targets else case.full_name)
                self._add_case(menu.addMenu(state, name), case)
            if len(cases) > _MOST_IN_MENU:
                menu.addAction('The others are in the tree').setEnabled(False)
        menu.popup(position)

    def _add_case(self, menu: Any, case: Case) -> None:
        """Add the Run and Debug entries for `case` to `menu`."""
        _add(menu, 'run', 'Run', partial(self.run_requested.emit, [case]))
        _add(menu, 'debug', 'Debug', partial(self.debug_requested.emit, case))


def _add(menu: Any, icon: str, text: str, action: Callable[[], None]) -> None:
    """Add an entry that calls `action` to `menu`."""
    menu.addAction(icons.icon(icon), text).triggered.connect(lambda: action())
