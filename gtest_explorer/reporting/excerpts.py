"""A few lines of a source file."""

import os
from contextlib import suppress
from pathlib import Path

_LARGEST_FILE = 2 * 1024 * 1024
_LONGEST_LINE = 200


class Excerpts:
    """Reads each file once."""

    def __init__(self) -> None:
        self._files: dict[str, list[str]] = {}

    def around(self, file: str, line: int, margin: int) -> list[tuple[int, str]]:
        """Return that line and its neighbours with their numbers; none if it cannot be read."""
        if file not in self._files:
            self._files[file] = []
            with suppress(OSError, ValueError):
                if os.path.isfile(file) and os.path.getsize(file) <= _LARGEST_FILE:
                    self._files[file] = Path(file).read_text('utf-8-sig', 'replace').split('\n')
        lines = self._files[file]
        numbers = range(max(1, line - margin), min(len(lines), line + margin) + 1)
        return [(n, lines[n - 1][:_LONGEST_LINE]) for n in numbers] if line in numbers else []
