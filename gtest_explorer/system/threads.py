"""Starts threads, and says so plainly when the system allows no more."""

import threading
from collections.abc import Callable
from functools import partial
from queue import SimpleQueue
from typing import NoReturn, TypeVar

from gtest_explorer.errors import ExplorerError

_Result = TypeVar('_Result')
NO_THREAD = 'cannot start a thread; raise `ulimit -u`, or lower -j'


def start_thread(work: Callable[[], None], name: str) -> threading.Thread:
    thread = threading.Thread(target=work, name=name, daemon=True)
    try:
        thread.start()
    except RuntimeError:
        raise ExplorerError(NO_THREAD) from None
    return thread


def attempt(work: Callable[[], _Result]) -> Callable[[], _Result]:
    """Do `work` now. Return a function that gives another thread its result, or its exception."""
    try:
        result = work()
    except BaseException as error:
        return partial(_raise, error)
    return lambda: result


def _raise(error: BaseException) -> NoReturn:
    raise error


class Errands:
    """Work that other threads hand to the one that calls `serve`."""

    def __init__(self) -> None:
        self._queue = SimpleQueue[Callable[[], None] | None]()

    def call(self, work: Callable[[], _Result]) -> _Result:
        """Wait until `work` is done there. Return its result, or raise its exception."""
        done = SimpleQueue[Callable[[], _Result]]()
        self._queue.put(lambda: done.put(attempt(work)))
        return done.get()()

    def serve(self) -> None:
        """Do each piece of work on the calling thread, until `close`."""
        while errand := self._queue.get():
            errand()

    def close(self) -> None:
        self._queue.put(None)


class Workers:
    """Runs each piece of work at once, on a thread that is idle or else new."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._idle: list[SimpleQueue[Callable[[], None] | None]] = []

    def start(self, work: Callable[[], None]) -> None:
        """Call this and `close` from one thread only."""
        if self._idle:
            self._idle.pop().put(work)
        else:
            inbox: SimpleQueue[Callable[[], None] | None] = SimpleQueue()
            inbox.put(work)
            start_thread(partial(self._serve, inbox), self._name)

    def close(self) -> None:
        while self._idle:
            self._idle.pop().put(None)

    def _serve(self, inbox: 'SimpleQueue[Callable[[], None] | None]') -> None:
        while work := inbox.get():
            work()
            del work  # An idle thread must not keep a run's results alive.
            self._idle.append(inbox)
