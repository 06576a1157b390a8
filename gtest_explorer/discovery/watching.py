"""Notices when the files behind a catalog have changed and come to rest.

It polls their stamps. Unlike inotify, that has no limit on watches, works on network and
container mounts, and needs no care when folders vanish and return.
"""

import threading
import time
from collections.abc import Mapping

from gtest_explorer.system.files import stamp

_POLL_SECONDS = 0.4
QUIET_SECONDS = 1.0
# Even a huge workspace gets no more than this share of one CPU.
_CPU_SHARE = 0.03


def has_changed(inputs: Mapping[str, str]) -> bool:
    return any(stamp(path) != value for path, value in inputs.items())


def wait_for_change(inputs: Mapping[str, str], stop: threading.Event) -> bool:
    """Return True once `inputs` have changed and then stayed quiet; False when told to stop."""
    seen = dict(inputs)
    changed_at: float | None = None
    pause = _POLL_SECONDS
    while not stop.wait(pause):
        cpu_before = time.thread_time()
        current = {path: stamp(path) for path in seen}
        pause = max(_POLL_SECONDS, (time.thread_time() - cpu_before) / _CPU_SHARE)
        if current != seen:
            seen, changed_at = current, time.monotonic()
        elif changed_at and time.monotonic() - changed_at >= QUIET_SECONDS:
            return True
    return False
