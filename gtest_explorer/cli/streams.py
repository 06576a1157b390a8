"""Copes with standard streams that are closed, full or no longer read."""

import os
import select
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_CHECK_SECONDS = 0.05
_MOST_BLOCKED_CHECKS = 10


def open_closed_streams() -> None:
    """Put /dev/null in place of a closed stream, or the next file opened would take it."""
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
        os.set_inheritable(descriptor, True)
    os.close(descriptor)
    sys.stderr = sys.stderr or open(2, 'w', closefd=False)  # noqa: SIM115


def discard_output(descriptor: int = 1) -> None:
    """Send what is still to be printed nowhere, so that Python's last flush cannot fail."""
    os.dup2(null := os.open(os.devnull, os.O_WRONLY), descriptor)
    os.close(null)


def discard_if_blocked() -> None:
    for descriptor in _blocked_streams():
        discard_output(descriptor)


def reader_has_gone() -> bool:
    poll = select.poll()
    poll.register(1, select.POLLERR)
    return any(flags & select.POLLERR for _, flags in poll.poll(0))


@contextmanager
def slow_reader_limit() -> Iterator[Callable[[], None]]:
    """Yield a function. After its call, output that waits half a second in all is dropped."""
    blocked_checks = 0

    def check(*_: object) -> None:
        nonlocal blocked_checks
        blocked_checks += bool(_blocked_streams())
        if blocked_checks >= _MOST_BLOCKED_CHECKS:
            discard_if_blocked()

    def begin() -> None:
        # A signal, because only that interrupts a write that is waiting.
        signal.setitimer(signal.ITIMER_REAL, _CHECK_SECONDS, _CHECK_SECONDS)

    previous = signal.signal(signal.SIGALRM, check)
    try:
        yield begin
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)


def _blocked_streams() -> set[int]:
    return {1, 2} - set(select.select([], [1, 2], [], 0)[1])
