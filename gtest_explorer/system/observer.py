"""Watches what some work, and every process that it starts, does to files and sockets.

shim/observer.c is the other end.
"""

import ctypes
import os
import re
import stat
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import TypeVar

from gtest_explorer.expressions import expression
from gtest_explorer.observations import Contact, Observation, Write
from gtest_explorer.plain_data import replace
from gtest_explorer.system.accesses import (
    Access,
    Record,
    changed_records,
    encoded,
    library,
    look_at,
    partition,
    records_in,
    settled,
)
from gtest_explorer.system.elf import loader_of
from gtest_explorer.system.supervisor import scratch_prefix
from gtest_explorer.system.threads import Errands, attempt, start_thread

TOO_MANY_FILES = 'it uses too many files'
_Result = TypeVar('_Result')
_INTERPRETER = expression(rb'#![ \t]*(/\S+)')
# These describe the process or the machine, and are no input.
_MACHINE = expression(
    r"""
    /proc(/(self|thread-self|\d+|net)(/.*)?|/sys/(?!kernel/random/).*|/(?!uptime)\w+)?
    | /sys(/devices(/system(/(cpu|node).*)?)?|/fs(/(cgroup|selinux).*)?|/kernel/mm/.*)?
    | /etc/machine-id
    | /dev(/(null|zero|full|tty|u?random|ptmx|pts(/.*)?|std\w+|fd(/.*)?))?
    """,
    re.VERBOSE,
)
_GROUP, _WRITES = Access.GROUP, (Access.WRITE, Access.WRITE_TEMPORARY)
# Whoever looks for a program among the machine's processes also reads these.
_OF_AN_OUTSIDER = {f'/proc/1/{name}' for name in ('cmdline', 'comm', 'exe', 'status')}
_OTHER_PROCESSES = Contact(False, 'the processes of', 'the machine')
# A path without any of these is in its normal form, and no part of the machine or of bytecode.
_TELLING = '//', '/./', '/..', '/proc', '/sys', '/dev', '/machine-id', '/__pycache__'
_DEVICES = stat.S_IFCHR, stat.S_IFBLK
_SET_ID = stat.S_ISUID | stat.S_ISGID
_this_thread = threading.local()


def observe(
    work: Callable[[], _Result],
    *,
    with_reads: bool = True,
    with_groups: bool = False,
    private: tuple[str, ...] = (),
) -> tuple[_Result, Observation]:
    """Do `work`, and return its result with what it did.

    Our scratch folder, and paths that start with one of `private`, are left out. `work` must not
    hand anything to threads that it shares with others.
    """
    if why := _why_off() or (is_observed() and 'it is a part of other work'):
        return work(), Observation(why_incomplete=why)
    loaded, done = library(), list[Callable[[], tuple[_Result, bytes | str]]]()
    errands = Errands()

    def observed() -> tuple[_Result, bytes | str]:
        if not (observer := loaded.observer_start(with_reads, with_groups)):
            why = f'this system refuses a seccomp listener: {os.strerror(ctypes.get_errno())}'
            return work(), why
        _this_thread.errands, records = errands, ctypes.c_void_p()
        try:
            result = work()
            size = loaded.observer_stop(observer, ctypes.byref(records))
            if size < 0:
                return result, TOO_MANY_FILES
            return result, ctypes.string_at(records, size)
        finally:
            loaded.observer_stop(observer, ctypes.byref(records))
            loaded.observer_release(observer)

    def run() -> None:
        done.append(attempt(observed))
        errands.close()

    # A thread cannot get rid of the filter, so each observation has a new one.
    start_thread(run, 'observed')
    errands.serve()
    result, records = done[0]()
    if isinstance(records, str):
        return result, Observation(why_incomplete=records)
    return result, observation_from(records, private, with_groups=with_groups)


def observation_from(
    records: bytes, private: tuple[str, ...], *, with_groups: bool = False
) -> Observation:
    return (_by_group if with_groups else _as_one)(records, (scratch_prefix(), *private))


def is_observed() -> bool:
    """Return whether the caller is a part of some work under `observe`."""
    return hasattr(_this_thread, 'errands')


def unobserved(work: Callable[[], _Result]) -> _Result:
    """Do a part of some observed work that reads nothing but what another part reads too."""
    if not is_observed():
        return work()
    errands: Errands = _this_thread.errands
    return errands.call(work)


@cache
def why_unobservable() -> str:
    """Return why nothing can be observed here; empty if it can."""
    return observe(lambda: None, with_reads=False)[1].why_incomplete


def outputs_of(seen: Observation) -> list[Record]:
    """Return the records of the files and folders that the work has left."""
    return [
        each for each in settled([(w.path, Access.READ_LINK) for w in seen.writes]) if each.mode
    ]


def is_below(path: str, folders: set[str]) -> bool:
    """Return whether a path is one of those, or lies in one."""
    while path and path not in folders:
        path = path.rpartition('/')[0]
    return bool(path)


def _as_one(records: bytes, private: tuple[str, ...]) -> Observation:
    """Nearly all records are plain inputs, and stay unread."""
    writes = records_in(partition(records, _WRITES)[0])
    written = {os.path.normpath(each.path) for each in writes}
    texts = {*_TELLING, *(each.rstrip('/') or '//' for each in private)}
    texts |= {each for each in written if not each.startswith(private)}
    telling, plain = partition(records, range(Access.RUN, _GROUP), _DEVICES, texts)
    seen = _observation(list(records_in(telling)), written, private)
    return replace(seen, inputs=plain + seen.inputs)


def _by_group(records: bytes, private: tuple[str, ...]) -> Observation:
    folders, offset = {0: ''}, 1
    groups: dict[str, list[Record]] = {'': []}
    written: set[str] = set()
    for record in records_in(records):
        if record.access == _GROUP:
            folders[offset] = record.path
        else:
            groups.setdefault(folders[record.group], []).append(record)
        if record.access in _WRITES:
            written.add(os.path.normpath(record.path))
        offset += record.encoded_size
    seen = {folder: _observation(each, written, private) for folder, each in groups.items()}
    return replace(seen.pop(''), groups=seen)


def _observation(
    records: list[Record], written: set[str], private: tuple[str, ...]
) -> Observation:
    """What the work has written is an input as the work has left it, and not as it found it."""
    inputs, own, writes, contacts, why_incomplete = [], [], [], [], ''
    parents, so_far, read_first = set(map(os.path.dirname, written)), set[str](), []
    for record in records:
        access, path = record.access, record.path
        if access > _WRITES[1]:
            why_incomplete = path if access == Access.BLIND else why_incomplete
            contacts += [] if access == Access.BLIND else [_contact(access == Access.BIND, path)]
        elif '/__pycache__' in path or f'{(path := os.path.normpath(path))}/'.startswith(private):
            continue
        elif access in _WRITES:
            writes.append(Write(path, access == Access.WRITE_TEMPORARY, encoded([record])))
            so_far.add(path)
        elif _MACHINE.fullmatch(path):
            contacts += [_OTHER_PROCESSES] * (path in _OF_AN_OUTSIDER)
        elif record.is_live:
            why_incomplete = f'it reads {path}'
        elif written and (is_below(path, written) or (path in parents and access == Access.LIST)):
            own.append((record.path, access))
            read_first += [] if is_below(path, so_far) else [record]
        else:
            inputs.append(record)
            inputs += _started_by_kernel(path) if record.mode and access == Access.RUN else ()
    everything = encoded((*inputs, *settled(own)))
    changes_own = any(changed_records(encoded(read_first)))
    is_setuid = any(r.mode & _SET_ID and r.access == Access.RUN for r in inputs)
    why_incomplete = 'it runs a setuid program' if is_setuid else why_incomplete
    return Observation(
        everything, tuple(writes), tuple(contacts), why_incomplete, changes_own, is_setuid
    )


def _contact(is_bound: bool, text: str) -> Contact:
    protocol, _, place = text.partition(' ')
    if protocol not in ('TCP', 'UDP', 'OWN'):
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
        library()
    except OSError as error:
        return f'the observer was not built at the installation, or cannot be loaded: {error}'
    return ''
