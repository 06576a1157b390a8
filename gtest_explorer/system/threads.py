"""Starts threads, and says so plainly when the system allows no more."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from gtest_explorer.errors import ExplorerError

_NO_THREAD = 'cannot start a thread; raise `ulimit -u`, or lower -j'


def start_thread(work: Callable[[], None], name: str) -> threading.Thread:
    thread = threading.Thread(target=work, name=name, daemon=True)
    try:
        thread.start()
    except RuntimeError:
        raise ExplorerError(_NO_THREAD) from None
    return thread


class ThreadPool(ThreadPoolExecutor):
    def submit(self, work: Callable[..., Any], /, *words: Any, **options: Any) -> 'Future[Any]':
        try:
            return super().submit(work, *words, **options)
        except RuntimeError:
            raise ExplorerError(_NO_THREAD) from None
