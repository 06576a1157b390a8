"""Keeps what each process of the last coverage run has counted, for `--covering`."""

import hashlib
import json
import os
import shutil
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from gtest_explorer.errors import UsageError
from gtest_explorer.system.files import cache_directory, checksum, digest
from gtest_explorer.system.gcov import reached_lines

_INDEX = 'index.json'


class CoverageStore:
    """Files are named by their checksums, as most processes count the same in most objects."""

    def __init__(self, roots: Iterable[str]) -> None:
        self._folder = cache_directory() / f'coverage-{digest(sorted(roots))}'
        # For the .gcno file of each object: its gcov, and the cases behind each .gcda file.
        self._objects: dict[str, Any] = {}

    def clear(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)
        self._folder.mkdir(0o700, parents=True)

    def add(self, notes: bytes, tool: Sequence[str], counts: Iterable[tuple[bytes, int]]) -> None:
        """Keep an object's counts, each with the number of its process."""
        processes: dict[str, list[int]] = {}
        for content, number in counts:
            processes.setdefault(self._keep(content), []).append(number)
        self._objects[self._keep(notes)] = tool, processes

    def finish(self, cases: Sequence[Sequence[str]], origins: Mapping[str, str]) -> None:
        """`cases` has each process's ids, and `origins` the source behind each compiled file."""
        checksums = {source: checksum(source) for source in origins.values()}
        index = {'objects': self._objects, 'cases': cases, 'origins': origins, 'sums': checksums}
        (self._folder / _INDEX).write_text(json.dumps(index))

    def covering(self, name: str, line: int | None) -> tuple[set[str], list[str]]:
        """Return the ids of the cases that reached a place, and its file if that has changed."""
        try:
            index = json.loads((self._folder / _INDEX).read_text())
        except (OSError, ValueError):
            raise UsageError('--covering needs an earlier `run --coverage DIR` here') from None
        files = {
            compiled: source
            for compiled, source in index['origins'].items()
            if source == name or source.endswith(f'/{name}')
        }
        if not files:
            raise UsageError(f'--covering: the last coverage run has no code in {name}')
        ids: set[str] = set()
        for notes, (tool, processes) in index['objects'].items():
            content = (self._folder / notes).read_bytes()
            if any(os.fsencode(os.path.basename(each)) in content for each in files):
                for counts, numbers in processes.items():
                    reached = self._reached(tool, notes, counts)
                    lines = set().union(*(reached.get(each, ()) for each in files))
                    if line in lines if line else lines:
                        ids.update(id_ for number in numbers for id_ in index['cases'][number])
        return ids, sorted({s for s in files.values() if checksum(s) != index['sums'][s]})

    def _reached(self, tool: Sequence[str], notes: str, counts: str) -> dict[str, set[int]]:
        with tempfile.TemporaryDirectory() as folder:
            os.symlink(self._folder / notes, f'{folder}/object.gcno')
            os.symlink(self._folder / counts, f'{folder}/object.gcda')
            return reached_lines(tool, f'{folder}/object.gcda')

    def _keep(self, content: bytes) -> str:
        file = self._folder / hashlib.sha256(content).hexdigest()[:32]
        if not file.exists():
            file.write_bytes(content)
        return file.name
