"""Shows text literally where Qt would read it as markup: test names may hold anything."""

import html
from typing import Any

from gtest_explorer.rqt.qt import Qt, QtWidgets
from gtest_explorer.text import printable, shorten

_MAX_TOOLTIP = 1000


def tooltip(text: str) -> str:
    """Return `text` as escaped HTML, since a tooltip has no plain-text mode."""
    escaped = html.escape(printable(shorten(text, _MAX_TOOLTIP)))
    return f'<p style="white-space: pre">{escaped}</p>'


def menu_text(text: str) -> str:
    """Escape `text` for a menu, where '&' marks a mnemonic and a tab starts a shortcut."""
    return printable(text).replace('&', '&&').replace('\t', ' ')


def plain_label(text: str = '') -> Any:
    """Return a selectable label that never interprets markup."""
    label = QtWidgets.QLabel(text)
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    # Otherwise a long text would widen the window.
    label.setMinimumWidth(1)
    return label


class PathLabel(QtWidgets.QLabel):  # type: ignore[misc]
    """Shows a path in bold, and drops its start when there is no room."""

    def __init__(self) -> None:
        super().__init__()
        self.path = ''
        self.setTextFormat(Qt.TextFormat.PlainText)
        font = self.font()
        font.setBold(True)
        self.setFont(font)
        self.setMinimumWidth(6 * self.fontMetrics().height())
        self.setSizePolicy(
            QtWidgets.QSizePolicy.Policy.Ignored, QtWidgets.QSizePolicy.Policy.Fixed
        )

    def show_path(self, path: str) -> None:
        self.path = printable(path)
        self.setToolTip(tooltip(path))
        self.resizeEvent(None)

    def resizeEvent(self, event: Any) -> None:
        self.setText(
            self.fontMetrics().elidedText(self.path, Qt.TextElideMode.ElideLeft, self.width())
        )
