"""Keeps fork servers for the targets that are safe to fork."""

import os
import stat
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from typing import NamedTuple

from gtest_explorer import frameworks
from gtest_explorer.jobs import Job
from gtest_explorer.model import Command
from gtest_explorer.system.elf import contains_any, has_our_loader, linked_libraries
from gtest_explorer.system.files import stamp
from gtest_explorer.system.fork_server import CannotFork, ForkPoint, ForkServer, shim_path
from gtest_explorer.system.observer import why_unobservable
from gtest_explorer.system.supervisor import Supervisor

# Sanitizers, coverage and profilers set themselves up for one process while it loads.
_INSTRUMENTS = (
    *(b'san_init', b'__ubsan_', b'.gcda\0', b'__llvm_prf', b'__monstartup'),
    b'SAN_OPTIONS\0',  # The only trace of a static sanitizer in a stripped program.
)
_SYSTEM_FOLDERS = ('/lib', '/usr/lib', '/opt/ros/')


class _Key(NamedTuple):
    run_id: str
    # A target's id, or the interpreter that several targets share.
    program: str
    is_observed: bool


class ForkServers:
    def __init__(self, supervisor: Supervisor, most_idle: int) -> None:
        self._supervisor = supervisor
        self._most_idle = most_idle
        self._lock = threading.Lock()
        # The longest idle comes first.
        self._idle: list[tuple[_Key, ForkServer]] = []
        # The points at which a server may still be tried, the most saving first.
        self._points: dict[_Key, tuple[ForkPoint, ...]] = {}

    @contextmanager
    def borrowed(self, job: Job, command: Command, run_id: str) -> Iterator[ForkServer]:
        """Yield a server for the command. After CannotFork, its program gets no new one."""
        loading = frameworks.of(job.target).server_command(command)
        if not loading or 'LD_PRELOAD' in command.env:
            raise CannotFork('no server can start it')
        is_shared = loading is not command
        is_observed = job.is_observed and not why_unobservable()
        key = _Key(run_id, loading.program if is_shared else job.target.id, is_observed)
        server = None
        points = (ForkPoint.IMPORTED,) if is_shared else (ForkPoint.INITIALISED, ForkPoint.LOADED)
        try:
            server = self._take_idle(key, loading) or self._start(key, loading, points)
            yield server
            if server.is_lost:
                raise CannotFork('the server has died')
        except BaseException:
            self._points[key] = ()
            if server:
                server.close()
            raise
        with self._lock:
            self._idle.append((key, server))
            oldest = self._idle.pop(0)[1] if len(self._idle) > self._most_idle else None
        if oldest:
            oldest.close()

    def end_run(self, run_id: str) -> None:
        with self._lock:
            ended = [server for key, server in self._idle if key.run_id == run_id]
            self._idle = [each for each in self._idle if each[0].run_id != run_id]
            for key in [key for key in list(self._points) if key.run_id == run_id]:
                del self._points[key]
        for server in ended:
            server.close()

    def _take_idle(self, key: _Key, command: Command) -> ForkServer | None:
        with self._lock:
            own = [server for each, server in self._idle if each == key]
            if suitable := next((each for each in own if each.suits(command)), None):
                self._idle.remove((key, suitable))
                return suitable
        # The program is new, or has read what differs between jobs. An interpreter just gets
        # another server, as each library path needs one, and it costs no more than an exec.
        for point in {each.point for each in own} - {ForkPoint.IMPORTED}:
            self._rule_out(key, point)
        return None

    def _start(self, key: _Key, command: Command, points: tuple[ForkPoint, ...]) -> ForkServer:
        with suppress(OSError):
            if key not in self._points:
                is_safe = self._most_idle and _is_safe(command)
                self._points.setdefault(key, points if is_safe else ())
            for point in self._points[key]:
                with suppress(CannotFork):
                    return ForkServer(
                        command, point, self._supervisor, key.run_id, is_observed=key.is_observed
                    )
                self._rule_out(key, point)
        raise CannotFork('it is not safe')

    def _rule_out(self, key: _Key, point: ForkPoint) -> None:
        with self._lock:
            self._points[key] = tuple(each for each in self._points[key] if each is not point)


def _is_safe(command: Command) -> bool:
    """Return whether the loader would take the shim, and no instrument minds a fork."""
    program = command.program
    if not shim_path() or not has_our_loader(program):
        return False
    if os.stat(program).st_mode & (stat.S_ISUID | stat.S_ISGID):
        return False
    libraries, _ = linked_libraries(program, command.cwd, command.env)
    suspects = (
        each for each in libraries if 'san.' in each or not each.startswith(_SYSTEM_FOLDERS)
    )
    return not any(_is_instrumented(file, stamp(file)) for file in (program, *suspects))


@lru_cache(1024)
def _is_instrumented(file: str, version: str) -> bool:
    """Tests share large libraries, so each `version` of a file is searched once."""
    return contains_any(file, _INSTRUMENTS)
