"""Remembers the answer of some work for as long as all that the work read is unchanged."""

import os
import pickle
import time
import zlib
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from typing import Any, NamedTuple

from gtest_explorer.inputs.sharing import ros_log_folder, what_is_shared
from gtest_explorer.observations import Observation
from gtest_explorer.system.files import cache_directory, digest, modified, replacing
from gtest_explorer.system.observer import changed_records, is_observed, observe

_FORMAT = 5
_MAX_AGE = 30 * 24 * 3600


class Answer(NamedTuple):
    """What some work has found out."""

    value: Any
    # False for an answer that may differ next time with the same inputs, as after a timeout.
    is_lasting: bool = True


class Recalled(NamedTuple):
    value: Any
    # What the work read; None if that is unknown.
    inputs: bytes | None
    was_remembered: bool = False


class Memo:
    """One workspace's answers. A memo that cannot be read or written only costs time."""

    def __init__(self, root: str, scratch: str, *, refresh: bool = False) -> None:
        """Nothing in the folder `scratch` is an input. With `refresh`, all work is done again."""
        self._root = root
        self._scratch = scratch
        self._refresh = refresh
        # Why something could not be stored.
        self.failure = ''

    def recall(
        self,
        key: tuple[object, ...],
        work: Callable[[], Answer],
        env: Mapping[str, str] | None = None,
    ) -> Recalled:
        """Return the answer of `work`, which is done only if one of its inputs has changed.

        `key` holds all else that the answer depends on, and `env` is that of its processes.
        """
        if is_observed():
            return Recalled(work().value, None)
        name = digest(_our_version(), *key, sorted((env or {}).items()))
        if not self._refresh and (entry := self._load(name)) and not has_changed(entry[1]):
            return Recalled(*entry, was_remembered=True)
        logs = ros_log_folder(env or os.environ)
        answer, seen = observe(work, private=(f'{self._scratch}/', f'{logs}/'))
        if answer.is_lasting and _can_stand_for_later_work(seen, env or os.environ):
            self._store(name, answer.value, seen.inputs)
        return Recalled(answer.value, None if seen.why_incomplete else seen.inputs)

    def read(self, name: str) -> bytes:
        """Return the content of a file in the memo's folder, or nothing."""
        with suppress(OSError):
            return (self._folder / name).read_bytes()
        return b''

    def write(self, name: str, content: bytes) -> None:
        try:
            # A remembered environment may hold secrets.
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

    def _load(self, name: str) -> tuple[Any, bytes] | None:
        checksum, _, content = self.read(name).partition(b'\n')
        if checksum != b'%d' % zlib.crc32(content):
            return None
        value, inputs = pickle.loads(content)
        return value, inputs

    def _store(self, name: str, value: Any, inputs: bytes) -> None:
        content = pickle.dumps((value, inputs))
        self.write(name, b'%d\n%b' % (zlib.crc32(content), content))

    @cached_property
    def _folder(self) -> Path:
        return cache_directory() / digest(_FORMAT, self._root)


def has_changed(inputs: bytes) -> bool:
    return any(changed_records(inputs))


@cache
def _our_version() -> str:
    """Return what changes with our own code, whose classes the answers hold."""
    found = os.walk(Path(__file__).parents[1])
    paths = (f'{folder}/{name}' for folder, _, names in found for name in names)
    return digest(sorted((each, modified(each)) for each in paths if each.endswith('.py')))


def _can_stand_for_later_work(seen: Observation, env: Mapping[str, str]) -> bool:
    """Return False for work that had effects, asked a server, or read a file while it changed."""
    return not (what_is_shared(seen, env, None) or has_changed(seen.inputs))
