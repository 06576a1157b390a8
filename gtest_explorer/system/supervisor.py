"""Owns an explorer's processes and temporary files, and sees that none outlives it."""

import fcntl
import itertools
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO

from gtest_explorer.errors import ExplorerError, Interrupted
from gtest_explorer.jobs import Ending
from gtest_explorer.plain_data import dataclass
from gtest_explorer.system import descendants
from gtest_explorer.system.children import ExecChild
from gtest_explorer.system.descendants import SESSIONS_FILE, kill_all, send_signal
from gtest_explorer.system.process import Launcher, Process
from gtest_explorer.system.sessions import Sessions, reset_inherited_signals
from gtest_explorer.text import BoundedText

_SCRATCH_PREFIX = 'gtest_explorer-'
_CAPTURE_LIMIT = 1024 * 1024


@dataclass(frozen=True)
class Captured:
    """What a helper program printed, and how it ended."""

    # None when the program could not start or ran out of time.
    code: int | None
    output: str
    # How it ended, as the predicate of a sentence.
    ending: str


def scratch_prefix() -> str:
    """Return what the paths of this process's scratch folders start with."""
    return os.path.join(tempfile.gettempdir(), f'{_SCRATCH_PREFIX}{os.getpid()}-')


class Supervisor:
    def __init__(self, *, is_guest: bool = False) -> None:
        """A guest runs inside another program, whose other children it must leave alone."""
        # What the mark of each of our processes starts with.
        self.mark = f'{os.urandom(16).hex()}/'
        self._closing = threading.Event()
        self._numbers = itertools.count()
        reset_inherited_signals()
        self._sessions = Sessions(is_guest=is_guest)
        try:
            _remove_abandoned_scratch()
            self.scratch_root = scratch_prefix() + os.urandom(6).hex()
            # First, so that there is no moment at which a signal would leave the folder behind.
            self._guardian = self._sessions.start(
                '', lambda: _start_guardian(self.mark, self.scratch_root)
            )
            os.mkdir(self.scratch_root, 0o700)
        except OSError as error:
            raise ExplorerError(f'cannot start a process, or write to TMPDIR: {error}') from None
        self._scratch_lock = os.open(self.scratch_root, os.O_RDONLY)
        fcntl.flock(self._scratch_lock, fcntl.LOCK_SH)
        self._sessions.record_in(os.path.join(self.scratch_root, SESSIONS_FILE))

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        folder = Path(self.scratch_root, str(next(self._numbers)))
        folder.mkdir()
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    def new_mark(self, group: str) -> str:
        return f'{self.mark}{group}/{next(self._numbers)}/'

    def start(
        self,
        argv: Sequence[str],
        cwd: str,
        env: Mapping[str, str],
        *,
        group: str = '',
        stdout: BinaryIO | None = None,
        pass_fds: Sequence[int] = (),
        use_pipe: bool = False,
    ) -> Process:
        launch = partial(ExecChild, argv, cwd, stdout=stdout, pass_fds=pass_fds)
        return self.start_with(launch, env, group=group, use_pipe=use_pipe)

    def start_with(
        self, launch: Launcher, env: Mapping[str, str], *, group: str, use_pipe: bool = False
    ) -> Process:
        self.check_open()
        return Process(launch, env, self.new_mark(group), self._sessions, use_pipe=use_pipe)

    def capture(
        self,
        argv: Sequence[str],
        cwd: str,
        env: Mapping[str, str],
        timeout: float,
        *,
        stdout: BinaryIO | None = None,
        should_stop: Callable[[], bool] = lambda: False,
    ) -> Captured:
        """Run a program to its end. A `timeout` of 0 is none."""
        output = BoundedText(_CAPTURE_LIMIT)
        try:
            process = self.start(argv, cwd, env, stdout=stdout)
        except OSError as error:
            return Captured(None, '', f'could not start: {error}')
        with process:
            for text in process.output():
                output.add(text)
                self.check_open()
                if should_stop():
                    return Captured(None, output.text, 'was cancelled')
                if 0 < timeout < process.age:
                    return Captured(None, output.text, f'did not finish within {timeout:g} s')
        return Captured(process.code, output.text, str(Ending.of_code(process.code)))

    def check_open(self) -> None:
        if self._closing.is_set():
            raise Interrupted('interrupted')

    def interrupt(self) -> None:
        """Make every capture, now and later, raise Interrupted."""
        self._closing.set()

    def end_group(self, group: str) -> None:
        """End whatever the processes started for `group` have left behind."""
        self._end(f'{self.mark}{group}/')

    @contextmanager
    def suspended(self) -> Iterator[None]:
        """Stop all our processes for the length of the block."""
        stopped = self._sessions.members(self.mark)
        send_signal(stopped, signal.SIGSTOP)
        try:
            yield
        finally:
            send_signal(stopped, signal.SIGCONT)

    def close(self) -> None:
        self.interrupt()
        self._end(self.mark)
        self._sessions.close()
        shutil.rmtree(self.scratch_root, ignore_errors=True)
        os.close(self._scratch_lock)
        self._guardian.communicate(b'\n')

    def _end(self, mark: str) -> None:
        kill_all(lambda: self._sessions.members(mark))
        self._sessions.forget(mark)
        kill_all(self._sessions.unclaimed_orphans)
        self._sessions.reap_orphans()


def _start_guardian(mark: str, scratch: str) -> 'subprocess.Popen[bytes]':
    """A shell waits cheaply for our pipe to close, and starts Python only if we were killed."""
    clean_up = [sys.executable, '-I', '-S', descendants.__file__, mark, scratch]
    return subprocess.Popen(
        ['/bin/sh', '-c', 'read done || exec "$@"', 'gtest_explorer-guardian', *clean_up],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        cwd='/',
        start_new_session=True,
    )


def _remove_abandoned_scratch() -> None:
    for folder in Path(tempfile.gettempdir()).glob(f'{_SCRATCH_PREFIX}[0-9]*-*'):
        # The process id covers the moment before the lock; the lock, other PID namespaces.
        if os.path.exists(f'/proc/{folder.name.split("-")[1]}'):
            continue
        with suppress(OSError):
            descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                if os.fstat(descriptor).st_uid == os.getuid():
                    shutil.rmtree(folder)
            finally:
                os.close(descriptor)
