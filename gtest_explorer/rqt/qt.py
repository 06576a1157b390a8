"""Bridges Qt 5 and Qt 6, and keeps text from being taken for markup."""

import html
from collections.abc import Callable
from typing import Any

from python_qt_binding import QtCore, QtGui, QtWidgets

from gtest_explorer.text import printable, shorten

__all__ = ['QtCore', 'QtGui', 'QtWidgets']

Qt = QtCore.Qt
Signal = QtCore.Signal
Role = Qt.ItemDataRole
QAction = getattr(QtGui, 'QAction', None) or QtWidgets.QAction
_MAX_TOOLTIP = 1000


class Soon(QtCore.QTimer):  # type: ignore[misc]
    """Call it any number of times, and `action` happens once, shortly after the first."""

    def __init__(self, parent: Any, milliseconds: int, action: Callable[[], None]) -> None:
        super().__init__(parent)
        self.setSingleShot(True)
        self.setInterval(milliseconds)
        self.timeout.connect(action)

    def __call__(self) -> None:
        if not self.isActive():
            self.start()


def tooltip(text: str) -> str:
    """Qt guesses whether a tooltip is markup, so make it markup that says only `text`."""
    escaped = html.escape(printable(shorten(text, _MAX_TOOLTIP)))
    return f'<p style="white-space: pre">{escaped}</p>'


def menu_text(text: str) -> str:
    return printable(text).replace('&', '&&').replace('\t', ' ')


def plain_label(text: str = '') -> Any:
    label = QtWidgets.QLabel(text)
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    # Or a long text would widen the window.
    label.setMinimumWidth(1)
    return label


def fixed_font() -> Any:
    font = QtGui.QFontDatabase.systemFont(QtGui.QFontDatabase.SystemFont.FixedFont)
    font.setStyleHint(QtGui.QFont.StyleHint.Monospace)
    return font


def is_dark(widget: Any) -> bool:
    return bool(widget.palette().base().color().lightness() < 128)


def row(*widgets: Any, stretch: Any = None) -> Any:
    return _boxed(QtWidgets.QHBoxLayout, widgets, stretch)


def column(*widgets: Any, stretch: Any = None) -> Any:
    return _boxed(QtWidgets.QVBoxLayout, widgets, stretch)


def fill(parent: Any, content: Any, margin: int = 0) -> None:
    layout = QtWidgets.QVBoxLayout(parent)
    layout.setContentsMargins(margin, margin, margin, margin)
    layout.addWidget(content)


def splitter(*widgets: Any, sizes: list[int], vertical: bool = False) -> Any:
    made = QtWidgets.QSplitter(Qt.Orientation.Vertical if vertical else Qt.Orientation.Horizontal)
    for widget in widgets:
        made.addWidget(widget)
    made.setSizes(sizes)
    return made


def choice(name: str, items: dict[str, str]) -> Any:
    """A combo box, given each item's value and text."""
    box = QtWidgets.QComboBox()
    box.setAccessibleName(name)
    box.setToolTip(name)
    for value, text in items.items():
        box.addItem(text, value)
    return box


def popup_menu(parent: Any) -> Any:
    menu = QtWidgets.QMenu(parent)
    menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    return menu


def copy_to_clipboard(text: str) -> None:
    QtWidgets.QApplication.clipboard().setText(text)


def _boxed(kind: Any, widgets: tuple[Any, ...], stretch: Any) -> Any:
    box = QtWidgets.QWidget()
    layout = kind(box)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(4)
    for widget in widgets:
        layout.addWidget(widget, int(widget is stretch))
    return box
