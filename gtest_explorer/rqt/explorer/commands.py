"""What the user can do in the explorer panel, from its toolbar, keys and menus."""

import shlex
from collections.abc import Callable
from typing import Any

from gtest_explorer.errors import UsageError
from gtest_explorer.model import Case
from gtest_explorer.options import RunOptions, Selection
from gtest_explorer.rqt.explorer import shell_commands
from gtest_explorer.rqt.explorer.state.session import Session
from gtest_explorer.rqt.explorer.views.tree_view import TreeView
from gtest_explorer.rqt.link.connection import LinkState
from gtest_explorer.rqt.link.server_bar import Notice
from gtest_explorer.rqt.qt import QAction, Qt, QtCore, QtWidgets
from gtest_explorer.rqt.widgets import icons
from gtest_explorer.rqt.widgets.layouts import combo_box, copy_to_clipboard, popup_menu


class Commands(QtCore.QObject):  # type: ignore[misc]
    """The panel's QActions and their handlers. Each is enabled only while it can be used."""

    def __init__(self, panel: Any, session: Session, tree: TreeView, notice: Notice) -> None:
        super().__init__(panel)
        self._panel = panel
        self._session = session
        self._tree = tree
        self._notice = notice
        add = self.add
        self.run_all = add('Run all', 'Ctrl+Shift+R', session.run, 'run')
        self.run_selected = add('Run', 'Ctrl+R', self._run_selected, 'run_selected')
        self.run_failed = add('Run failed', 'Ctrl+Shift+F', self._run_failed, 'run_failed')
        self.until_fail = add('Until failure', 'Ctrl+U', self._run_until_fail, 'repeat')
        self.debug_selected = add('Debug', 'Ctrl+D', self._debug_selected, 'debug')
        self.stop = add('Stop', 'Ctrl+.', session.stop, 'stop')
        self.refresh = add('Refresh', 'F5', lambda: session.discover(refresh=True), 'refresh')
        # Only a switch, which `_run_rebuilt` reads.
        self.after_build = add('Rerun after build', 'Ctrl+B', lambda: None)
        self.after_build.setCheckable(True)
        self.edit = add('Open in editor', 'Ctrl+E', self._edit_selected)
        self.copy_id = add('Copy id', 'Ctrl+Shift+C', self._copy_ids)
        self.copy_command = add('Copy rerun command', 'Ctrl+Alt+C', self._copy_command)
        self.debugger = combo_box('Debugger', {'gdb': 'gdb', 'lldb': 'lldb'})
        tree.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        tree.customContextMenuRequested.connect(self._show_menu)
        # Enter or a double click runs a case, but never a whole group.
        tree.activated.connect(lambda _: self._single_case and self.run_selected.trigger())
        session.rebuilt.connect(self._run_rebuilt)
        for signal in (
            session.progressed,
            session.connection.changed,
            tree.current_changed,
            tree.selectionModel().selectionChanged,
        ):
            signal.connect(self._update_enabled)
        self._update_enabled()

    def add(self, text: str, keys: str, action: Callable[[], object], icon: str = '') -> Any:
        """Add a QAction with the shortcut `keys` to the panel, and return it."""
        created = QAction(text, self._panel)
        if icon:
            created.setIcon(icons.icon(icon))
        created.setShortcut(keys)
        created.setShortcutContext(Qt.ShortcutContext.WidgetWithChildrenShortcut)
        created.setToolTip(f'{text} ({keys})')
        created.triggered.connect(lambda: action())
        self._panel.addAction(created)
        return created

    def toolbar(self) -> Any:
        """Return a new toolbar with the main actions."""
        bar = QtWidgets.QToolBar()
        bar.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        bar.setIconSize(QtCore.QSize(16, 16))
        bar.addActions([self.run_all, self.run_selected, self.run_failed, self.until_fail])
        bar.addAction(self.stop)
        bar.addSeparator()
        bar.addAction(self.debug_selected)
        bar.addWidget(self.debugger)
        bar.addSeparator()
        bar.addActions([self.refresh, self.after_build])
        return bar

    def debug(self, case: Case) -> None:
        """Debug `case` in a terminal, or show the ssh command if the server is remote.

        The terminal's `gtest-explore debug` stores the result in the history, where the server
        finds it.
        """
        listing, catalog = self._session.inventory.listing, self._session.catalog
        command = shell_commands.debug_command(case, listing, self.debugger.currentData())
        if not (catalog and catalog.is_this_machine):
            ssh = shell_commands.through_ssh(catalog.host if catalog else 'HOST', command)
            self._notice.show_message(
                'The server is on another machine. To debug there, run:', ssh
            )
            return
        try:
            shell_commands.start_in_terminal(command)
        except UsageError as error:
            self._notice.show_message(str(error), shlex.join(command))

    def open_in_editor(self, file: str, line: int) -> None:
        """Open the user's editor at that line, or show why it cannot be opened."""
        try:
            shell_commands.start_editor(file, line)
        except UsageError as error:
            self._notice.show_message(str(error), f'{file}:{line}')

    @property
    def _single_case(self) -> Case | None:
        """The selected case, if the selection is exactly one row and that is a case."""
        items = self._tree.selected_items()
        return items[0].node.case if len(items) == 1 else None

    def _update_enabled(self, *_: object) -> None:
        is_connected = self._session.connection.state is LinkState.CONNECTED
        has_selection = self._tree.selectionModel().hasSelection()
        case = self._single_case
        for action in (self.run_all, self.run_failed, self.until_fail, self.refresh):
            action.setEnabled(is_connected)
        for action in (self.run_selected, self.copy_id, self.copy_command):
            action.setEnabled(is_connected and has_selection)
        self.stop.setEnabled(is_connected and bool(self._session.active))
        self.debug_selected.setEnabled(is_connected and bool(case))
        self.edit.setEnabled(bool(case and case.file))

    def _run_selected(self) -> None:
        # A target that could not be listed has no cases. Name it, so that it still fails the run.
        empty = [t.id for item in self._tree.selected_items() for t in item.node.empty_targets()]
        self._session.run_cases(self._tree.selected_cases(), target_ids=empty)

    def _run_failed(self) -> None:
        self._session.run(options=RunOptions(failed_only=True))

    def _run_until_fail(self) -> None:
        """Repeat the selected cases, or all if none is selected, until one fails."""
        if cases := self._tree.selected_cases():
            self._session.run_cases(cases, until_fail=True)
        else:
            self._session.run(options=RunOptions(until_fail=True))

    def _run_rebuilt(self, target_ids: tuple[str, ...]) -> None:
        """Run the targets that a build changed, if 'Rerun after build' is on."""
        if target_ids and self.after_build.isChecked():
            self._session.run(Selection(ids=target_ids))

    def _debug_selected(self) -> None:
        if case := self._single_case:
            self.debug(case)

    def _edit_selected(self) -> None:
        if case := self._single_case:
            self.open_in_editor(case.file, case.line)

    def _selected_ids(self) -> tuple[str, ...]:
        case = self._single_case
        return (case.id,) if case else self._session.inventory.ids_of(self._tree.selected_cases())

    def _copy_ids(self) -> None:
        copy_to_clipboard('\n'.join(self._selected_ids()))

    def _copy_command(self) -> None:
        # As with Run, disabled cases run only if nothing else is selected.
        disabled = all(case.disabled for case in self._tree.selected_cases())
        name = self._session.connection.name
        copy_to_clipboard(
            shell_commands.rerun_command(name, self._selected_ids(), disabled=disabled)
        )

    def _show_menu(self, position: Any) -> None:
        menu = popup_menu(self._tree)
        menu.addActions([self.run_selected, self.until_fail, self.debug_selected])
        menu.addSeparator()
        menu.addActions([self.edit, self.copy_id, self.copy_command])
        menu.popup(self._tree.viewport().mapToGlobal(position))
