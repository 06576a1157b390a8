"""The one way from other threads to the GUI thread."""

import queue
import threading
import time
from collections.abc import Callable
from functools import partial
from typing import TypeVar

from gtest_explorer.errors import is_internal, problem_from
from gtest_explorer.rqt.qt import QtCore, Signal

_Result = TypeVar('_Result')
_POLL_MS = 10
# The most time spent on posted functions in one poll, so that a flood cannot freeze the window.
_TURN_SECONDS = 0.01


class Mailbox(QtCore.QObject):  # type: ignore[misc]
    """A queue of functions that any thread may add to, and that the GUI thread calls."""

    # An error message for the user.
    failed = Signal(str)

    def __init__(self, parent: QtCore.QObject) -> None:
        super().__init__(parent)
        self._actions: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self._timer = QtCore.QTimer(self)
        self._timer.timeout.connect(self._run_posted)
        self._timer.start(_POLL_MS)

    def post(self, action: Callable[[], None]) -> None:
        """Have the GUI thread call `action`. Safe from any thread."""
        self._actions.put(action)

    def run_in_background(
        self,
        job: Callable[[], _Result],
        done: Callable[[_Result], None],
        is_wanted: Callable[[], bool] = lambda: True,
    ) -> None:
        """Call `job` on a new thread, then `done` with its result on the GUI thread.

        An exception is emitted as `failed` instead. Neither happens if `is_wanted` returns false
        by then, which lets a caller drop a result that is out of date.
        """

        def run() -> None:
            try:
                report = partial(done, job())
            except Exception as error:
                reason = (
                    problem_from(error, '', 'in the panel').message
                    if is_internal(error)
                    else str(error)
                )
                report = partial(lambda: self.failed.emit(reason))
            self.post(lambda: report() if is_wanted() else None)

        threading.Thread(target=run, daemon=True).start()

    def close(self) -> None:
        """Stop calling the posted functions."""
        self._timer.stop()

    def _run_posted(self) -> None:
        deadline = time.monotonic() + _TURN_SECONDS
        while not self._actions.empty() and time.monotonic() < deadline:
            self._actions.get()()
