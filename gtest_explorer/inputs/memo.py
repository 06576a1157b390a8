"""Remembers the answer of some work for as long as all that the work read is unchanged."""

import os
import pickle
import time
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from gtest_explorer.inputs.contents import SMALL_BYTES, Inputs
from gtest_explorer.inputs.sharing import ros_log_folders, sees_all_inputs
from gtest_explorer.inputs.variables import steady
from gtest_explorer.observations import Observation
from gtest_explorer.system.accesses import Record, changed_records, looking_once
from gtest_explorer.system.files import bytecode_directory, cache_directory, digest, replacing
from gtest_explorer.system.observer import is_observed, observe, why_unobservable
from gtest_explorer.system.version import code_stamp

# The packages, an empty line, and the case ids of the last whole discovery.
IDS_FILE = 'ids'
_FORMAT = 6
_CHECKSUM_BYTES = len(digest())
_MAX_AGE = 30 * 24 * 3600
_MAY_WORK = ContextVar('may_work', default=True)
Key = tuple[object, ...]


class NotRemembered(Exception):
    """Raised in place of doing some work, within `from_memory_only`."""


@contextmanager
def from_memory_only() -> Iterator[None]:
    """In this block, `Memo.recall` does no work, and so needs to look at each path only once."""
    token = _MAY_WORK.set(False)
    try:
        with looking_once():
            yield
    finally:
        _MAY_WORK.reset(token)


class Answer(NamedTuple):
    """What some work has found out."""

    value: Any
    # False for an answer that may differ next time with the same inputs, as after a timeout.
    is_lasting: bool = True


class Entry(NamedTuple):
    value: Any
    # What the work read; None if that is unknown.
    inputs: bytes | None
    was_remembered: bool = False


class Memo:
    """One workspace's answers. A memo that cannot be read or written only costs time.

    A key holds all that an answer depends on besides files and `env`, the variables of its
    processes. Those processes must be given `steady(env)`.
    """

    def __init__(self, root: str, *, refresh: bool = False) -> None:
        """With `refresh`, all work is done again."""
        self.root = root
        self._refresh = refresh
        # Why something could not be stored.
        self.failure = ''

    def recall(
        self,
        key: Key,
        work: Callable[[], Answer],
        env: Mapping[str, str] | None = None,
        inputs_of: Callable[[Observation], bytes | None] = lambda seen: seen.inputs,
        *,
        walks_workspace: bool = False,
    ) -> Entry:
        """Return the answer of `work`, which is done only if one of its inputs has changed.

        `inputs_of` may add to those, or give None for an answer that must not be remembered.
        Work that `walks_workspace` passes colcon's logs, which always change and hold no package.
        """
        if is_observed():
            return Entry(work().value, b'')
        if (stored := self.load(key, env)) and (current := self.confirm(key, env, *stored)):
            return Entry(stored[0], current.records, was_remembered=True)
        if not _MAY_WORK.get():
            raise NotRemembered
        logs = [f'{each}/' for each in ros_log_folders(env or os.environ)]
        if walks_workspace and os.path.exists(f'{self.root}/log/COLCON_IGNORE'):
            logs.append(f'{self.root}/log/')
        private = tuple(each for each in logs if not f'{self.root}/'.startswith(each))
        answer, seen = observe(work, private=private)
        if seen.lacked_privilege:
            answer = work()
        may_keep = answer.is_lasting and sees_all_inputs(seen) and not seen.changes_own_input
        if may_keep and (records := inputs_of(seen)) is not None:
            inputs = Inputs.of(records, _is_small, within=self.root)
            # A file that changed while it was being read has no checksum.
            if all(inputs.checksums.values()):
                self.store(key, env, answer.value, inputs)
        return Entry(answer.value, None if seen.why_incomplete else seen.inputs)

    def load(self, key: Key, env: Mapping[str, str] | None) -> tuple[Any, Inputs] | None:
        """Return what was stored, whether or not its inputs have changed since."""
        if self._refresh or why_unobservable():
            return None
        stored = memoryview(self.read(digest(*key)))
        checksum, content = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
        if checksum != _checksum(content, env):
            return None
        value, inputs = pickle.loads(content)
        return value, inputs

    def confirm(
        self, key: Key, env: Mapping[str, str] | None, value: Any, inputs: Inputs
    ) -> Inputs | None:
        """Return the inputs of what was loaded, unless they have changed. Store any new times."""
        if (current := inputs.renewed()) and current is not inputs:
            self.store(key, env, value, current)
        return current

    def store(self, key: Key, env: Mapping[str, str] | None, value: Any, inputs: Inputs) -> None:
        content = pickle.dumps((value, inputs))
        self.write(digest(*key), _checksum(content, env) + content)

    def forget(self, key: Key) -> None:
        with suppress(OSError):
            (self._folder / digest(*key)).unlink()

    def read(self, name: str) -> bytes:
        """Return the content of a file in the memo's folder, or nothing."""
        with suppress(OSError), open(f'{self._folder}/{name}', 'rb', buffering=0) as file:
            return file.readall()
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
            for path in (*self._folder.iterdir(), *bytecode_directory().glob('*')):
                if time.time() - path.stat().st_mtime > _MAX_AGE:
                    path.unlink()

    @cached_property
    def _folder(self) -> Path:
        return cache_directory() / digest(_FORMAT, self.root)


def has_changed(inputs: bytes | None) -> bool:
    """Return whether any of them has. Unknown inputs count as changed."""
    return inputs is None or any(changed_records(inputs))


def _is_small(file: Record) -> bool:
    """Choose the files that count by content: each call of colcon writes its scripts again."""
    return file.size <= SMALL_BYTES


def _checksum(content: bytes | memoryview, env: Mapping[str, str] | None) -> bytes:
    """Return what changes with an entry's content and variables, with our code and the host."""
    return digest(
        zlib.crc32(content), _digest_of(tuple((env or {}).items())), code_stamp()
    ).encode()


@lru_cache(64)
def _digest_of(variables: tuple[tuple[str, str], ...]) -> str:
    return digest(sorted(steady(dict(variables)).items()))
