"""A server that a panel starts for a folder, and stops when it closes."""

import os

from ament_index_python import get_package_prefix

from gtest_explorer.jobs import Ending
from gtest_explorer.rqt.qt import QtCore, Signal
from gtest_explorer.system.domains.environment import can_meet_confined_nodes

_STOP_MS = 10_000
_KEPT_LOG = 4096


class OwnServer(QtCore.QObject):  # type: ignore[misc]
    """A server in a child process, started on construction.

    `is_confined` says whether only this machine can discover it.
    """

    # A message with the reason, when the server ends without `stop`.
    ended = Signal(str)

    def __init__(self, folder: str, name: str, parent: QtCore.QObject) -> None:
        super().__init__(parent)
        self._log = b''
        # RQt's discovery settings are fixed by now, so confine the server only if we still see it.
        self.is_confined = can_meet_confined_nodes(os.environ)
        self._process = QtCore.QProcess(self)
        self._process.setWorkingDirectory(folder)
        self._process.setProcessChannelMode(QtCore.QProcess.ProcessChannelMode.MergedChannels)
        self._process.readyRead.connect(self._read)
        self._process.finished.connect(self._report_end)
        self._process.errorOccurred.connect(self._report_error)
        server = os.path.join(get_package_prefix('gtest_explorer'), 'lib/gtest_explorer/server')
        # With a parent-death signal, the server stops even if the panel is killed.
        with_death_signal = ['--pdeathsig', 'TERM', server]
        parameters = [
            '-p',
            'allow_build:=true',
            '-p',
            f'remote:={str(not self.is_confined).lower()}',
        ]
        self._process.start(
            'setpriv',
            [*with_death_signal, '--ros-args', '-r', f'__node:={name}', *parameters],
        )

    def stop(self) -> None:
        """Terminate the server without emitting `ended`, and kill it if it takes too long."""
        self._process.blockSignals(True)
        self._process.terminate()
        if not self._process.waitForFinished(_STOP_MS):
            self._process.kill()

    def _read(self) -> None:
        """Keep the end of the server's output, to explain an unexpected exit."""
        self._log = (self._log + bytes(self._process.readAll()))[-_KEPT_LOG:]

    def _report_end(self, code: int, status: object) -> None:
        is_killed = status == QtCore.QProcess.ExitStatus.CrashExit
        last_line = self._log.decode(errors='replace').strip().rpartition('\n')[2]
        said = f': {last_line}' if last_line and not is_killed else '.'
        self.ended.emit(f'The server {Ending.of_code(-code if is_killed else code)}{said}')

    def _report_error(self, error: object) -> None:
        if error == QtCore.QProcess.ProcessError.FailedToStart:
            self.ended.emit(f'The server cannot start: {self._process.errorString()}')
