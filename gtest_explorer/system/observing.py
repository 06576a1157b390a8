"""Observes processes that run while their caller does other things, as a build does."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from typing import TypeVar

from gtest_explorer.observations import Observation
from gtest_explorer.system.observer import observe
from gtest_explorer.system.threads import start_thread

_Result = TypeVar('_Result')


@contextmanager
def observing(
    start: Callable[[], _Result], *, private: tuple[str, ...], with_groups: bool = True
) -> 'Iterator[tuple[_Result, Future[Observation]]]':
    """Observe the processes that `start` starts, until the block ends.

    The block itself is not observed. Yield the result of `start`, and the later observation.
    """
    started, seen, has_ended = Future[_Result](), Future[Observation](), threading.Event()

    def work() -> None:
        started.set_result(start())
        has_ended.wait()

    def run() -> None:
        try:
            seen.set_result(observe(work, with_groups=with_groups, private=private)[1])
        except BaseException as error:
            (seen if started.done() else started).set_exception(error)

    start_thread(run, 'observing')
    try:
        yield started.result(), seen
    finally:
        has_ended.set()
