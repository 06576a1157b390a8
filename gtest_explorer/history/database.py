"""Opens the history, and keeps an explorer going when it cannot be used."""

import fcntl
import sqlite3
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

_Result = TypeVar('_Result')

# Each step leads from one format version to the next. Add steps; never change one.
_MIGRATIONS = (
    """
    CREATE TABLE runs (
        number INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE, summary TEXT NOT NULL,
        size INTEGER NOT NULL DEFAULT 0);
    CREATE TABLE results (
        run INTEGER NOT NULL, position INTEGER NOT NULL, id TEXT NOT NULL, status TEXT NOT NULL,
        duration REAL NOT NULL, message TEXT NOT NULL, failures TEXT NOT NULL,
        output TEXT NOT NULL, round INTEGER NOT NULL, attempts INTEGER NOT NULL,
        leaked INTEGER NOT NULL, PRIMARY KEY (run, position)) WITHOUT ROWID;
    CREATE INDEX results_with_output ON results (run, id) WHERE output != '';
    CREATE TABLE problems (
        run INTEGER NOT NULL, severity TEXT NOT NULL, subject TEXT NOT NULL,
        message TEXT NOT NULL, output TEXT NOT NULL);
    CREATE INDEX problems_of_run ON problems (run);
    CREATE TABLE jobs (
        run INTEGER NOT NULL, target TEXT NOT NULL, slot INTEGER NOT NULL, start REAL NOT NULL,
        duration REAL NOT NULL, cases INTEGER NOT NULL, waited_for TEXT NOT NULL,
        troubled INTEGER NOT NULL);
    CREATE INDEX jobs_of_run ON jobs (run);
    CREATE TABLE cases (
        id TEXT PRIMARY KEY, status TEXT NOT NULL, duration REAL NOT NULL, run_id TEXT NOT NULL,
        recent TEXT NOT NULL, seen INTEGER NOT NULL) WITHOUT ROWID;
    CREATE TABLE targets (
        id TEXT PRIMARY KEY, passed_as TEXT NOT NULL, troubled INTEGER NOT NULL) WITHOUT ROWID;
    """,
)
FORMAT_VERSION = len(_MIGRATIONS)
_BUSY_SECONDS = 30


class NewerFormat(Exception):
    pass


class Database:
    """After a fault it carries on in memory, and `take_warning` says so once."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = threading.Lock()
        self._connection: sqlite3.Connection | None = None
        self._warning = ''

    def transact(self, work: Callable[[sqlite3.Connection], _Result], *, write: bool) -> _Result:
        with self._lock:
            try:
                return self._attempt(work, write)
            except (sqlite3.Error, OSError, NewerFormat) as error:
                self._recover(error)
            try:
                return self._attempt(work, write)
            except (sqlite3.Error, OSError, NewerFormat) as error:
                self._use_memory(error)
            return self._attempt(work, write)

    def take_warning(self) -> str:
        with self._lock:
            warning, self._warning = self._warning, ''
        return warning

    def close(self) -> None:
        with self._lock:
            self._disconnect()

    def _attempt(self, work: Callable[[sqlite3.Connection], _Result], write: bool) -> _Result:
        if self._connection is None:
            self.path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
            # SQLite does not wait for others while it switches a new file to WAL.
            with self.path.with_suffix('.lock').open('a') as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                self._connection = _connect(str(self.path))
        with self._connection:
            self._connection.execute('BEGIN IMMEDIATE' if write else 'BEGIN')
            return work(self._connection)

    def _recover(self, error: Exception) -> None:
        self._disconnect()
        # Its subclasses mean a full disk, a lock or the like; the class itself, damage.
        if type(error) is not sqlite3.DatabaseError:
            self._use_memory(error)
            return
        aside = self.path.with_name(f'{self.path.name}.damaged-{time.time_ns()}')
        for suffix in ('-wal', '-shm', ''):
            with suppress(OSError):
                Path(f'{self.path}{suffix}').rename(f'{aside}{suffix}')
        self._warning = f'the history is damaged ({error}), and was set aside as {aside}'

    def _use_memory(self, error: Exception) -> None:
        self._disconnect()
        self._connection = _connect(':memory:')
        self._warning = f'runs are not stored: the history {self.path} cannot be used: {error}'

    def _disconnect(self) -> None:
        if self._connection:
            with suppress(sqlite3.Error):
                self._connection.close()
        self._connection = None


def _connect(path: str) -> sqlite3.Connection:
    connection = sqlite3.connect(
        path, timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False
    )
    try:
        (version,) = connection.execute('PRAGMA user_version').fetchone()
        if version > FORMAT_VERSION:
            raise NewerFormat(f'it has format {version}, from a newer gtest_explorer')
        connection.execute('PRAGMA synchronous = NORMAL')
        connection.execute('PRAGMA journal_mode = WAL')
        for number, step in enumerate(_MIGRATIONS[version:], version + 1):
            connection.executescript(f'BEGIN; {step} PRAGMA user_version = {number}; COMMIT;')
    except BaseException:
        connection.close()
        raise
    return connection
