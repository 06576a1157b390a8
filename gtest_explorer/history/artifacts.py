"""Keeps the files of bad cases beside the history, for as long as their run is stored."""

import itertools
import os
import shutil
import threading
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from gtest_explorer.history.database import Database
from gtest_explorer.jobs import Outcome
from gtest_explorer.model import Problem, Severity
from gtest_explorer.plain_data import replace

RUN_BYTES = 256 * 1024 * 1024
ALL_BYTES = 1024 * 1024 * 1024


class RunArtifacts:
    """The artifacts of one run. Any thread may add to them."""

    def __init__(self, database: Database, run_id: str) -> None:
        self._database = database
        self._run_id = run_id
        self._numbers = itertools.count(1)
        self._lock = threading.Lock()
        self._room = RUN_BYTES

    def stored(self, outcome: Outcome) -> Outcome:
        """Write an outcome's files, and return it with their paths in its bad results."""
        files, outcome = outcome.files, replace(outcome, files=())
        try:
            with self._lock:
                if (size := sum(len(content) for _, content in files)) > self._room:
                    raise OSError(f'this run has reached its limit of {RUN_BYTES >> 20} MiB')
                self._room -= size
            folder = _folder_of(self._database) / self._run_id / str(next(self._numbers))
            kept = tuple((name, write_below(folder, name, content)) for name, content in files)
        except (OSError, ValueError) as error:
            message = f'some artifacts are not kept: {getattr(error, "strerror", "") or error}'
            warning = Problem(Severity.WARNING, '', message)
            return replace(outcome, problems=(*outcome.problems, warning))
        results = (replace(r, artifacts=kept) if r.is_bad else r for r in outcome.results)
        return replace(outcome, results=tuple(results))


def write_below(folder: Path, name: str, content: bytes) -> str:
    """Write a file and return its path. Raise ValueError for a name that leaves the folder."""
    if {'', '.', '..'} & set(name.split('/')):
        raise ValueError(f'{name!r} is no name for an artifact')
    (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return str(path)


def prune_artifacts(database: Database, run_ids: Collection[str]) -> None:
    """Delete the artifacts of pruned runs, and then the oldest until the rest fit."""
    room = ALL_BYTES
    with suppress(OSError):
        for folder in sorted(_folder_of(database).iterdir(), key=os.path.getmtime, reverse=True):
            if folder.name in run_ids:
                room -= sum(each.stat().st_size for each in folder.rglob('*'))
            if folder.name not in run_ids or room < 0:
                shutil.rmtree(folder, ignore_errors=True)


def _folder_of(database: Database) -> Path:
    return database.path.with_suffix('.artifacts')
