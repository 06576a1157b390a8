"""The observer's records: an access to a path, and the state of that path."""

import ctypes
import os
import re
import stat
import struct
import sys
import time
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from enum import IntEnum
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from gtest_explorer.expressions import expression

_RECORD = struct.Struct('=B?HIQQqqQI')
_CODEC = sys.getfilesystemencoding(), sys.getfilesystemencodeerrors()
# File times lag the clock by a tick of the kernel.
_TICK_SECONDS = 0.021
_MOST_TEXTS = 200
_CONFIRMED_SLOTS = 1 << 16
_CONFIRMED: ContextVar[Any] = ContextVar('confirmed', default=None)
_DESCRIBED = expression(rb'[0-3]/.{0,8190}', re.DOTALL)


class Access(IntEnum):
    READ = 0
    READ_LINK = 1
    RUN = 2
    LIST = 3
    WRITE = 4
    WRITE_TEMPORARY = 5
    BIND = 6
    CONNECT = 7
    BLIND = 8
    GROUP = 9


class Record(NamedTuple):
    """One access, and the state of its path just before. shim/observer.c has the same fields."""

    access: int
    # Whether it had changed so recently that another change could leave the same times.
    is_recent: bool
    length: int
    # 0 if nothing was there.
    mode: int
    inode: int
    size: int
    modified: int
    changed: int
    # A hash of a listed folder's names, or of a link's text.
    names: int
    group: int
    path: str

    @property
    def is_file(self) -> bool:
        return stat.S_ISREG(self.mode)

    @property
    def is_live(self) -> bool:
        """Whether its content can change without a trace, as that of a device does."""
        if self.is_file:
            return self.path.startswith(('/proc/', '/sys/'))
        return stat.S_ISCHR(self.mode) or stat.S_ISBLK(self.mode)

    @property
    def version(self) -> tuple[object, ...]:
        """Changes whenever a file's content does, unless `is_recent`."""
        return self.path, *self[4:8]

    @property
    def encoded_size(self) -> int:
        return _RECORD.size + self.length + 1


def encoded(records: Iterable[Record]) -> bytes:
    return b''.join(
        _RECORD.pack(*each[:-1]) + each.path.encode(*_CODEC) + b'\0' for each in records
    )


def records_in(inputs: bytes) -> Iterator[Record]:
    offset, size = 0, len(inputs)
    while offset < size:
        yield (record := _record_at(inputs, offset))
        offset += _RECORD.size + record[2] + 1


def changed_records(inputs: bytes) -> Iterator[Record]:
    """Yield the records whose paths are no longer as they were, or may not be."""
    offset, size, confirmed = 0, len(inputs), (_CONFIRMED.get(), _CONFIRMED_SLOTS)
    while (
        size
        and (offset := library().observer_first_change(inputs, size, offset, *confirmed)) < size
    ):
        yield (record := _record_at(inputs, offset))
        offset += record.encoded_size


@contextmanager
def looking_once() -> Iterator[None]:
    """In this block, a record that was unchanged once stays so. The block must change no input.

    The programs of a workspace all look for the same libraries in the same places.
    """
    token = _CONFIRMED.set((ctypes.c_uint64 * _CONFIRMED_SLOTS)())
    try:
        yield
    finally:
        _CONFIRMED.reset(token)


def look_at(path: str, access: int = Access.READ) -> Record:
    """Return the record that such an access would get now."""
    head = ctypes.create_string_buffer(_RECORD.size)
    library().observer_look(head, access, os.fsencode(path))
    return Record._make((*_RECORD.unpack(head.raw), path))


def partition(
    records: bytes,
    accesses: Iterable[int] = (),
    types: Iterable[int] = (),
    texts: Collection[str] = (),
) -> tuple[bytes, bytes]:
    """Return the records that may be of interest, and the others, without reading them here.

    Of interest is one of those accesses, a type of file such as S_IFREG, or a text in the path.
    """
    if len(texts) > _MOST_TEXTS or not records:
        return records, b''
    chosen, others = (ctypes.create_string_buffer(len(records)) for _ in range(2))
    bits = sum(1 << each for each in accesses), sum(1 << (each >> 12) for each in types)
    joined = os.fsencode(''.join(f'{each}\0' for each in texts))
    size = library().observer_partition(records, len(records), *bits, joined, chosen, others)
    return chosen.raw[:size], others.raw[: len(records) - size]


def files_among(records: bytes) -> Iterator[Record]:
    return records_in(partition(records, types=[stat.S_IFREG])[0])


def described(records: bytes, *, with_state: bool) -> bytes:
    """Return the accesses, and if asked their states without times, which only hold here."""
    text = ctypes.create_string_buffer(len(records))
    size = library().observer_describe(records, len(records), with_state, text)
    return text.raw[:size]


def is_description(text: bytes) -> bool:
    """Return whether it names reads as `described` does without their states."""
    *accesses, rest = text.split(b'\0')
    return not rest and all(map(_DESCRIBED.fullmatch, accesses))


def look_at_all(description: bytes) -> bytes:
    """Return the present records of the reads in a text that `is_description`."""
    size = len(description) + description.count(0) * (_RECORD.size - 1)
    records = ctypes.create_string_buffer(size)
    library().observer_look_at_all(description, len(description), records)
    return records.raw


def settled(accesses: list[tuple[str, int]]) -> list[Record]:
    """Return the records for paths just written, once their times can be trusted."""
    records = [look_at(*each) for each in accesses]
    if any(each.is_recent and each.access != Access.LIST for each in records):
        time.sleep(_TICK_SECONDS)
        return [look_at(each.path, each.access) if each.is_recent else each for each in records]
    return records


def _record_at(records: bytes, offset: int) -> Record:
    head, start = _RECORD.unpack_from(records, offset), offset + _RECORD.size
    return tuple.__new__(Record, (*head, records[start : start + head[2]].decode(*_CODEC)))


@cache
def library() -> ctypes.CDLL:
    """Return the observer's library. Raise OSError if it is not there."""
    folder, pointer, size = Path(__file__).parent, ctypes.c_void_p, ctypes.c_size_t
    path = next(folder.glob('libobserver*.so'), folder / 'libobserver.so')
    loaded = ctypes.CDLL(str(path), use_errno=True)
    number, text = ctypes.c_int, ctypes.c_char_p
    signatures: tuple[tuple[Any, Any, list[Any]], ...] = (
        (loaded.observer_start, pointer, [number, number]),
        (loaded.observer_stop, ctypes.c_ssize_t, [pointer, pointer]),
        (loaded.observer_take, ctypes.c_ssize_t, [pointer, pointer, size]),
        (loaded.observer_release, None, [pointer]),
        (loaded.observer_first_change, size, [text, size, size, pointer, size]),
        (loaded.observer_look, None, [pointer, number, text]),
        (loaded.observer_partition, size, [text, size, number, number, text, pointer, pointer]),
        (loaded.observer_describe, size, [text, size, number, pointer]),
        (loaded.observer_look_at_all, None, [text, size, pointer]),
    )
    for function, result, arguments in signatures:
        function.restype, function.argtypes = result, arguments
    return loaded
