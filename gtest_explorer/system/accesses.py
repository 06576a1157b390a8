"""The observer's records: an access to a path, and the state of that path."""

import ctypes
import os
import stat
import struct
import sys
import time
from collections.abc import Iterable, Iterator
from enum import IntEnum
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

_RECORD = struct.Struct('=B?HIQQqqQI')
_CODEC = sys.getfilesystemencoding(), sys.getfilesystemencodeerrors()
# File times lag the clock by a tick of the kernel.
_TICK_SECONDS = 0.021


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
    offset, size = 0, len(inputs)
    while size and (offset := library().observer_first_change(inputs, size, offset)) < size:
        yield (record := _record_at(inputs, offset))
        offset += record.encoded_size


def look_at(path: str, access: int = Access.READ) -> Record:
    """Return the record that such an access would get now."""
    head = ctypes.create_string_buffer(_RECORD.size)
    library().observer_look(head, access, os.fsencode(path))
    return Record._make((*_RECORD.unpack(head.raw), path))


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
    signatures: tuple[tuple[Any, Any, list[Any]], ...] = (
        (loaded.observer_start, pointer, [ctypes.c_int, ctypes.c_int]),
        (loaded.observer_stop, ctypes.c_ssize_t, [pointer, pointer]),
        (loaded.observer_release, None, [pointer]),
        (loaded.observer_first_change, size, [ctypes.c_char_p, size, size]),
        (loaded.observer_look, None, [pointer, ctypes.c_int, ctypes.c_char_p]),
    )
    for function, result, arguments in signatures:
        function.restype, function.argtypes = result, arguments
    return loaded
