"""Keeps what discovery learned on disk, for as long as the files behind it are unchanged."""

import hashlib
import json
import marshal
import os
import time
import zlib
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from gtest_explorer.system.files import cache_directory, digest, replacing, stamp

# The packages, an empty line, and the case ids of the last whole discovery.
IDS_FILE = 'ids'
_FORMAT = 4
_MAX_AGE = 30 * 24 * 3600
# A file's times may lag the clock by a tick of the kernel.
_TICK_NANOSECONDS = 20_000_000


class Cache:
    """A cache that cannot be read or written only costs time, and `failure` says why."""

    def __init__(self, root: str, *, refresh: bool = False) -> None:
        self._root = root
        self.failure = ''
        self._refresh = refresh

    def get(self, key: tuple[object, ...]) -> Any:
        if self._refresh:
            return None
        checksum, _, content = self.read(_file_of(key)).partition(b'\n')
        if content and checksum == b'%d' % zlib.crc32(content):
            entry = json.loads(content)
            if all(stamp(path) == value for path, value in entry['stamps'].items()):
                return entry['value']
        return None

    def put(self, key: tuple[object, ...], value: object, stamps: Mapping[str, str]) -> None:
        """Store `value`. Take the `stamps` before reading the files that it came from."""
        content = json.dumps({'stamps': stamps, 'value': value}).encode()
        self.write(_file_of(key), b'%d\n%b' % (zlib.crc32(content), content))

    def get_result(self, key: tuple[object, ...]) -> Any:
        """Return what `put_result` has stored, unless one of its files has been touched."""
        entry = self.get(key)
        return entry['result'] if entry and _statuses(entry['paths'])[0] == entry['sum'] else None

    def put_result(
        self, key: tuple[object, ...], result: object, paths: Iterable[str], began: int
    ) -> None:
        """Store the result of work that began at that time, and found its files as it went.

        This suits thousands of files. A folder among them stands for the names that it holds.
        """
        checksum, changed = _statuses(paths := sorted(set(paths)))
        if changed < began - _TICK_NANOSECONDS:
            self.put(key, {'result': result, 'paths': paths, 'sum': checksum}, {})

    def forget(self, key: tuple[object, ...]) -> None:
        with suppress(OSError):
            (self._folder / _file_of(key)).unlink()

    def read(self, name: str) -> bytes:
        """Return the content of a file in the cache, or nothing."""
        with suppress(OSError):
            return (self._folder / name).read_bytes()
        return b''

    def write(self, name: str, content: bytes) -> None:
        try:
            # A cached environment may hold secrets.
            self._folder.mkdir(0o700, parents=True, exist_ok=True)
            with replacing(self._folder / name) as file:
                file.write(content)
        except OSError as error:
            self.failure = f'listings cannot be cached: {error}'

    def prune(self) -> None:
        with suppress(OSError):
            for path in self._folder.iterdir():
                if time.time() - path.stat().st_mtime > _MAX_AGE:
                    path.unlink()

    @cached_property
    def _folder(self) -> Path:
        return cache_directory() / digest(_FORMAT, self._root)


def _statuses(paths: Iterable[str]) -> tuple[str, int]:
    """Return a digest of the files' statuses, and when the last of them changed."""
    statuses: list[tuple[int, ...]] = []
    for path in paths:
        try:
            status = os.stat(path)
            statuses.append(
                (status.st_ctime_ns, status.st_mtime_ns, status.st_ino, status.st_size)
            )
        except OSError as error:
            statuses.append((0, error.errno or 0))
    # Version 2 writes equal values alike, whether or not they are the same object.
    return hashlib.sha256(marshal.dumps(statuses, 2)).hexdigest(), max(statuses, default=(0,))[0]


def _file_of(key: tuple[object, ...]) -> str:
    return f'{digest(*key)}.json'
