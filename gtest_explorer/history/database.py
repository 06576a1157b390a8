"""Opens the history, and keeps an explorer going when it cannot be used."""

import fcntl
import os
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from gtest_explorer.system.files import state_directory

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
    """
    CREATE TABLE shortcuts (
        target TEXT PRIMARY KEY, passed_unsplit TEXT NOT NULL DEFAULT '',
        never_split INTEGER NOT NULL DEFAULT 0, never_overlap INTEGER NOT NULL DEFAULT 0
    ) WITHOUT ROWID;
    """,
    """
    ALTER TABLE shortcuts ADD never_fork INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE shortcuts ADD never_overcommit INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE shortcuts ADD cpus REAL NOT NULL DEFAULT 1;
    ALTER TABLE shortcuts ADD peak_megabytes INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE jobs ADD cpu_seconds REAL NOT NULL DEFAULT 0;
    ALTER TABLE jobs ADD peak_megabytes INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE jobs ADD names TEXT NOT NULL DEFAULT '[]';
    ALTER TABLE jobs ADD bad_names TEXT NOT NULL DEFAULT '[]';
    ALTER TABLE jobs ADD seed INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE results ADD properties TEXT NOT NULL DEFAULT '';
    ALTER TABLE results ADD file TEXT NOT NULL DEFAULT '';
    ALTER TABLE results ADD line INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE results ADD host TEXT NOT NULL DEFAULT '';
    ALTER TABLE cases ADD build TEXT NOT NULL DEFAULT '';
    ALTER TABLE cases ADD flips INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE cases ADD flipped INTEGER NOT NULL DEFAULT 0;
    UPDATE cases SET flips = 2 * (length(recent) - length(replace(recent, 'k', ''))),
        flipped = seen WHERE recent GLOB '*k*';
    """,
    """
    ALTER TABLE shortcuts ADD never_watch INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE shortcuts ADD watched TEXT NOT NULL DEFAULT '';
    ALTER TABLE shortcuts ADD shares TEXT NOT NULL DEFAULT '';
    ALTER TABLE results RENAME properties TO details;
    UPDATE results SET details = '{"properties": ' || details || '}' WHERE details != '';
    """,
    """
    CREATE TABLE failures (
        id TEXT PRIMARY KEY, time REAL NOT NULL, circumstances TEXT NOT NULL) WITHOUT ROWID;
    """,
)
FORMAT_VERSION = len(_MIGRATIONS)
_BUSY_SECONDS = 30
# SQLite waits for a lock in C, where Ctrl-C is not noticed, so it waits in short turns.
_TURN_SECONDS = 0.05
_HURRIED_SECONDS = 0.3
# SQLite's words for faults of the machine, not the file. Python 3.10 does not give the codes.
_LOCKED = ('database is locked', 'database table is locked', 'locking protocol')
_UNUSABLE = ('disk I/O error', 'disk is full', 'unable to open', 'readonly', 'permission denied')
# SQLite quotes a damaged schema in its message, which may then be no text.
_FAULTS = (sqlite3.Error, OSError, UnicodeDecodeError)


class _Unusable(OSError):
    """The file may be sound, but cannot be used now."""


class GaveUp(Exception):
    """The history was locked, and the caller was in a hurry."""


@contextmanager
def converting() -> Iterator[None]:
    """Count a row that makes no sense to the block as damage. Any other error of ours is none."""
    try:
        yield
    except (ValueError, TypeError, LookupError, ArithmeticError) as error:
        raise sqlite3.DatabaseError(f'a row cannot be read: {error}') from error


class Database:
    """One SQLite file. After a fault it starts afresh or carries on in memory, with a warning."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._lock = threading.Lock()
        self._connection: sqlite3.Connection | None = None
        self._warning = ''
        self.is_in_memory = False

    @property
    def has_lost_runs(self) -> bool:
        """Whether stored runs are out of reach, or have just been set aside."""
        return self.is_in_memory or bool(self._warning)

    @cached_property
    def path(self) -> Path:
        return state_directory() / self._name

    def transact(
        self,
        work: Callable[[sqlite3.Connection], _Result],
        *,
        write: bool,
        is_hurried: Callable[[], bool] = lambda: False,
    ) -> _Result:
        """Do `work` in one transaction. It may be called again, and must convert what it reads."""
        with self._lock:
            for may_be_damaged in (True, False):
                try:
                    return self._when_unlocked(work, write, is_hurried)
                except _FAULTS as error:
                    self._disconnect()
                    if may_be_damaged and not self.is_in_memory and _is_damage(error):
                        self._set_aside(error)
                    else:
                        self._use_memory(error)
            return self._attempt(work, write)

    def note_loss(self) -> None:
        """Remember that verdicts up to now may be missing. That takes no space on a full disk."""
        with suppress(OSError):
            (mark := self.path.with_suffix('.lost')).touch()
            os.utime(mark, (time.time(), time.time()))

    def last_loss(self) -> float:
        """Return the time before which a stored verdict may not be a case's latest; or 0."""
        with suppress(OSError):
            return self.path.with_suffix('.lost').stat().st_mtime
        return 0

    def take_warning(self) -> str:
        """Return what has gone wrong since the last call, if anything."""
        warning, self._warning = self._warning, ''
        return warning

    def close(self) -> None:
        with self._lock:
            self._disconnect()

    def _when_unlocked(
        self,
        work: Callable[[sqlite3.Connection], _Result],
        write: bool,
        is_hurried: Callable[[], bool],
    ) -> _Result:
        began = time.monotonic()
        while True:
            try:
                return self._attempt(work, write)
            except (BlockingIOError, sqlite3.OperationalError) as error:
                if isinstance(error, sqlite3.Error) and not str(error).startswith(_LOCKED):
                    raise
            waited = time.monotonic() - began
            if waited > _HURRIED_SECONDS and is_hurried():
                self._warning = f'the end of this run is not stored: {self.path} is locked'
                raise GaveUp
            if waited > _BUSY_SECONDS:
                raise _Unusable(f'another program has kept {self.path} locked')
            time.sleep(_TURN_SECONDS / 10)

    def _attempt(self, work: Callable[[sqlite3.Connection], _Result], write: bool) -> _Result:
        if self._connection is None:
            self._connection = _connect(':memory:') if self.is_in_memory else self._open()
        with self._connection:
            self._connection.execute('BEGIN IMMEDIATE' if write else 'BEGIN')
            return work(self._connection)

    def _open(self) -> sqlite3.Connection:
        self.path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        # SQLite does not wait for others while it switches a new file to WAL.
        with self.path.with_suffix('.lock').open('a') as lock:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return _connect(str(self.path))

    def _set_aside(self, error: Exception) -> None:
        aside = self.path.with_name(f'{self.path.name}.damaged-{time.time_ns()}')
        for suffix in ('-wal', '-shm', ''):
            with suppress(OSError):  # The next attempt then fails, and turns to memory.
                Path(f'{self.path}{suffix}').rename(f'{aside}{suffix}')
        self.note_loss()
        self._warning = f'the history is damaged ({error}), and was set aside as {aside}'

    def _use_memory(self, error: Exception) -> None:
        self.is_in_memory = True
        self._warning = f'runs are not stored, as the history cannot be used: {error}'

    def _disconnect(self) -> None:
        if self._connection:
            with suppress(sqlite3.Error):
                self._connection.close()
        self._connection = None


def _is_damage(error: Exception) -> bool:
    if isinstance(error, sqlite3.OperationalError):
        return not any(words in str(error) for words in _UNUSABLE)
    return not isinstance(error, OSError)


def _connect(path: str) -> sqlite3.Connection:
    connection = sqlite3.connect(
        path, timeout=_TURN_SECONDS, isolation_level=None, check_same_thread=False
    )
    try:
        (version,) = connection.execute('PRAGMA user_version').fetchone()
        if version > FORMAT_VERSION:
            raise _Unusable(f'{path} has format {version}, from a newer gtest_explorer')
        connection.execute('PRAGMA synchronous = NORMAL')
        # Or a statement that changes many cases copies their pages to a temporary file.
        connection.execute('PRAGMA temp_store = MEMORY')
        connection.execute('PRAGMA journal_mode = WAL')
        for number, step in enumerate(_MIGRATIONS[version:], version + 1):
            connection.executescript(f'BEGIN; {step} PRAGMA user_version = {number}; COMMIT;')
    except BaseException:
        connection.close()
        raise
    return connection
