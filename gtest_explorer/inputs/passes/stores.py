"""Where passes are kept: a folder, or a server that takes GET and PUT."""

import os
import threading
import time
import zlib
from collections.abc import Callable
from concurrent import futures
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Protocol, TypeVar

from gtest_explorer.system.files import replacing
from gtest_explorer.system.futures import complete
from gtest_explorer.system.threads import start_thread

MAX_BYTES = 64 * 1024 * 1024
REQUEST_SECONDS = 5.0
# A store may cost this much more time than it has saved.
_WASTED_SECONDS = 10.0
_Result = TypeVar('_Result')


class Backend(Protocol):
    """Each method may raise OSError."""

    def get(self, name: str) -> bytes | None:
        """Return up to MAX_BYTES of what has that name, or None if nothing has."""

    def put(self, name: str, content: bytes) -> None: ...


class Folder:
    def __init__(self, path: Path, *, must_exist: bool = False) -> None:
        self._path = path
        self._must_exist = must_exist

    def get(self, name: str) -> bytes | None:
        with suppress(FileNotFoundError), (self._path / name).open('rb') as file:
            with suppress(OSError):  # Its time says when it was last of use.
                os.utime(file.fileno())
            return file.read(MAX_BYTES)
        if self._must_exist and not self._path.is_dir():
            raise OSError('there is no such folder')
        return None

    def put(self, name: str, content: bytes) -> None:
        with replacing(self._path / name) as file:
            file.write(content)

    def prune(self, most_bytes: float) -> None:
        """Delete the entries that have gone unused the longest, until the others fit."""
        with suppress(OSError):
            entries = [(each.stat(), each.path) for each in os.scandir(self._path)]
            for status, path in sorted(entries, key=lambda each: -each[0].st_mtime):
                if (most_bytes := most_bytes - status.st_size) < 0:
                    os.unlink(path)


class Store:
    """Compresses entries, and turns every fault of a backend into a miss and one warning."""

    def __init__(self, backend: Backend, title: str, *, may_hang: bool) -> None:
        self._backend = backend
        self._title = title
        self._may_hang = may_hang
        self._can_read = self._can_write = True
        self._credit = _WASTED_SECONDS
        self._lock = threading.Lock()
        self.warning = ''

    def get(self, name: str, parse: Callable[[bytes], _Result]) -> _Result | None:
        """Return a parsed entry. `parse` raises ValueError for a damaged one."""
        try:
            if (
                self._can_read
                and (packed := self._ask(lambda: self._backend.get(name))) is not None
            ):
                return parse(_unpacked(packed))
        except OSError as error:
            self._can_read = self._can_write = False
            self._warn(f'cannot be read, so this run goes on without it: {_cause(error)}')
        except ValueError as error:
            self._warn(f'has a damaged entry, {name}: {error}')
        return None

    def put(self, name: str, content: bytes) -> None:
        try:
            if self._can_write and len(content) <= MAX_BYTES:
                self._ask(lambda: self._backend.put(name, zlib.compress(content, 1)))
        except OSError as error:
            self._can_write = False
            self._warn(f'cannot be written: {_cause(error)}')

    def note_saving(self, seconds: float) -> None:
        with self._lock:
            self._credit += seconds

    def _ask(self, request: Callable[[], _Result]) -> _Result:
        if not self._may_hang:
            return request()
        if self._credit < 0:
            raise OSError('it is slower than running the tests')
        answer, began = futures.Future[_Result](), time.monotonic()
        # On a thread, as a network mount has no time limit, and a server may send very slowly.
        start_thread(partial(complete, answer, request), 'store')
        is_done = futures.wait([answer], REQUEST_SECONDS).done
        self.note_saving(began - time.monotonic())
        if not is_done:
            raise OSError(f'it did not answer within {REQUEST_SECONDS:g} s')
        return answer.result()

    def _warn(self, text: str) -> None:
        self.warning = self.warning or f'{self._title} {text}'


def _unpacked(packed: bytes) -> bytes:
    try:
        content = (stream := zlib.decompressobj()).decompress(packed, MAX_BYTES)
    except zlib.error as error:
        raise ValueError(str(error)) from None
    if not stream.eof:
        raise ValueError('it is cut short, or too large')
    return content


def _cause(error: OSError) -> str:
    return error.strerror or str(error)
