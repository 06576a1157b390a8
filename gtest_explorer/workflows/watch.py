"""Notices that a workspace has been rebuilt, and works out what that changed.

It polls the stamps of the files behind a catalog. Unlike inotify, that has no limit on watches,
works on network and container mounts, and needs no care when folders vanish and return.
"""

import threading
import time
from dataclasses import dataclass

from gtest_explorer.model import Catalog, Problem
from gtest_explorer.system.files import stamp

_POLL_SECONDS = 0.4
QUIET_SECONDS = 1.0
# Even a huge workspace gets no more than this share of one CPU.
_CPU_SHARE = 0.03


@dataclass(frozen=True)
class Difference:
    """What a new catalog has that the earlier ones did not."""

    # The ids of the targets that have cases, and are new or changed.
    changed_targets: tuple[str, ...]
    new_problems: tuple[Problem, ...]


class Watcher:
    """Follows one workspace from catalog to catalog."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        # A target that vanishes during a build and returns the same has not changed.
        self._fingerprints = {target.id: target.fingerprint for target in catalog.targets}

    def wait_for_change(self, stop: threading.Event) -> None:
        """Return when the catalog's files have changed and come to rest, or `stop` is set."""
        seen = dict(self._catalog.inputs)
        changed_at: float | None = None
        pause = _POLL_SECONDS
        while not stop.wait(pause):
            cpu_before = time.thread_time()
            current = {path: stamp(path) for path in seen}
            pause = max(_POLL_SECONDS, (time.thread_time() - cpu_before) / _CPU_SHARE)
            if current != seen:
                seen, changed_at = current, time.monotonic()
            elif changed_at and time.monotonic() - changed_at >= QUIET_SECONDS:
                return

    def move_to(self, catalog: Catalog) -> Difference:
        """Watch `catalog` from now on, and return how it differs."""
        now = {target.id: target.fingerprint for target in catalog.targets if target.cases}
        known = set(self._catalog.problems)
        difference = Difference(
            tuple(id_ for id_, each in now.items() if self._fingerprints.get(id_) != each),
            tuple(problem for problem in catalog.problems if problem not in known),
        )
        self._catalog = catalog
        self._fingerprints |= now
        return difference


def is_stale(catalog: Catalog) -> bool:
    """Return whether any file behind the catalog has changed since it was made."""
    return any(stamp(path) != value for path, value in catalog.inputs.items())
