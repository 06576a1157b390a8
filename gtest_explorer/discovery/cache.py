"""Keeps what discovery learned on disk, for as long as the files behind it are unchanged."""

import json
import time
import zlib
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from gtest_explorer.system.files import cache_directory, digest, replacing, stamp

# The packages, an empty line, and the case ids of the last whole discovery.
IDS_FILE = 'ids'
_FORMAT = 4
_MAX_AGE = 30 * 24 * 3600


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


def _file_of(key: tuple[object, ...]) -> str:
    return f'{digest(*key)}.json'
