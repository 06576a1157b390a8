"""Shorthands for Qt: layouts, stock widgets, fonts, the theme and the clipboard."""

from collections.abc import Callable
from typing import Any

from gtest_explorer.rqt.qt import Qt, QtGui, QtWidgets


def fixed_font() -> Any:
    font = QtGui.QFontDatabase.systemFont(QtGui.QFontDatabase.SystemFont.FixedFont)
    font.setStyleHint(QtGui.QFont.StyleHint.Monospace)
    return font


def is_dark(widget: Any) -> bool:
    """Return whether the widget's theme has a dark background."""
    return bool(widget.palette().base().color().lightness() < 128)


def row(*widgets: Any, growing: Any = None) -> Any:
    """Return a widget with `widgets` side by side. `growing`, one of them, gets the spare room."""
    return _boxed(QtWidgets.QHBoxLayout, widgets, growing)


def column(*widgets: Any, growing: Any = None) -> Any:
    """Return a widget with `widgets` stacked. `growing`, one of them, gets the spare room."""
    return _boxed(QtWidgets.QVBoxLayout, widgets, growing)


def fill(parent: Any, content: Any, margin: int = 0) -> None:
    """Make `content` take up all of `parent`, but for a margin in pixels."""
    layout = QtWidgets.QVBoxLayout(parent)
    layout.setContentsMargins(margin, margin, margin, margin)
    layout.addWidget(content)


def splitter(*widgets: Any, sizes: list[int], vertical: bool = False) -> Any:
    """Return a QSplitter of `widgets`, which start in the proportions of `sizes`."""
    made = QtWidgets.QSplitter(Qt.Orientation.Vertical if vertical else Qt.Orientation.Horizontal)
    for widget in widgets:
        made.addWidget(widget)
    made.setSizes(sizes)
    return made


def combo_box(name: str, items: dict[str, str]) -> Any:
    """Return a combo box with `name` as its tooltip. `items` maps each value to its text."""
    box = QtWidgets.QComboBox()
    box.setAccessibleName(name)
    box.setToolTip(name)
    for value, text in items.items():
        box.addItem(text, value)
    return box


def popup_menu(parent: Any) -> Any:
    """Return an empty menu that deletes itself when it closes."""
    menu = QtWidgets.QMenu(parent)
    menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    return menu


def open_file_dialog(dialog: Any, use: Callable[[str], None]) -> None:
    def clear_away(_: int) -> None:
        # Its completion popup would outlive it, and swallow the next click and every key.
        for completer in dialog.findChildren(QtWidgets.QCompleter):
            completer.popup().hide()
        dialog.deleteLater()

    dialog.fileSelected.connect(use)
    dialog.finished.connect(clear_away)
    dialog.open()


def copy_to_clipboard(text: str) -> None:
    QtWidgets.QApplication.clipboard().setText(text)


def _boxed(kind: Any, widgets: tuple[Any, ...], growing: Any) -> Any:
    box = QtWidgets.QWidget()
    layout = kind(box)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(4)
    for widget in widgets:
        layout.addWidget(widget, int(widget is growing))
    return box
