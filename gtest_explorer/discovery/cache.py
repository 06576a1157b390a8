"""Keeps what discovery learned on disk, for as long as the files behind it are unchanged."""

import json
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from gtest_explorer.system.files import cache_directory, digest, replacing, stamp

# The packages, an empty line, and the case ids of the last whole discovery.
IDS_FILE = 'ids'
_FORMAT = 1
_MAX_AGE = 30 * 24 * 3600


def workspace_cache(root: str) -> Path:
    return cache_directory() / digest(_FORMAT, root)


class Cache:
    """A cache that cannot be read or written only costs time, and `failure` says why."""

    def __init__(self, root: str, *, refresh: bool = False) -> None:
        self.folder = workspace_cache(root)
        self.failure = ''
        self._refresh = refresh

    def get(self, key: tuple[object, ...]) -> Any:
        if self._refresh:
            return None
        with suppress(OSError, ValueError, KeyError, TypeError, AttributeError):
            entry = json.loads(self._path(key).read_bytes())
            if all(stamp(path) == value for path, value in entry['stamps'].items()):
                return entry['value']
        return None

    def put(self, key: tuple[object, ...], value: object, stamps: Mapping[str, str]) -> None:
        """Store `value`. Take the `stamps` before reading the files that it came from."""
        self.write(self._path(key), json.dumps({'stamps': stamps, 'value': value}).encode())

    def forget(self, key: tuple[object, ...]) -> None:
        with suppress(OSError):
            self._path(key).unlink()

    def write(self, path: Path, content: bytes) -> None:
        try:
            with replacing(path) as file:
                file.write(content)
        except OSError as error:
            self.failure = f'listings cannot be cached in {self.folder}: {error.strerror}'

    def prune(self) -> None:
        with suppress(OSError):
            for path in self.folder.iterdir():
                if time.time() - path.stat().st_mtime > _MAX_AGE:
                    path.unlink()

    def _path(self, key: tuple[object, ...]) -> Path:
        return self.folder / f'{digest(*key)}.json'
