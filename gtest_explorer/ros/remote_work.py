"""Follows a build or a diagnosis on a server."""

import os
import queue
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

from gtest_explorer.events import Progress
from gtest_explorer.ros.client import Client
from gtest_explorer.ros.updates import ProgressUpdate, Update

_Result = TypeVar('_Result')


def follow_work(
    client: Client,
    request: 'Callable[[str], Future[_Result]]',
    progress: Progress,
    is_cancelled: Callable[[], bool],
) -> _Result:
    """Call `request` with a new work id, and pass on the progress until there is an answer."""
    work_id = os.urandom(8).hex()
    inbox: queue.SimpleQueue[ProgressUpdate] = queue.SimpleQueue()

    def keep(update: Update) -> None:
        if isinstance(update, ProgressUpdate) and update.work_id == work_id:
            inbox.put(update)

    def tick() -> None:
        while not inbox.empty():
            if (step := inbox.get()).word:
                progress.announce(step.word, step.text)
            else:
                progress.show(step.text)
        if is_cancelled():
            client.cancel(work_id)

    stop_listening = client.listen_to_all(keep)
    try:
        return client.wait(request(work_id), tick)
    finally:
        stop_listening()
