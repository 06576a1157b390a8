"""`run --watch` in a terminal: its screen and its keys."""

import os
import select
import sys
import termios
import tty
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TextIO

from gtest_explorer.cli.printing import print_problems
from gtest_explorer.errors import ExitCode
from gtest_explorer.events import RunHandle
from gtest_explorer.model import Problem
from gtest_explorer.reporting.building import BuildConsole
from gtest_explorer.service.watch_loop import Wish

_KEYS = {b'a': Wish.ALL, b'\n': Wish.ALL, b'f': Wish.FAILURES, b'q': Wish.QUIT}
_CLEAR_SCREEN = '\x1b[H\x1b[2J'
Follow = Callable[[Callable[[], RunHandle], Callable[[], bool]], ExitCode]


class WatchTerminal(BuildConsole):
    def __init__(self, stream: TextIO, follow: Follow, *, builds: bool) -> None:
        super().__init__(stream)
        self._follow = follow
        self._waits_for = 'a saved file' if builds else 'a build'
        self._has_keys = False

    @contextmanager
    def reading_keys(self) -> Iterator[None]:
        """Take keys without Enter, unless we have no terminal or are in its background."""
        with suppress(OSError):
            self._has_keys = os.tcgetpgrp(0) == os.getpgrp()
        if not self._has_keys:
            yield
            return
        before = termios.tcgetattr(0)
        try:
            tty.setcbreak(0, termios.TCSANOW)
            yield
        finally:
            with suppress(termios.error):  # The terminal may be gone.
                termios.tcsetattr(0, termios.TCSANOW, before)

    def wish(self) -> Wish | None:
        with suppress(OSError):
            is_ours = self._has_keys and os.tcgetpgrp(0) == os.getpgrp()
            if is_ours and select.select([0], [], [], 0)[0]:
                return _KEYS.get(os.read(0, 1).lower().replace(b'\r', b'\n'))
        return None

    def new_screen(self) -> None:
        self._write(_CLEAR_SCREEN * self._is_live)

    def follow(
        self, start: Callable[[], RunHandle], should_cancel: Callable[[], bool]
    ) -> ExitCode:
        self.erase_progress()
        return self._follow(start, should_cancel)

    def warn(self, problems: tuple[Problem, ...]) -> None:
        print_problems(problems)

    def idle(self) -> None:
        keys = 'a runs all, f the failures, q quits' if self._has_keys else 'Ctrl-C stops'
        print(f'Waiting for {self._waits_for}; {keys}.', file=sys.stderr, flush=True)
