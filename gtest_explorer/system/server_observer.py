"""Observes a fork server, so that each of its children gets an observation of its own."""

import ctypes
import os
from collections.abc import Callable
from functools import partial
from typing import TypeVar

from gtest_explorer.observations import Observation
from gtest_explorer.system.accesses import library
from gtest_explorer.system.observer import TOO_MANY_FILES, observation_from
from gtest_explorer.system.threads import Errands, start_thread

_Result = TypeVar('_Result')
_USUAL_BYTES = 4096


class ServerObserver:
    """Sees what the processes that `call` starts write and reach, but not what they read."""

    def __init__(self) -> None:
        """Raise OSError if the system refuses."""
        self._errands = Errands()
        self._shared: bytes | None = b''
        start_thread(self._errands.serve, 'observed')
        try:
            self._observer = self.call(_start)
        except OSError:
            self._errands.close()
            raise

    def call(self, work: Callable[[], _Result]) -> _Result:
        """Do `work` on the thread that has the filter."""
        return self._errands.call(work)

    def note_loaded(self) -> None:
        """Count all that has happened so far as a part of every later observation."""
        self._shared = self._take_records()

    def take(self, private: tuple[str, ...]) -> Observation:
        """Return what has happened since the last call. See `observe` for `private`."""
        records = self._take_records()
        if records is None or self._shared is None:
            return Observation(why_incomplete=TOO_MANY_FILES)
        return observation_from(self._shared + records, private)

    def close(self) -> None:
        records = ctypes.byref(ctypes.c_void_p())
        self.call(partial(library().observer_stop, self._observer, records))
        library().observer_release(self._observer)
        self._errands.close()

    def _take_records(self) -> bytes | None:
        room, size = 0, _USUAL_BYTES
        while size > room:
            buffer = ctypes.create_string_buffer(room := size)
            size = library().observer_take(self._observer, buffer, room)
        return None if size < 0 else buffer.raw[:size]


def _start() -> int:
    if not (observer := library().observer_start(False, False)):
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return int(observer)
