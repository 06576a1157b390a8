"""The names that the panels take from Qt, alike in Qt 5 and Qt 6."""

from collections.abc import Callable
from typing import Any

from python_qt_binding import QtCore, QtGui, QtWidgets

__all__ = ['QtCore', 'QtGui', 'QtWidgets']

Qt = QtCore.Qt
Signal = QtCore.Signal
Role = Qt.ItemDataRole
QAction = getattr(QtGui, 'QAction', None) or QtWidgets.QAction


class DelayedCall(QtCore.QTimer):  # type: ignore[misc]
    """A callable that runs `action` after a delay. Calls made during the delay share that run."""

    def __init__(self, parent: Any, milliseconds: int, action: Callable[[], None]) -> None:
        super().__init__(parent)
        self.setSingleShot(True)
        self.setInterval(milliseconds)
        self.timeout.connect(action)

    def __call__(self) -> None:
        if not self.isActive():
            self.start()
