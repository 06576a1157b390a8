"""Keeps track of the sessions that the explorer starts, and of the orphans that they leave.

Each test leads a session of its own. The explorer is a subreaper: the kernel makes it the parent
of every orphan, so a daemon stays within reach whatever it does to its session or environment.
"""

import ctypes
import os
import signal
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Protocol, TypeVar

from gtest_explorer.system.descendants import ProcessInfo, has_mark, with_descendants

_PR_SET_CHILD_SUBREAPER = 36
_ATTEMPTS = 3
_ANY_ENDED_CHILD = os.WEXITED | os.WNOHANG | os.WNOWAIT


class _HasPid(Protocol):
    pid: int


_Leader = TypeVar('_Leader', bound=_HasPid)


def reset_inherited_signals() -> None:
    """Undo what the caller may have passed on. With SIGCHLD ignored, every exit code reads 0."""
    if signal.getsignal(signal.SIGCHLD) is signal.SIG_IGN:
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_SETMASK, ())


class Sessions:
    def __init__(self, *, is_guest: bool = False) -> None:
        """Call this before starting any child. A guest in another program adopts no orphan."""
        # Otherwise the orphans of someone else's processes would come to us too.
        self._owns_orphans = not (is_guest or os.getpid() == 1 or _has_children())
        if self._owns_orphans:
            ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, *map(ctypes.c_ulong, (1, 0, 0, 0)))
        # Re-entrant, as the handler of Ctrl-Z may interrupt its holder.
        self._lock = threading.RLock()
        # The mark of each session that may still have members.
        self._marks: dict[int, str] = {}
        # The leaders whose exit code someone will ask for.
        self._awaited: set[int] = set()
        self._starting = 0
        self._record: int | None = None

    def record_in(self, path: str) -> None:
        """Keep a list of the sessions in a file, for the clean-up after a SIGKILL."""
        self._record = os.open(path, os.O_WRONLY | os.O_CREAT, 0o600)

    def start(self, mark: str, spawn: Callable[[], _Leader]) -> _Leader:
        """Call `spawn`, which must start a new session. One without a mark is never ended."""
        with self._lock:
            self._starting += 1
        try:
            child = spawn()
            with self._lock:
                self._awaited.add(child.pid)
                if mark:
                    self._marks[child.pid] = mark
                    self._write_record()
            return child
        finally:
            with self._lock:
                self._starting -= 1

    def leader_ended(self, leader: int, *, has_members: bool) -> None:
        with self._lock:
            self._awaited.discard(leader)
            if not has_members:
                self._marks.pop(leader, None)
                self._write_record()

    def members(self, mark: str) -> list[ProcessInfo]:
        """Return the live processes whose mark starts with `mark`, and their descendants."""
        with self._lock:
            sessions = {leader for leader, each in self._marks.items() if each.startswith(mark)}
            leaders = sessions & self._awaited  # A fork server may be their parent.
            if self._has_only_helpers():
                return []
        us = os.getpid()

        def is_root(process: ProcessInfo) -> bool:
            # Whatever we started is below us, so nothing else can be hit by mistake.
            if self._owns_orphans and process.parent != us and process.pid not in leaders:
                return False
            return process.session in sessions or has_mark(process.pid, mark)

        return with_descendants(is_root)

    def unclaimed_orphans(self) -> list[ProcessInfo]:
        """Return the orphans that cannot be traced to a session, once no session is in use."""
        us, our_session = os.getpid(), os.getsid(0)
        # Under the lock, so that a process that starts now is not taken for an orphan.
        with self._lock:
            if self._marks or self._starting or not self._owns_orphans or self._has_only_helpers():
                return []
            return with_descendants(
                lambda p: p.parent == us and p.session not in (our_session, *self._awaited)
            )

    def forget(self, mark: str) -> None:
        """Drop the ended sessions whose mark starts with `mark`."""
        with self._lock:
            for leader in self._marks.keys() - self._awaited:
                if self._marks[leader].startswith(mark):
                    del self._marks[leader]
            self._write_record()

    def reap_orphans(self) -> None:
        """Collect ended orphans, as init would: a test may be waiting for one to be gone."""
        with self._lock, suppress(OSError):
            while self._owns_orphans and not self._starting:
                ended = os.waitid(os.P_ALL, 0, _ANY_ENDED_CHILD)
                if not ended or ended.si_pid in self._awaited:
                    return
                if os.getsid(ended.si_pid) == os.getsid(0):
                    return  # A helper such as ldd, whose caller collects it.
                os.waitpid(ended.si_pid, os.WNOHANG)

    def close(self) -> None:
        with self._lock:
            if self._record is not None:
                os.close(self._record)
            self._record = None

    def _has_only_helpers(self) -> bool:
        """Return whether all our children are known not to be tests. It saves a scan of /proc."""
        if self._marks or self._starting or not self._owns_orphans:
            return False
        for _ in range(_ATTEMPTS):  # A thread may end meanwhile, and hand its children on.
            with suppress(OSError):
                return _children() <= self._awaited
        return False

    def _write_record(self) -> None:
        if self._record is not None:
            ticks = int(time.clock_gettime(time.CLOCK_BOOTTIME) * os.sysconf('SC_CLK_TCK'))
            line = ' '.join(map(str, (ticks, *self._marks)))
            with suppress(OSError):  # A full disk must not lose a process that has started.
                os.pwrite(self._record, f'{line}\n'.encode(), 0)


def _children() -> set[int]:
    lists = (f'/proc/self/task/{each}/children' for each in os.listdir('/proc/self/task'))
    return {int(pid) for each in lists for pid in Path(each).read_bytes().split()}


def _has_children() -> bool:
    try:
        os.waitid(os.P_ALL, 0, _ANY_ENDED_CHILD)
    except ChildProcessError:
        return False
    return True
