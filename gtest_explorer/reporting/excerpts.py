"""A few lines of a source file."""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from gtest_explorer.results import StoredRun

MARGIN = 3
_LARGEST_FILE = 2 * 1024 * 1024
_LONGEST_LINE = 200


class Excerpts:
    """Reads each file once. Given a saved run's `sources`, it reads none."""

    def __init__(self, sources: Mapping[str, Mapping[int, str]] | None = None) -> None:
        self._files = dict(sources or {})
        self._reads = sources is None

    def around(self, file: str, line: int, margin: int = MARGIN) -> list[tuple[int, str]]:
        """Return that line and its neighbours with their numbers; none if it cannot be read."""
        if file not in self._files:
            self._files[file] = {}
            with suppress(OSError, ValueError):
                if self._reads and os.path.isfile(file) and os.path.getsize(file) <= _LARGEST_FILE:
                    text = Path(file).read_text('utf-8-sig', 'replace')
                    self._files[file] = dict(enumerate(text.split('\n'), 1))
        lines = self._files[file]
        numbers = range(line - margin, line + margin + 1) if line in lines else ()
        return [(n, lines[n][:_LONGEST_LINE]) for n in numbers if n in lines]


def sources_of(run: StoredRun) -> dict[str, dict[int, str]]:
    """Return the lines that the run's reports show."""
    excerpts, sources = Excerpts(run.sources), dict[str, dict[int, str]]()
    for result in (each for each in run.results if each.is_bad or each.flaky):
        for file, line in (
            (result.file, result.line),
            *((f.file, f.line) for f in result.failures),
        ):
            if lines := excerpts.around(file, line):
                sources.setdefault(file, {}).update(lines)
    return sources
