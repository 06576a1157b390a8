"""The top of both panels: the choice of server, its state, and notices."""

import itertools
import os
import time
from collections.abc import Callable, Mapping
from functools import partial

from gtest_explorer.ros.client import DEFAULT_SERVER
from gtest_explorer.rqt.link.connection import Connection, LinkState
from gtest_explorer.rqt.link.own_server import OwnServer
from gtest_explorer.rqt.qt import QtWidgets
from gtest_explorer.rqt.widgets import icons
from gtest_explorer.rqt.widgets.layouts import (
    copy_to_clipboard,
    fill,
    open_file_dialog,
    row,
)
from gtest_explorer.rqt.widgets.plain_text import PathLabel, plain_label, tooltip
from gtest_explorer.text import printable, shorten

_LINK_ICONS = {
    LinkState.NO_SERVER: 'not_run',
    LinkState.CONNECTING: 'running',
    LinkState.CONNECTED: 'passed',
    LinkState.LOST: 'errored',
    LinkState.AMBIGUOUS: 'errored',
}
_MAX_NOTICE = 500
# A server that ends sooner than this after a restart is not started again.
_RESTART_SECONDS = 10
_NUMBERS = itertools.count(1)
_EXPOSED_WARNING = '; other machines that see this panel can see its server too'


class Notice(QtWidgets.QFrame):  # type: ignore[misc]
    """An inline message that stays until it is dismissed. Unlike a dialog, it blocks nothing."""

    def __init__(self) -> None:
        super().__init__()
        self.setFrameShape(QtWidgets.QFrame.Shape.StyledPanel)
        self.label = plain_label()
        self.label.setWordWrap(True)
        self._command = ''
        self.copy_button = QtWidgets.QPushButton('Copy')
        self.copy_button.clicked.connect(lambda: copy_to_clipboard(self._command))
        dismiss = QtWidgets.QPushButton('Dismiss')
        dismiss.clicked.connect(self.hide)
        self._choices = row()
        parts = self.label, self._choices, self.copy_button, dismiss
        fill(self, row(*parts, growing=self.label), 4)
        self.hide()

    def show_message(self, text: str, command: str = '') -> None:
        """Show `text`, and below it any `command`, with a button that copies the command."""
        self._command = printable(command)
        self.label.setText(printable(shorten(f'{text}\n{command}'.strip(), _MAX_NOTICE)))
        self.copy_button.setVisible(bool(command))
        for button in self._choices.findChildren(QtWidgets.QPushButton):
            button.hide()
            button.deleteLater()
        self.show()

    def offer(self, text: str, choices: Mapping[str, Callable[[], object]]) -> None:
        """Show `text`, with a button for each choice."""
        self.show_message(text)
        for label, action in choices.items():
            self._choices.layout().addWidget(button := QtWidgets.QPushButton(label))
            button.clicked.connect(partial(self._choose, action))

    def _choose(self, action: Callable[[], object], *_: object) -> None:
        self.hide()
        action()


class ServerBar(QtWidgets.QWidget):  # type: ignore[misc]
    """The workspace and a button to change it, the server and its state.

    A panel puts `notice` at its foot, where it moves nothing from under the pointer.
    """

    def __init__(self, connection: Connection) -> None:
        super().__init__()
        self.folder = os.getcwd()
        self._connection = connection
        self._own_server: OwnServer | None = None
        self._own_name = ''
        self._may_restart_at: float | None = None
        self._is_restarting = False
        self.servers = QtWidgets.QComboBox()
        self.servers.setAccessibleName('Server')
        self.servers.setSizeAdjustPolicy(
            QtWidgets.QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        self.servers.setMinimumContentsLength(12)
        self.workspace = PathLabel()
        self.servers.activated.connect(lambda _: connection.choose(self.servers.currentText()))
        self._icon = QtWidgets.QLabel()
        self.state = plain_label()
        self.start_button = QtWidgets.QPushButton('Open…')
        self.start_button.setToolTip('Start a server for another workspace')
        self.start_button.clicked.connect(self._ask_for_folder)
        self.notice = Notice()
        parts = self.start_button, self.workspace, self.servers, self._icon, self.state
        fill(self, row(*parts, growing=self.workspace))
        connection.changed.connect(self._show_connection)
        connection.connected.connect(self._on_connected)
        connection.mailbox.failed.connect(self.notice.show_message)
        self._show_connection()

    def start_server(self, folder: str) -> None:
        """Start a server for the workspace in `folder`, and connect to it."""
        if not os.path.isdir(folder):
            if not self._connection.name:
                self._connection.leave()
            self.notice.show_message(f'The workspace {folder} is not a folder. Open another.')
            return
        self.stop_server()
        self.folder = os.path.abspath(folder)
        self._own_name = f'{DEFAULT_SERVER}_panel_{os.getpid()}_{next(_NUMBERS)}'
        self._may_restart_at, self._is_restarting = None, False
        self._start_own_server()
        self._connection.choose(self._own_name)

    @property
    def lasting_name(self) -> str:
        """The chosen server's name, unless that server ends with some panel."""
        name = self._connection.name
        return '' if name.startswith(f'{DEFAULT_SERVER}_panel_') else name

    def stop_server(self) -> None:
        """Stop the server that this bar started, if there is one."""
        if self._own_server:
            self._own_server.stop()
        self._own_server = None

    def _start_own_server(self) -> None:
        self._own_server = OwnServer(self.folder, self._own_name.lstrip('/'), self)
        self._own_server.ended.connect(self._on_own_server_ended)

    def _on_connected(self) -> None:
        self._may_restart_at = self._may_restart_at or time.monotonic()
        if not self._is_restarting:
            self.notice.hide()
        self._is_restarting = False

    def _on_own_server_ended(self, reason: str) -> None:
        """Under the same name, the tree stays, and every other panel finds it again."""
        if self._may_restart_at and time.monotonic() > self._may_restart_at:
            self._may_restart_at, self._is_restarting = time.monotonic() + _RESTART_SECONDS, True
            self._start_own_server()
            self.notice.show_message(f'{reason} It has been started again.')
            return
        if self._connection.name == self._own_name and not self._may_restart_at:
            self._connection.leave()
        self.notice.offer(reason, {'Start it again': partial(self.start_server, self.folder)})

    def _ask_for_folder(self) -> None:
        dialog = QtWidgets.QFileDialog(self, 'The built workspace to test', self.folder)
        dialog.setFileMode(QtWidgets.QFileDialog.FileMode.Directory)
        dialog.setOption(QtWidgets.QFileDialog.Option.ShowDirsOnly)
        open_file_dialog(dialog, self.start_server)

    def _show_connection(self) -> None:
        connection = self._connection
        names = sorted({*connection.servers, connection.name} - {''})
        if names != list(map(self.servers.itemText, range(self.servers.count()))):
            self.servers.clear()
            self.servers.addItems(names)
        self.servers.setToolTip(tooltip(connection.name))
        self.servers.setCurrentText(connection.name)
        self.servers.setVisible(bool(self.servers.count()))
        self._icon.setPixmap(icons.icon(_LINK_ICONS[connection.state]).pixmap(16, 16))
        is_exposed = self._own_server and not self._own_server.is_confined
        self.state.setText(connection.state.value + (_EXPOSED_WARNING if is_exposed else ''))
        starting = [self.folder] * (connection.name == self._own_name != '')
        folders = connection.presence.workspaces if connection.presence else starting
        self.workspace.show_path(', '.join(folders))
