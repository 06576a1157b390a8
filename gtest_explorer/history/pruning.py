"""Keeps the history within its limits, without deleting a run that is still under way."""

import fcntl
import sqlite3
from contextlib import suppress
from pathlib import Path
from typing import IO

from gtest_explorer.history.artifacts import prune_artifacts
from gtest_explorer.history.database import Database, converting

KEPT_RUNS = 100
KEPT_BYTES = 200 * 1024 * 1024
KEPT_CASE_DAYS = 90
# However large the newest run is, it takes no more than this from the older ones.
RUN_BYTES = KEPT_BYTES // 5


class ActiveMark:
    """A locked file that says that a run is under way. The kernel unlocks it if we are killed."""

    def __init__(self, database: Database, run_id: str) -> None:
        self._file: IO[str] | None = None
        with suppress(OSError):  # Then the history cannot be written either, and says so.
            self._file = _mark_of(database, run_id).open('w')
            fcntl.flock(self._file, fcntl.LOCK_EX)

    def remove(self) -> None:
        if self._file:
            with self._file, suppress(OSError):
                Path(self._file.name).unlink()


def prune(database: Database, db: sqlite3.Connection, this_run: int, now: float) -> None:
    """Keep the newest runs that fit. An oversized run is deleted first."""
    runs = db.execute('SELECT number, id, size FROM runs ORDER BY number DESC').fetchall()
    with converting():
        runs = [(number, str(run_id), int(size)) for number, run_id, size in runs]
    newest = {number for number, _, _ in runs[:KEPT_RUNS]}
    total = 0
    for number, run_id, size in sorted(runs, key=lambda r: r[0] != this_run and r[2] > RUN_BYTES):
        size = min(size, RUN_BYTES) if number == this_run else size
        fits = number in newest and total + size <= KEPT_BYTES
        if fits or number == this_run or _is_active(database, run_id):
            total += size if fits else 0
            continue
        for table in ('results', 'problems', 'jobs'):
            db.execute(f'DELETE FROM {table} WHERE run = ?', (number,))
        db.execute('DELETE FROM runs WHERE number = ?', (number,))
    if not database.is_in_memory:
        prune_artifacts(database, {run_id for (run_id,) in db.execute('SELECT id FROM runs')})
    if this_run % KEPT_RUNS == 0:
        long_ago = now - KEPT_CASE_DAYS * 86400
        db.execute('DELETE FROM cases WHERE seen < ?', (long_ago,))
        db.execute('DELETE FROM failures WHERE time < ?', (long_ago,))
        db.execute('UPDATE cases SET flips = 0 WHERE flips AND flipped < ?', (long_ago,))


def _is_active(database: Database, run_id: str) -> bool:
    try:
        with (mark := _mark_of(database, run_id)).open() as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            mark.unlink()
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


def _mark_of(database: Database, run_id: str) -> Path:
    return database.path.with_name(f'active-{run_id}')
