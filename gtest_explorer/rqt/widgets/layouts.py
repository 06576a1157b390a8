"""Small stock widgets and layouts, as both panels use them."""

from typing import Any

from gtest_explorer.rqt.qt import Qt, QtGui, QtWidgets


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


def combo_box(name: str, items: dict[str, str]) -> Any:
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
