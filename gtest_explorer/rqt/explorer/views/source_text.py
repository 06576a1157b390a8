"""Reads a C++ source file, and colours it."""

import os
from typing import Any

from pygments.lexers import get_lexer_by_name
from pygments.styles import get_style_by_name

from gtest_explorer.plain_data import dataclass
from gtest_explorer.rqt.qt import QtGui
from gtest_explorer.rqt.widgets.layouts import is_dark

MAX_SOURCE_BYTES = 2 * 1024 * 1024
_MOST_COLOURED_LINES = 10_000
# For each line: the start, length and Pygments type of its tokens.
Tokens = list[list[tuple[int, int, Any]]]


@dataclass(frozen=True)
class SourceText:
    """A file's text and syntax tokens, or the reason why it cannot be shown."""

    text: str = ''
    tokens: Tokens | tuple[()] = ()
    # Completes a sentence that starts with the file's name; empty if the file was read.
    why_missing: str = ''


def read_source(file: str) -> SourceText:
    """Read and tokenise a file. Slow for a large one, and safe to call off the GUI thread."""
    if not os.path.isfile(file):
        return SourceText(why_missing='is not on this machine')
    if os.path.getsize(file) > MAX_SOURCE_BYTES:
        return SourceText(why_missing=f'is larger than the limit of {MAX_SOURCE_BYTES >> 20} MiB')
    with open(file, encoding='utf-8-sig', errors='replace') as stream:
        text = stream.read(MAX_SOURCE_BYTES)
    tokens: Tokens = [[]]
    column = 0
    for _, kind, value in get_lexer_by_name('cpp').get_tokens_unprocessed(text):
        for number, part in enumerate(value.split('\n')):
            if number:
                tokens.append([])
                column = 0
            if part.strip():
                tokens[-1].append((column, len(part), kind))
            column += len(part)
        if len(tokens) > _MOST_COLOURED_LINES:
            break
    return SourceText(text, tokens)


class Highlighter(QtGui.QSyntaxHighlighter):  # type: ignore[misc]
    """Colours an editor's text from the tokens that `read_source` found."""

    def __init__(self, editor: Any) -> None:
        super().__init__(editor.document())
        self._editor = editor
        self.prepare(())

    def prepare(self, tokens: Tokens | tuple[()]) -> None:
        """Set the tokens, and colours that suit the theme. Call it before setting the text."""
        self._tokens = tokens
        style = get_style_by_name('monokai' if is_dark(self._editor) else 'default')
        self._colours = {
            k: QtGui.QColor(f'#{each["color"]}') for k, each in style if each['color']
        }

    def highlightBlock(self, text: str) -> None:
        number = self.currentBlock().blockNumber()
        for start, length, kind in self._tokens[number] if number < len(self._tokens) else ():
            if kind in self._colours:
                self.setFormat(start, length, self._colours[kind])
