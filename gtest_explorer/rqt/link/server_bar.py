"""The top of both panels: the choice of server, its state, and notices."""

import os

from gtest_explorer.ros.client import DEFAULT_SERVER
from gtest_explorer.rqt.link.connection import Connection, LinkState
from gtest_explorer.rqt.link.own_server import OwnServer
from gtest_explorer.rqt.qt import QtWidgets
from gtest_explorer.rqt.widgets import icons
from gtest_explorer.rqt.widgets.layouts import column, copy_to_clipboard, fill, row
from gtest_explorer.rqt.widgets.plain_text import plain_label
from gtest_explorer.text import printable, shorten

_LINK_ICONS = {
    LinkState.NO_SERVER: 'not_run',
    LinkState.CONNECTING: 'running',
    LinkState.CONNECTED: 'passed',
    LinkState.LOST: 'errored',
}
_MAX_NOTICE = 500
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
        fill(self, row(self.label, self.copy_button, dismiss, growing=self.label), 4)
        self.hide()

    def show_message(self, text: str, command: str = '') -> None:
        """Show `text`, and below it any `command`, with a button that copies the command."""
        self._command = printable(command)
        self.label.setText(printable(shorten(f'{text}\n{command}'.strip(), _MAX_NOTICE)))
        self.copy_button.setVisible(bool(command))
        self.show()


class ServerBar(QtWidgets.QWidget):  # type: ignore[misc]
    """A list of servers, the connection's state, a button that starts a server, and a Notice."""

    def __init__(self, connection: Connection) -> None:
        super().__init__()
        self.folder = os.getcwd()
        self._connection = connection
        self._own_server: OwnServer | None = None
        self.servers = QtWidgets.QComboBox()
        self.servers.setAccessibleName('Server')
        self.servers.setSizeAdjustPolicy(QtWidgets.QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.servers.activated.connect(lambda _: connection.choose(self.servers.currentText()))
        self._icon = QtWidgets.QLabel()
        self.state = plain_label()
        self.start_button = QtWidgets.QPushButton('Start a server…')
        self.start_button.clicked.connect(self._ask_for_folder)
        self.notice = Notice()
        parts = plain_label('Server'), self.servers, self._icon, self.state, self.start_button
        fill(self, column(row(*parts, growing=self.state), self.notice))
        connection.changed.connect(self._show_connection)
        connection.connected.connect(self.notice.hide)
        connection.mailbox.failed.connect(self.notice.show_message)
        self._show_connection()

    def start_server(self, folder: str) -> None:
        """Start a server for the workspace in `folder`, and connect to it."""
        self.stop_server()
        self.folder = folder
        is_taken = DEFAULT_SERVER in self._connection.servers
        name = DEFAULT_SERVER + (f'_{os.getpid()}' if is_taken else '')
        self._own_server = OwnServer(folder, name.lstrip('/'), self)
        self._own_server.ended.connect(self.notice.show_message)
        self._connection.choose(name)

    def stop_server(self) -> None:
        """Stop the server that this bar started, if there is one."""
        if self._own_server:
            self._own_server.stop()
        self._own_server = None

    def _ask_for_folder(self) -> None:
        dialog = QtWidgets.QFileDialog(self, 'The built workspace to test', self.folder)
        dialog.setFileMode(QtWidgets.QFileDialog.FileMode.Directory)
        dialog.setOption(QtWidgets.QFileDialog.Option.ShowDirsOnly)
        dialog.fileSelected.connect(self.start_server)
        dialog.open()

    def _show_connection(self) -> None:
        connection = self._connection
        self.servers.clear()
        self.servers.addItems(sorted({*connection.servers, connection.name} - {''}))
        self.servers.setCurrentText(connection.name)
        self.servers.setVisible(bool(self.servers.count()))
        self._icon.setPixmap(icons.icon(_LINK_ICONS[connection.state]).pixmap(16, 16))
        is_exposed = self._own_server and not self._own_server.is_confined
        self.state.setText(connection.state.value + (_EXPOSED_WARNING if is_exposed else ''))
        self.start_button.setVisible(connection.state in (LinkState.NO_SERVER, LinkState.LOST))
