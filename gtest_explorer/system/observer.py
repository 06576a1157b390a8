"""Watches what some work, and every process that it starts, does to files and sockets.

shim/observer.c is the other end.
"""

import ctypes
import os
import re
import struct
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import suppress
from enum import IntEnum
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from gtest_explorer.observations import Contact, Observation, Write
from gtest_explorer.system.elf import loader_of
from gtest_explorer.system.threads import start_thread

_Result = TypeVar('_Result')
_RECORD = struct.Struct('=B?HIQQqqQ')
_INTERPRETER = re.compile(rb'#![ \t]*(/\S+)')
# The kernel makes up what is in these.
_NO_FILES = ('/proc/', '/sys/', '/dev/')
_this_thread = threading.local()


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


class Record(NamedTuple):
    """One access, and the state of its path just before."""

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
    path: str

    @property
    def encoded(self) -> bytes:
        return _RECORD.pack(*self[:-1]) + os.fsencode(self.path) + b'\0'


def observe(
    work: Callable[[], _Result], *, with_reads: bool = True, private: tuple[str, ...] = ()
) -> tuple[_Result, Observation]:
    """Do `work`, and return its result with what it did.

    Paths that start with one of `private` are left out. `work` must not hand anything to threads
    that it shares with others.
    """
    if why := _why_off() or (is_observed() and 'it is a part of other work'):
        return work(), Observation(why_incomplete=why)
    library, done = _library(), Future[tuple[_Result, Observation]]()

    def observed() -> tuple[_Result, Observation]:
        if not (observer := library.observer_start(with_reads)):
            why = f'this system refuses a seccomp listener: {os.strerror(ctypes.get_errno())}'
            return work(), Observation(why_incomplete=why)
        _this_thread.is_observed, records = True, ctypes.c_void_p()
        try:
            result = work()
            if (size := library.observer_stop(observer, ctypes.byref(records))) < 0:
                return result, Observation(why_incomplete='it touches too many files')
            return result, _observation(ctypes.string_at(records, size), private)
        finally:
            library.observer_stop(observer, ctypes.byref(records))
            library.observer_release(observer)

    def run() -> None:
        try:
            done.set_result(observed())
        except BaseException as error:
            done.set_exception(error)

    # A thread cannot get rid of the filter, so each observation has a new one.
    start_thread(run, 'observed')
    return done.result()


def is_observed() -> bool:
    """Return whether the caller is a part of some work under `observe`."""
    return getattr(_this_thread, 'is_observed', False)


@cache
def why_unobservable() -> str:
    """Return why nothing can be observed here; empty if it can."""
    return observe(lambda: None)[1].why_incomplete


def records_in(inputs: bytes) -> Iterator[Record]:
    offset = 0
    while offset < len(inputs):
        yield (record := _record_at(inputs, offset))
        offset += _RECORD.size + record.length + 1


def changed_records(inputs: bytes) -> Iterator[Record]:
    """Yield the records whose paths are no longer as they were, or may not be."""
    offset, size = 0, len(inputs)
    while size and (offset := _library().observer_first_change(inputs, size, offset)) < size:
        yield (record := _record_at(inputs, offset))
        offset += _RECORD.size + record.length + 1


def look_at(path: str, access: int = Access.READ) -> Record:
    """Return the record that such an access would get now."""
    head = ctypes.create_string_buffer(_RECORD.size)
    _library().observer_look(head, access, os.fsencode(path))
    return Record._make((*_RECORD.unpack(head.raw), path))


def _record_at(records: bytes, offset: int) -> Record:
    head, start = _RECORD.unpack_from(records, offset), offset + _RECORD.size
    return Record._make((*head, os.fsdecode(records[start : start + head[2]])))


def _observation(records: bytes, private: tuple[str, ...]) -> Observation:
    inputs, writes, contacts, why_incomplete = [], [], [], ''
    # What the work has written itself is no input from then on, nor is anything below it.
    written: set[str] = set()
    for record in records_in(records):
        access, path = record.access, record.path
        if access == Access.BLIND:
            why_incomplete = path
        elif access >= Access.BIND:
            contacts.append(_contact(access == Access.BIND, path))
        elif '/__pycache__' in path or f'{(path := os.path.normpath(path))}/'.startswith(private):
            continue
        elif access >= Access.WRITE:
            writes.append(Write(path, access == Access.WRITE_TEMPORARY))
            written.add(path)
        elif not (path.startswith(_NO_FILES) or (written and is_below(path, written))):
            inputs.append(record)
            inputs += _started_by_kernel(path) if access == Access.RUN and record.mode else ()
    encoded = b''.join(each.encoded for each in inputs)
    return Observation(encoded, tuple(writes), tuple(contacts), why_incomplete)


def is_below(path: str, folders: set[str]) -> bool:
    """Return whether a path is one of those, or lies in one."""
    while path and path not in folders:
        path = path.rpartition('/')[0]
    return bool(path)


def _contact(is_bound: bool, text: str) -> Contact:
    protocol, _, place = text.partition(' ')
    if protocol not in ('TCP', 'UDP'):
        return Contact(is_bound, protocol, place)
    host, _, port = place.partition(' ')
    return Contact(is_bound, protocol, host, int(port))


def _started_by_kernel(program: str) -> list[Record]:
    """Return a script's interpreter and a program's loader, which no call of theirs opens."""
    found: list[Record] = []
    with suppress(OSError):
        with open(program, 'rb') as file:
            if script := _INTERPRETER.match(file.read(256)):
                found.append(look_at(program := os.fsdecode(script[1])))
        found += map(look_at, filter(None, [loader_of(program)]))
    return found


@cache
def _why_off() -> str:
    if os.environ.get('GTEST_EXPLORER_OBSERVE') == '0':
        return 'GTEST_EXPLORER_OBSERVE is 0'
    try:
        _library()
    except OSError as error:
        return f'the observer was not built at the installation, or cannot be loaded: {error}'
    return ''


@cache
def _library() -> ctypes.CDLL:
    folder, pointer, size = Path(__file__).parent, ctypes.c_void_p, ctypes.c_size_t
    path = next(folder.glob('libobserver*.so'), folder / 'libobserver.so')
    library = ctypes.CDLL(str(path), use_errno=True)
    signatures: tuple[tuple[Any, Any, list[Any]], ...] = (
        (library.observer_start, pointer, [ctypes.c_int]),
        (library.observer_stop, ctypes.c_ssize_t, [pointer, pointer]),
        (library.observer_release, None, [pointer]),
        (library.observer_first_change, size, [ctypes.c_char_p, size, size]),
        (library.observer_look, None, [pointer, ctypes.c_int, ctypes.c_char_p]),
    )
    for function, result, arguments in signatures:
        function.restype, function.argtypes = result, arguments
    return library
