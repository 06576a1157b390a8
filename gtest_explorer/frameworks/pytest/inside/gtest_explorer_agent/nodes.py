"""Follows the processes that `launch` starts, by the events that it makes for them.

It adds no event handler, which a test could notice.
"""

import os
import re
import signal
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any
from unittest.mock import patch

from .records import Channel, shortened

_SHOWN_BYTES = 8 * 1024
_ARTIFACTS_VARIABLE = 'GTEST_EXPLORER_ARTIFACTS'
# launch ends a process with these.
_ENDING_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGKILL)


class Nodes:
    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._folder = os.environ.get(_ARTIFACTS_VARIABLE, '')
        self._printed: dict[str, bytes] = {}
        self._is_shutting_down = False

    @contextmanager
    def followed(self) -> Iterator[None]:
        from launch import events

        with ExitStack() as stack:
            for event, hear in (
                (events.process.ProcessIO, self._hear_output),
                (events.process.ProcessExited, self._hear_exit),
                (events.IncludeLaunchDescription, self._hear_start),
                (events.Shutdown, self._hear_shutdown),
            ):
                stack.enter_context(patch.object(event, '__init__', _then(event.__init__, hear)))
            yield

    def output(self) -> str:
        """Return the last that each node has printed, under its name."""
        texts = ((n, shortened(t.decode(errors='replace'))) for n, t in self._printed.items())
        return ''.join(f'--- {name} ---\n{text.rstrip()}\n' for name, text in texts)

    def _hear_start(self, event: Any) -> None:
        if self._is_shutting_down:
            self._printed, self._is_shutting_down = {}, False
            self._channel.send('new_launch')

    def _hear_shutdown(self, event: Any) -> None:
        self._is_shutting_down = True

    def _hear_output(self, event: Any) -> None:
        name, text = event.process_name, bytes(event.text)
        self._printed[name] = (self._printed.get(name, b'') + text)[-_SHOWN_BYTES:]
        # On disk at once, since a test that hangs never gets to report.
        if self._folder:
            with suppress(OSError):
                os.makedirs(folder := os.path.join(self._folder, 'nodes'), exist_ok=True)
                with open(f'{folder}/{re.sub("[^A-Za-z0-9_.-]", "_", name)}.log', 'ab') as log:
                    log.write(text)

    def _hear_exit(self, event: Any) -> None:
        code = event.returncode
        is_asked_for = self._is_shutting_down and (code > 0 or -code in _ENDING_SIGNALS)
        if code and not is_asked_for:
            self._channel.send('node_ended', node=event.process_name, code=code)


def _then(initialise: Any, hear: Callable[[Any], None]) -> Callable[..., None]:
    def both(event: Any, *arguments: Any, **keywords: Any) -> None:
        initialise(event, *arguments, **keywords)
        hear(event)

    return both
