"""Keeps fork servers for the targets that are safe to fork."""

import os
import stat
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache

from gtest_explorer import frameworks
from gtest_explorer.jobs import Job
from gtest_explorer.model import Command
from gtest_explorer.system.elf import contains_any, has_our_loader, linked_libraries
from gtest_explorer.system.files import stamp
from gtest_explorer.system.fork_server import CannotFork, ForkServer, shim_path
from gtest_explorer.system.supervisor import Supervisor

# Sanitizers, coverage and profilers set themselves up for one process while it loads.
_INSTRUMENTS = (
    *(b'san_init', b'__ubsan_', b'.gcda\0', b'__llvm_prf', b'__monstartup'),
    b'SAN_OPTIONS\0',  # The only trace of a static sanitizer in a stripped program.
)
_SYSTEM_FOLDERS = ('/lib', '/usr/lib', '/opt/ros/')

# A run's id; and a target's id, or the interpreter that several targets share.
_Key = tuple[str, str]


class ForkServers:
    def __init__(self, supervisor: Supervisor, most_idle: int) -> None:
        self._supervisor = supervisor
        self._most_idle = most_idle
        self._lock = threading.Lock()
        # The longest idle comes first.
        self._idle: list[tuple[_Key, ForkServer]] = []
        self._is_safe: dict[_Key, bool] = {}

    @contextmanager
    def borrowed(self, job: Job, command: Command, run_id: str) -> Iterator[ForkServer]:
        """Yield a server for the command. After CannotFork, the target is not forked again."""
        loading = frameworks.of(job.target).server_command(command)
        assert loading
        is_shared = loading is not command
        key, server = (run_id, loading.program if is_shared else job.target.id), None
        try:
            server = self._take_idle(key, loading, is_shared=is_shared) or self._start(
                key, loading
            )
            yield server
            if server.is_lost:
                raise CannotFork('the server has died')
        except BaseException:
            self._is_safe[key] = False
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
            ended = [server for key, server in self._idle if key[0] == run_id]
            self._idle = [each for each in self._idle if each[0][0] != run_id]
            for key in [key for key in list(self._is_safe) if key[0] == run_id]:
                del self._is_safe[key]
        for server in ended:
            server.close()

    def _take_idle(self, key: _Key, command: Command, *, is_shared: bool) -> ForkServer | None:
        """An interpreter gets a server for each library path, which costs no more than an exec."""
        with self._lock:
            own = [each for each in self._idle if each[0] == key]
            if suitable := next((each for each in own if each[1].suits(command)), None):
                self._idle.remove(suitable)
                return suitable[1]
        if own and not is_shared:
            raise CannotFork('the program is new, or a library reads what differs between jobs')
        return None

    def _start(self, key: _Key, command: Command) -> ForkServer:
        if 'LD_PRELOAD' in command.env:
            raise CannotFork('it preloads a library of its own')
        try:
            if key not in self._is_safe:
                self._is_safe.setdefault(key, bool(self._most_idle) and _is_safe(command))
            if self._is_safe[key]:
                return ForkServer(command, self._supervisor, key[0])
        except OSError as error:
            raise CannotFork(str(error)) from None
        raise CannotFork('it is not safe')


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
