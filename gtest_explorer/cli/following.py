"""Feeds a run's events to reporters, and turns signals and a closed pipe into cancellation."""

import errno
import signal
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Protocol

from gtest_explorer.cli.streams import discard_output, reader_has_gone, slow_reader_limit
from gtest_explorer.errors import ExitCode, ExplorerError
from gtest_explorer.events import Event, RunFinished, RunHandle
from gtest_explorer.system.supervisor import Supervisor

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
    run: RunHandle,
    reporters: Sequence[Reporter],
    signals: Iterable[int] = STOP_SIGNALS,
    should_cancel: Callable[[], bool] = lambda: False,
) -> ExitCode:
    """Return the run's exit code. A run stopped by `should_cancel` counts as failed."""
    code = ExitCode.FAILED
    fault: OSError | None = None
    was_signalled = is_unwanted = False

    def stop() -> None:
        nonlocal was_signalled
        was_signalled = True
        run.cancel()
        limit_waiting()

    with slow_reader_limit() as limit_waiting, on_signals(signals, stop), ExitStack() as stack:
        for reporter in reporters:
            stack.callback(reporter.close)
        for batch in run.events():
            faults = [_deliver(reporter, batch) for reporter in reporters]
            faults += [BrokenPipeError()] if not batch and reader_has_gone() else []
            if not fault and (fault := next(filter(None, faults), None)):
                run.cancel()
            if batch and type(batch[-1]) is RunFinished:
                code = ExitCode.FAILED if is_unwanted else batch[-1].summary.exit_code
            elif not is_unwanted and (is_unwanted := should_cancel()):
                run.cancel()
    if fault and fault.errno in (errno.ENOSPC, errno.EDQUOT):
        raise ExplorerError(f'cannot write the output: {fault.strerror}')
    return ExitCode.INTERRUPTED if fault or was_signalled else code


@contextmanager
def passing_on_ctrl_z(supervisor: Supervisor) -> Iterator[None]:
    """Suspend the tests with the explorer. Ctrl-Z does not reach their sessions."""

    def suspend() -> None:
        with supervisor.suspended():
            handler = signal.signal(signal.SIGTSTP, signal.SIG_DFL)
            signal.raise_signal(signal.SIGTSTP)  # This returns when the shell continues us.
            signal.signal(signal.SIGTSTP, handler)

    with on_signals([signal.SIGTSTP], suspend):
        yield


def _deliver(reporter: Reporter, batch: list[Event]) -> OSError | None:
    try:
        reporter.report(batch)
    except OSError as error:
        discard_output()
        return error
    return None
