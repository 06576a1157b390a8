"""A program that has loaded its libraries, and forks a child for each test.

shim/fork_shim.c is the other end.
"""

import os
import select
import signal
import socket
import struct
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing
from enum import Enum
from functools import cache, partial
from pathlib import Path

from gtest_explorer.jobs import Usage
from gtest_explorer.model import Command
from gtest_explorer.system.descendants import MARK_VARIABLE
from gtest_explorer.system.files import stamp
from gtest_explorer.system.server_observer import ServerObserver
from gtest_explorer.system.supervisor import Supervisor

_CHANNEL_VARIABLE = 'GTEST_EXPLORER_FORK_CHANNEL'
_POINT_VARIABLE = 'GTEST_EXPLORER_FORK_POINT'
_ANSWER, _REQUEST = struct.Struct('=4q'), struct.Struct('=3I')
_READY, _STARTED, _ENDED = range(3)
_LOADING_SECONDS = 5.0
# The C library reads these for itself, where the shim cannot see it.
_READ_UNSEEN = ('LD_', 'GLIBC_', 'MALLOC_', 'LC_', 'LANG', 'TZ')


class ForkPoint(Enum):
    """Where a program stops to serve."""

    # After its libraries' initialisers, and before its own.
    LOADED = 'loaded'
    # Right before main(), when Google Test has registered its cases.
    INITIALISED = 'initialised'
    # Where an interpreter calls the shim.
    IMPORTED = 'imported'


class CannotFork(Exception):
    """The server is unfit or gone, so the test must start by exec."""


@cache
def shim_path() -> str:
    """Return a path for LD_PRELOAD to the shim, or nothing if that was not built."""
    path = next(Path(__file__).parent.glob('fork_shim*.so'), None)
    # The loader cuts the variable at each space and colon, which our own path may hold.
    return f'/proc/{os.readlink("/proc/self")}/fd/{os.open(path, os.O_RDONLY)}' if path else ''


class ForkServer:
    """Serves one child at a time. Each method may raise CannotFork."""

    def __init__(
        self,
        command: Command,
        point: ForkPoint,
        supervisor: Supervisor,
        group: str,
        *,
        is_observed: bool,
    ) -> None:
        self.point = point
        self.is_lost = False
        self._env = command.env
        self._program = command.program, stamp(command.program)
        with ExitStack() as stack:
            self.observer = stack.enter_context(closing(ServerObserver())) if is_observed else None
            self._channel, theirs = socket.socketpair()
            stack.enter_context(self._channel)
            self._poll = select.poll()
            self._poll.register(self._channel, select.POLLIN)
            with theirs:
                extras = {'LD_PRELOAD': shim_path(), _CHANNEL_VARIABLE: str(theirs.fileno())}
                env = {**command.env, **extras, _POINT_VARIABLE: point.value}
                argv, cwd, passed = command.argv, command.cwd, [theirs.fileno()]
                start = partial(supervisor.start, argv, cwd, env, group=group, pass_fds=passed)
                self._process = self.observer.call(start) if self.observer else start()
            stack.enter_context(self._process)
            self._names_read = self._await_loading(env)
            # Besides the standard three and the channel. The children would share its offset.
            if len(os.listdir(f'/proc/{self._process.pid}/fd')) > 4:
                raise CannotFork('a library keeps a file open')
            if self.observer:
                self.observer.note_loaded()
            self.close = stack.pop_all().close

    def suits(self, command: Command) -> bool:
        """Return whether the program would have started in the same way for this command."""
        names = {name for name, _ in self._env.items() ^ command.env.items()}
        return self._program == (command.program, stamp(command.program)) and not any(
            name in self._names_read or name.startswith(_READ_UNSEEN) for name in names
        )

    def fork(
        self, argv: Sequence[str], cwd: str, env: Mapping[str, str], terminal: int
    ) -> 'ForkedChild':
        text = os.fsencode('\0'.join((cwd, *argv, *map('='.join, env.items()), '')))
        if text.count(0) != 1 + len(argv) + len(env):
            raise CannotFork('an argument or a variable holds a NUL')
        try:
            header = _REQUEST.pack(len(text), len(argv), len(env))
            socket.send_fds(self._channel, [header], [terminal])
            self._channel.sendall(text)
        except OSError as error:
            raise CannotFork(str(error)) from None
        return ForkedChild(self, self.answer(_STARTED)[0])

    def has_answer(self, patience: float | None) -> bool:
        return bool(self._poll.poll(None if patience is None else patience * 1000))

    def answer(self, kind: int) -> Sequence[int]:
        given, *values = _ANSWER.unpack(self._receive(_ANSWER.size))
        if given != kind:
            raise CannotFork('its child ended before it could start')
        return values

    def _receive(self, size: int) -> bytes:
        data = b''
        try:
            while len(data) < size and (more := self._channel.recv(size - len(data))):
                data += more
        except OSError as error:
            raise CannotFork(str(error)) from None
        if len(data) < size:
            raise CannotFork('it has ended')
        return data

    def _await_loading(self, env: Mapping[str, str]) -> set[str]:
        """Return the names of the variables that the libraries have read."""
        if not self.has_answer(_LOADING_SECONDS):
            raise CannotFork('it takes too long to load')
        words = os.fsdecode(self._receive(self.answer(_READY)[0])).split('\0')[:-1]
        names, variables = words[: words.index('')], words[words.index('') + 1 :]
        expected = {f'{name}={value}' for name, value in env.items()}
        if not all(each.startswith(f'{MARK_VARIABLE}=') for each in expected ^ set(variables)):
            raise CannotFork('a library changes the environment')
        return set(names)


class ForkedChild:
    """If its server dies, it counts as killed, and the server as lost."""

    def __init__(self, server: ForkServer, pid: int) -> None:
        self._server = server
        self.pid = pid
        self.code: int | None = None
        self.usage = Usage()

    def has_ended(self, patience: float | None = 0) -> bool:
        if self.code is None and self._server.has_answer(patience):
            try:
                status, microseconds, kilobytes = self._server.answer(_ENDED)
            except CannotFork:
                self.code, self._server.is_lost = -signal.SIGKILL, True
            else:
                self.code = os.waitstatus_to_exitcode(status)
                self.usage = Usage(microseconds / 1e6, kilobytes * 1024)
        return self.code is not None
