"""Starts threads, and says so plainly when the system allows no more."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from queue import SimpleQueue
from typing import Any, TypeVar

from gtest_explorer.errors import ExplorerError

_Result = TypeVar('_Result')
_NO_THREAD = 'cannot start a thread; raise `ulimit -u`, or lower -j'


def start_thread(work: Callable[[], None], name: str) -> threading.Thread:
    thread = threading.Thread(target=work, name=name, daemon=True)
    try:
        thread.start()
    except RuntimeError:
        raise ExplorerError(_NO_THREAD) from None
    return thread


def complete(future: 'Future[_Result]', work: Callable[[], _Result]) -> None:
    """Give a future the result of some work, or its exception."""
    try:
        future.set_result(work())
    except BaseException as error:
        future.set_exception(error)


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


class ThreadPool(ThreadPoolExecutor):
    def submit(self, work: Callable[..., Any], /, *words: Any, **options: Any) -> 'Future[Any]':
        try:
            return super().submit(work, *words, **options)
        except RuntimeError:
            raise ExplorerError(_NO_THREAD) from None
