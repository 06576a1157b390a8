"""Feeds a run's events to reporters, and turns signals and a closed pipe into cancellation."""

import errno
import os
import select
import signal
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Protocol

from gtest_explorer.errors import ExitCode, ExplorerError
from gtest_explorer.events import Event, RunFinished, RunHandle

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class Reporter(Protocol):
    def report(self, events: list[Event]) -> None: ...

    def close(self) -> None: ...


@contextmanager
def on_signals(numbers: Iterable[int], action: Callable[[], None]) -> Iterator[None]:
    # nohup ignores SIGHUP, and means it.
    wanted = [
        n for n in numbers if n != signal.SIGHUP or signal.getsignal(n) is not signal.SIG_IGN
    ]
    previous = {number: signal.signal(number, lambda *_: action()) for number in wanted}
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


def follow(
    run: RunHandle, reporters: Sequence[Reporter], signals: Iterable[int] = STOP_SIGNALS
) -> ExitCode:
    code = ExitCode.FAILED
    fault: OSError | None = None
    with on_signals(signals, run.cancel), ExitStack() as stack:
        for reporter in reporters:
            stack.callback(reporter.close)
        for batch in run.events():
            faults = [_deliver(reporter, batch) for reporter in reporters]
            faults += [BrokenPipeError()] if not batch and _reader_has_gone() else []
            if not fault and (fault := next(filter(None, faults), None)):
                run.cancel()
            if batch and type(batch[-1]) is RunFinished:
                code = batch[-1].summary.exit_code
    if fault and fault.errno in (errno.ENOSPC, errno.EDQUOT):
        raise ExplorerError(f'cannot write the output: {fault.strerror}')
    return ExitCode.INTERRUPTED if fault else code


def discard_output() -> None:
    """Send what is still to be printed nowhere, so that Python's last flush cannot fail."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _deliver(reporter: Reporter, batch: list[Event]) -> OSError | None:
    try:
        reporter.report(batch)
    except OSError as error:
        discard_output()
        return error
    return None


def _reader_has_gone() -> bool:
    poll = select.poll()
    poll.register(sys.stdout, select.POLLERR)
    return any(flags & select.POLLERR for _, flags in poll.poll(0))
