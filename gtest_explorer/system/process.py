"""One child process in a session of its own, with its output on a pseudo-terminal.

On a pipe, the C library buffers a test's text and loses it in a crash, so that is only on request.
"""

import codecs
import os
import select
import signal
import time
import tty
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress

from gtest_explorer.jobs import Usage
from gtest_explorer.system.children import Child
from gtest_explorer.system.descendants import MARK_VARIABLE, ProcessInfo, kill_all
from gtest_explorer.system.sessions import Sessions
from gtest_explorer.system.threads import start_thread

TERMINATE_GRACE = 2.0
_TICK = 0.05
# How long a child that is about to exit anyway may keep the terminal open.
_LEAK_GRACE = 0.1
_BUSY_LEAK_GRACE = 1.0
_CHUNK = 128 * 1024
# Waking for each line costs a quick test more than its work, so a trickle is left to gather.
_GATHER_MS = 15
_TRICKLE_BYTES = 1024
# A terminal holds a few times this much, and then blocks its writer. So a flood is taken in
# pieces of about this size, and without a pause.
_FLOOD_BYTES = 4 * 1024
# A longer gap between two reads means that we were stopped, and the process stopped or blocked.
_LONGEST_GAP = 0.25


# Takes the environment, and the descriptor for the output.
Launcher = Callable[[Mapping[str, str], int], Child]


class Process:
    def __init__(
        self,
        launch: Launcher,
        env: Mapping[str, str],
        mark: str,
        sessions: Sessions,
        *,
        use_pipe: bool = False,
    ) -> None:
        # The seconds that it has been running while we read its output.
        self.age = 0.0
        self._mark = mark
        self._sessions = sessions
        self._decoder = codecs.getincrementaldecoder('utf-8')('replace')
        self._kill_at: float | None = None
        self._at_end = False
        self._spare_children = False
        self._terminal, child_end = os.pipe() if use_pipe else os.openpty()
        try:
            if not use_pipe:
                tty.setraw(child_end)
            env = {**env, MARK_VARIABLE: mark}
            self._child = sessions.start(mark, lambda: launch(env, child_end))
        except BaseException:
            os.close(self._terminal)
            raise
        finally:
            os.close(child_end)
        os.set_blocking(self._terminal, False)
        self._poll = select.poll()
        self._poll.register(self._terminal, select.POLLIN)
        self._hang_up = select.poll()
        self._hang_up.register(self._terminal, select.POLLHUP)
        self._pause_ms = _GATHER_MS

    def __enter__(self) -> 'Process':
        return self

    def __exit__(self, *_: object) -> None:
        try:
            if not self._child.has_ended() or (self._has_children() and not self._spare_children):
                try:
                    kill_all(self.family)
                finally:
                    self._signal_group(signal.SIGKILL)
                    self._child.has_ended(None)
        finally:
            self._sessions.leader_ended(self._child.pid, has_members=self._spare_children)
            if self._spare_children and not self._at_end:
                _discard_in_background(self._terminal)
            else:
                os.close(self._terminal)

    @property
    def code(self) -> int:
        """The exit code, or minus the number of the signal that ended the process."""
        self._child.has_ended(None)
        return self._child.code or 0

    @property
    def pid(self) -> int:
        return self._child.pid

    @property
    def usage(self) -> Usage:
        return self._child.usage

    @property
    def has_ended(self) -> bool:
        return self._child.code is not None

    def output(self) -> Iterator[str]:
        """Yield text until the process has ended, and an empty string on each idle tick."""
        pause, last_turn = 0.00005, time.monotonic()
        while not self._child.has_ended(pause if self._at_end else 0):
            now = time.monotonic()
            self.age, last_turn = self.age + min(now - last_turn, _LONGEST_GAP), now
            self._sessions.reap_orphans()
            if self._at_end:
                pause = min(2 * pause, _TICK)
                yield ''
            else:
                yield self._read(_TICK)
            if self._kill_at and time.monotonic() > self._kill_at:
                self._signal_group(signal.SIGKILL)
        # This much is more than the terminal holds, so the process's own text is all read.
        for _ in range(4):
            if not self._at_end:
                yield self._read(_LEAK_GRACE / 4, _CHUNK)
        yield self._decoder.decode(b'', final=True)

    def terminate(self) -> None:
        """Send SIGTERM now; `output` follows up with SIGKILL."""
        if self._kill_at is None:
            self._kill_at = time.monotonic() + TERMINATE_GRACE
            self._signal_group(signal.SIGTERM)

    def interrupt(self, grace: float) -> None:
        """Send SIGINT, as Ctrl-C would, and give it and its children that long to end."""
        self._signal_group(signal.SIGINT)
        deadline = time.monotonic() + grace
        while self.family() and time.monotonic() < deadline:
            self._read(_TICK)

    def spare_children(self) -> None:
        self._spare_children = True

    def family(self) -> list[ProcessInfo]:
        return self._sessions.members(self._mark)

    def leftover_births(self) -> list[float]:
        """When each process that outlives this one was started, on the monotonic clock."""
        if self._spare_children or not self._has_children():
            return []
        # A helper that ends with its parent, as Python's fork server does, is busy until it has.
        deadline = time.monotonic() + (0 if self._kill_at else _BUSY_LEAK_GRACE)
        while any(each.is_busy for each in self.family()) and time.monotonic() < deadline:
            time.sleep(_TICK / 5)
        offset = time.monotonic() - time.clock_gettime(time.CLOCK_BOOTTIME)
        return [each.born / os.sysconf('SC_CLK_TCK') + offset for each in self.family()]

    def _has_children(self) -> bool:
        return not self._at_end or self._signal_group(0)

    def _signal_group(self, number: int) -> bool:
        try:
            os.killpg(self._child.pid, number)
        except OSError:
            return False
        return True

    def _read(self, timeout: float, enough: int = _FLOOD_BYTES) -> str:
        data = bytearray()
        if self._pause_ms:
            self._hang_up.poll(self._pause_ms)
        if self._poll.poll(timeout * 1000):
            try:
                while len(data) < enough and not self._at_end:
                    data += (chunk := os.read(self._terminal, _CHUNK))
                    self._at_end = not chunk
            except BlockingIOError:
                pass
            except OSError:  # Linux reports a terminal without writers as EIO.
                self._at_end = True
        # A read without a pause may find little even in a flood.
        is_trickle = self._pause_ms and len(data) < _TRICKLE_BYTES
        self._pause_ms = _GATHER_MS if is_trickle else 0 if len(data) >= _FLOOD_BYTES // 2 else 1
        return self._decoder.decode(data)


def _discard_in_background(terminal: int) -> None:
    """Keep reading for a spared child, which would otherwise block or fail when it prints."""

    def discard() -> None:
        os.set_blocking(terminal, True)
        with suppress(OSError):
            while os.read(terminal, _CHUNK):
                pass
        os.close(terminal)

    start_thread(discard, 'discard')
