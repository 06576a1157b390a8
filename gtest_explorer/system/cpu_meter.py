"""Measures how many CPUs a process and its descendants keep busy while they run."""

import os
import time
from contextlib import suppress
from pathlib import Path

_PERIOD_SECONDS = 0.5


class CpuMeter:
    def __init__(self, pid: int) -> None:
        self._pid = pid
        self._since = time.monotonic()
        self._used: float | None = 0.0

    @property
    def is_due(self) -> bool:
        return time.monotonic() - self._since >= _PERIOD_SECONDS

    def read(self) -> float | None:
        """Return the mean since the last reading. None if a process came or went unaccounted."""
        now, before = time.monotonic(), self._used
        seconds, self._since, self._used = now - self._since, now, None
        with suppress(OSError):
            self._used = _cpu_ticks(self._pid) / os.sysconf('SC_CLK_TCK')
        if before is None or self._used is None or self._used < before:
            return None
        return (self._used - before) / seconds


def _cpu_ticks(pid: int) -> int:
    """Add up the process, the children that it has waited for, and those that still run."""
    ticks, pending = 0, [pid]
    while pending:
        folder = Path(f'/proc/{pending.pop()}')
        ticks += sum(map(int, (folder / 'stat').read_bytes().rpartition(b')')[2].split()[11:15]))
        for thread in (folder / 'task').iterdir():
            pending += map(int, (thread / 'children').read_bytes().split())
    return ticks
