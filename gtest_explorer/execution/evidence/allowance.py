"""Limits how many stacks a run takes unasked, as each takes gdb some seconds."""

import threading

_UNASKED = 3


class StackAllowance:
    """Lets the first few processes of each run have their stacks taken unasked."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._taken: dict[str, set[str]] = {}

    def covers(self, run_id: str, subject: str) -> bool:
        """A subject that runs again, as to confirm its failure, counts once."""
        with self._lock:
            if len(taken := self._taken.setdefault(run_id, set())) < _UNASKED:
                taken.add(subject)
            return subject in taken

    def end_run(self, run_id: str) -> None:
        with self._lock:
            self._taken.pop(run_id, None)
