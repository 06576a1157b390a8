"""The base class of both panels."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from gtest_explorer.errors import UsageError
from gtest_explorer.rqt.link.connection import Connection
from gtest_explorer.rqt.link.server_bar import ServerBar
from gtest_explorer.rqt.qt import QAction, QtCore, QtWidgets
from gtest_explorer.rqt.shell_commands import start_editor
from gtest_explorer.rqt.widgets.layouts import open_file_dialog
from gtest_explorer.system.garbage import collect_rarely

# Through this, Test Runs finds a Test Explorer in which to reveal a case.
OPEN_PANELS: list['Panel'] = []


class Panel(QtWidgets.QWidget):  # type: ignore[misc]
    """A widget with a connection to a server, a server bar, and settings that RQt saves."""

    def __init__(self, node: Any, title: str) -> None:
        """Create a ROS node in the context of RQt's `node`. Call `shut_down` to destroy it."""
        super().__init__()
        collect_rarely(is_long_lived=True)
        self.setObjectName(title.replace(' ', ''))
        self.setWindowTitle(title)
        self.node = node
        self.connection = Connection(node, self)
        OPEN_PANELS.append(self)
        self.server_bar = ServerBar(self.connection)
        # The combo boxes, checkable actions and splitters to save, by the key of their setting.
        self.saved_widgets: dict[str, Any] = {}

    def settings(self) -> dict[str, str]:
        """Return the settings to save. All are text, since an INI file gives back only text."""
        settings = {'server': self.server_bar.lasting_name, 'folder': self.server_bar.folder}
        for key, widget in self.saved_widgets.items():
            if isinstance(widget, QtWidgets.QComboBox):
                settings[key] = widget.currentData()
            elif isinstance(widget, QAction):
                settings[key] = 'on' if widget.isChecked() else 'off'
            else:
                settings[key] = bytes(widget.saveState()).hex()
        return settings

    def restore(self, settings: Mapping[str, str]) -> None:
        """Apply saved `settings`. A server that is already chosen stays chosen."""
        self.server_bar.folder = settings.get('folder') or self.server_bar.folder
        if settings.get('server') and not self.connection.name:
            self.connection.choose(settings['server'], pinned=False)
        for key in self.saved_widgets.keys() & settings.keys():
            widget, value = self.saved_widgets[key], settings[key]
            if isinstance(widget, QtWidgets.QComboBox):
                widget.setCurrentIndex(max(0, widget.findData(value)))
            elif isinstance(widget, QAction):
                widget.setChecked(value == 'on')
            else:
                with suppress(ValueError):
                    widget.restoreState(QtCore.QByteArray(bytes.fromhex(value)))

    def export(self, run_id: str) -> None:
        """Ask for a file, and write a run to it as an HTML page."""

        def write(file: str) -> None:
            self.connection.ask(
                lambda client: Path(file).write_text(client.wait(client.export(run_id)), 'utf-8'),
                lambda _: self.server_bar.notice.show_message(
                    'The report has been written to', file
                ),
            )

        dialog = QtWidgets.QFileDialog(self, 'Export as HTML', self.server_bar.folder, '*.html')
        dialog.setAcceptMode(QtWidgets.QFileDialog.AcceptMode.AcceptSave)
        dialog.setDefaultSuffix('html')
        dialog.selectFile(f'tests-{run_id}.html')
        open_file_dialog(dialog, write)

    def open_in_editor(self, file: str, line: int) -> None:
        """Open the user's editor at that line, or show why it cannot be opened."""
        try:
            start_editor(file, line)
        except UsageError as error:
            self.server_bar.notice.show_message(str(error), f'{file}:{line}')

    def enlarge_window(self) -> None:
        """Enlarge and centre the window, as RQt's default is too small for tree and source."""

        def grow() -> None:
            window, em = self.window(), self.fontMetrics().height()
            screen, area = window.screen().availableGeometry(), window.geometry()
            area.setSize(QtCore.QSize(74 * em, 44 * em).boundedTo(screen.size() * 0.95))
            area.moveCenter(screen.center())
            if area.width() > window.width():
                window.setGeometry(area)

        QtCore.QTimer.singleShot(0, grow)

    def reveal(self, case_id: str) -> bool:
        """Show a case in this panel's tree. Return whether it has one."""
        return False

    def shut_down(self) -> None:
        """Close the connection, and stop the server if this panel started it."""
        if self in OPEN_PANELS:
            OPEN_PANELS.remove(self)
        self.connection.close()
        # A timer that fired later would reach widgets that Qt has deleted.
        for timer in self.findChildren(QtCore.QTimer):
            timer.stop()
        self.server_bar.stop_server()
