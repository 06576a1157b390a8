"""Work whose result comes later. It is apart from threads.py, as futures are slow to import."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

from gtest_explorer.errors import ExplorerError
from gtest_explorer.system.threads import NO_THREAD

_Result = TypeVar('_Result')


def complete(future: 'Future[_Result]', work: Callable[[], _Result]) -> None:
    """Give a future the result of some work, or its exception."""
    try:
        future.set_result(work())
    except BaseException as error:
        future.set_exception(error)


class ThreadPool(ThreadPoolExecutor):
    def submit(self, work: Callable[..., Any], /, *words: Any, **options: Any) -> 'Future[Any]':
        try:
            return super().submit(work, *words, **options)
        except RuntimeError:
            raise ExplorerError(NO_THREAD) from None
