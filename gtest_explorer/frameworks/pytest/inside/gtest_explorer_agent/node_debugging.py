"""Runs one node of a launch under gdb, and stops the test's clocks while that node stands still.

So no time limit that the test or launch measures in Python runs out at a breakpoint.
"""

import os
import re
import shlex
import shutil
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from .records import Channel

# Each line of this file is a time at which the node stopped or, in turn, went on.
_GDB_SCRIPT = """
import time, gdb
def note(is_stopped):
    with open({clock!r}, 'r+') as file:
        if len(file.readlines()) % 2 != is_stopped:
            print(time.monotonic(), file=file)
gdb.events.stop.connect(lambda _: note(True))
gdb.events.cont.connect(lambda _: note(False))
def quit_soon():
    gdb.post_event(lambda: gdb.execute('quit'))
gdb.events.exited.connect(lambda _: gdb.events.before_prompt.connect(quit_soon))
"""
# The node keeps launch's pipes as 3 and 4, and gdb gets the user's terminal.
_WITH_TERMINAL = 'exec 3>&1 4>&2 <"$1" >>"$2" 2>&1; shift 2; exec "$@"'
_WITH_PIPES = 'exec "$@" </dev/null >&3 2>&4'
_monotonic, _time, _sleep = time.monotonic, time.time, time.sleep


class _Clock:
    def __init__(self, file: str) -> None:
        self.file = file
        self._descriptor = os.open(file, os.O_RDWR | os.O_CREAT | os.O_APPEND)

    def set_stopped(self, is_stopped: bool) -> None:
        if len(self._moments()) % 2 != is_stopped:
            os.write(self._descriptor, f'{_monotonic()}\n'.encode())

    def install(self) -> None:
        def wait(event: Any, timeout: float | None = None) -> bool:
            with event._cond:
                return bool(event._cond.wait_for(event.is_set, timeout))

        replacements: tuple[tuple[object, str, object], ...] = (
            (time, 'monotonic', self._monotonic),
            (time, 'time', lambda: _time() - _monotonic() + self._monotonic()),
            (time, 'sleep', self._sleep),
            (threading, '_time', self._monotonic),
            (threading.Event, 'wait', wait),
        )
        for owner, name, replacement in replacements:
            setattr(owner, name, replacement)

    def _moments(self) -> list[float]:
        return list(map(float, os.pread(self._descriptor, 1 << 20, 0).split()))

    def _monotonic(self) -> float:
        moments = [*self._moments(), now := _monotonic()]
        return now - sum(b - a for a, b in zip(moments[::2], moments[1::2], strict=False))

    def _sleep(self, seconds: float) -> None:
        end = self._monotonic() + seconds
        while (left := end - self._monotonic()) > 0:
            _sleep(max(left, 0.001))


@contextmanager
def debugging_node(channel: Channel) -> Iterator[None]:
    """Do nothing unless the request has a node. Enter this before the test is imported."""
    if not (wanted := channel.request.get('node')):
        yield
        return
    (clock := _Clock(os.path.join(channel.folder, 'clock'))).install()
    terminal = [f'/proc/{os.getpid()}/fd/{os.dup(number)}' for number in (0, 1)]
    from launch.actions import ExecuteLocal
    from launch.event_handlers import OnProcessExit

    prepare, seen = ExecuteLocal.prepare, set[str]()

    def prepare_under_gdb(action: Any, context: Any) -> None:
        prepare(action, context)
        details, had_it = action.process_details, wanted in seen
        seen.update(_names_of(details))
        if wanted in seen and not had_it:
            details['cmd'][:] = _under_gdb(details['cmd'], channel, clock.file, terminal)
            clock.set_stopped(True)
            context.register_event_handler(
                OnProcessExit(target_action=action, on_exit=lambda *_: clock.set_stopped(False))
            )

    ExecuteLocal.prepare = prepare_under_gdb
    try:
        yield
    finally:
        if wanted not in seen:
            names = ', '.join(sorted(seen)) or 'none'
            channel.send('problem', message=f'no node is named {wanted}; its launch has {names}')


def _names_of(details: dict[str, Any]) -> set[str]:
    """Return its name in the launch, with and without the number; its program's and its node's."""
    name, (program, *arguments) = details['name'], details['cmd']
    nodes = (each.rpartition(':=')[2] for each in arguments if '__node:=' in each)
    return {name, re.sub(r'-\d+$', '', name), os.path.basename(program), *nodes}


def _under_gdb(command: list[str], channel: Channel, clock: str, terminal: list[str]) -> list[str]:
    with open(script := os.path.join(channel.folder, 'clock.py'), 'w', encoding='utf-8') as file:
        file.write(_GDB_SCRIPT.format(clock=clock))
    with open(program := shutil.which(command[0]) or command[0], 'rb') as stream:
        first_line = stream.readline(256)
    # gdb starts only real programs, so a script goes behind its interpreter.
    interpreter = os.fsdecode(first_line[2:]).split() if first_line.startswith(b'#!') else []
    commands = (
        f'source {script}',
        f'set exec-wrapper /bin/sh -c {shlex.quote(_WITH_PIPES)} sh',
        # launch ends a node with this signal.
        'handle SIGINT nostop noprint pass',
    )
    gdb, *more = channel.request['debugger']
    own = ['-quiet', '-return-child-result', *(w for each in commands for w in ('-ex', each))]
    return [
        *('/bin/sh', '-c', _WITH_TERMINAL, 'sh', *terminal, 'env', 'SHELL=/bin/sh', gdb),
        *(*own, *more, '--args', *interpreter, program, *command[1:]),
    ]
