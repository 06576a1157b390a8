"""Tells people about a build, as it happens."""

import shutil
from collections.abc import Iterable, Sequence
from typing import TextIO

from gtest_explorer.reporting.style import Style, is_terminal, one_line

_ERASE_LINE = '\r\x1b[K'


class BuildConsole:
    """On a terminal, each line of progress takes the place of the last."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._style = Style.of(stream)
        self._is_live = is_terminal(stream)
        self._has_progress = False

    def announce(self, word: str, text: str) -> None:
        self._write(f'{self._style.label(word, "green")} {one_line(text)}\n')

    def show(self, line: str) -> None:
        text = f'{"":12} {one_line(line)}'
        if self._is_live and ': warning: ' not in line:
            self._write(self._style.paint(text[: shutil.get_terminal_size().columns - 1], 'dim'))
        else:
            self._write(f'{text}\n')

    def lines(self, lines: Iterable[str]) -> None:
        self._write(''.join(f'{one_line(line)}\n' for line in lines))

    def erase_progress(self) -> None:
        self._write('')

    def _write(self, text: str) -> None:
        self._stream.write(_ERASE_LINE * self._has_progress + text)
        self._has_progress = bool(text) and not text.endswith('\n')
        self._stream.flush()

    def coverage(self, folder: str, rows: Sequence[tuple[str, int, int]]) -> None:
        """Show each package's reached lines and all its lines."""
        self.announce('Coverage', f'{folder}/index.html')
        total = 'total', sum(each[1] for each in rows), sum(each[2] for each in rows)
        self.lines(
            f'{f"{reached / lines:.1%}" if lines else "-":>12} {reached:>7} of {lines:<7} '
            f'lines in {package}'
            for package, reached, lines in (*rows, total)
        )
