"""Finds and ends the processes that a test has started, directly or not.

Run as a script, it cleans up after a killed explorer, so it imports only the standard library.
"""

import os
import shutil
import signal
import sys
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from typing import NamedTuple

MARK_VARIABLE = 'GTEST_EXPLORER_PROCESS'
# In the scratch folder: a tick count, then the sessions that had been started by that time.
SESSIONS_FILE = 'sessions'


class ProcessInfo(NamedTuple):
    pid: int
    parent: int
    session: int
    # In clock ticks since boot.
    born: int
    is_zombie: bool
    # Whether it has waited for a child, as the page faults of such children show.
    had_children: bool
    # Whether it is running or ready to, and not asleep.
    is_busy: bool


def process_info(pid: int) -> ProcessInfo | None:
    """Return what /proc tells every user about a process, or None if it is gone."""
    try:
        with open(f'/proc/{pid}/stat', 'rb', buffering=0) as file:
            fields = file.read().rpartition(b')')[2].split()
    except (FileNotFoundError, ProcessLookupError, PermissionError):
        return None
    # A process whose main thread has ended looks like a zombie, but has other threads.
    is_zombie = fields[0] == b'Z' and fields[17] == b'1'
    parent, session, born = int(fields[1]), int(fields[3]), int(fields[19])
    return ProcessInfo(
        pid, parent, session, born, is_zombie, fields[8] != b'0', fields[0] in b'RD'
    )


def with_descendants(is_root: Callable[[ProcessInfo], bool]) -> list[ProcessInfo]:
    """Return the live processes that `is_root` accepts, and all that descend from them."""
    found = (process_info(int(name)) for name in os.listdir('/proc') if name.isdigit())
    processes = [each for each in found if each and not each.is_zombie]
    family = {each.pid for each in processes if is_root(each)}
    while children := {each.pid for each in processes if each.parent in family} - family:
        family |= children
    return [each for each in processes if each.pid in family]


def has_mark(pid: int, mark: str) -> bool:
    """Return whether the process's environment can be read, and its mark starts with `mark`."""
    with suppress(OSError), open(f'/proc/{pid}/environ', 'rb', buffering=0) as file:
        return f'{MARK_VARIABLE}={mark}'.encode() in file.read()
    return False


def send_signal(processes: Iterable[ProcessInfo], number: int) -> None:
    for each in processes:
        with suppress(OSError):
            os.kill(each.pid, number)


def kill_all(find: Callable[[], Collection[ProcessInfo]]) -> None:
    """Kill what `find` returns, until it finds nothing new: a process can fork meanwhile."""
    killed: set[int] = set()
    while found := [each for each in find() if each.pid not in killed]:
        send_signal(found, signal.SIGKILL)
        killed.update(each.pid for each in found)


def _clean_up_after_explorer(mark: str, scratch: str) -> None:
    sessions: set[int] = set()
    with suppress(OSError, ValueError), open(os.path.join(scratch, SESSIONS_FILE)) as file:
        written, *numbers = map(int, file.readline().split())
        # A younger process with a session's number has nothing to do with that session.
        sessions = {n for n in numbers if not (info := process_info(n)) or info.born <= written}
    kill_all(lambda: with_descendants(lambda p: p.session in sessions or has_mark(p.pid, mark)))
    shutil.rmtree(scratch, ignore_errors=True)


if __name__ == '__main__':
    _clean_up_after_explorer(*sys.argv[1:])
