"""Keeps text from being taken for markup."""

import html
from typing import Any

from gtest_explorer.rqt.qt import Qt, QtWidgets
from gtest_explorer.text import printable, shorten

_MAX_TOOLTIP = 1000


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
