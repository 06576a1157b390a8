"""Notices that a workspace has been edited or rebuilt, and works out what that changed.

It polls the stamps of files. Unlike inotify, that has no limit on watches, works on network and
container mounts, and needs no care when folders vanish and return.
"""

import os
import threading
import time
from collections.abc import Callable, Iterable, Mapping

from gtest_explorer.inputs.memo import has_changed
from gtest_explorer.model import Catalog, Problem
from gtest_explorer.plain_data import dataclass
from gtest_explorer.service.explorer import Explorer
from gtest_explorer.system.accesses import changed_records
from gtest_explorer.system.builders import running_build
from gtest_explorer.system.files import stamp
from gtest_explorer.system.sources import files_in

TICK_SECONDS = 0.05
QUIET_SECONDS = 1.0
_POLL_SECONDS = 0.2
# Even a huge workspace gets no more than this share of one CPU.
_CPU_SHARE = 0.03
# Where the inputs of a discovery are unknown, it is repeated after a pause within these bounds.
_BLIND_SECONDS = 2.0, 60.0


class Poller:
    """Looks at some files no more often than it can afford to."""

    def __init__(self, look: Callable[[], dict[str, str]], seen: Mapping[str, str]) -> None:
        self._look = look
        self.seen = dict(seen)
        self._next_look = 0.0

    def hurry(self) -> None:
        """Make the next call of `changes` look, however soon it comes."""
        self._next_look = 0.0

    def changes(self) -> set[str]:
        """Return the paths that have changed, come or gone since the last look."""
        if time.monotonic() < self._next_look:
            return set()
        cpu_before = time.thread_time()
        before, self.seen = self.seen, self._look()
        pause = max(_POLL_SECONDS, (time.thread_time() - cpu_before) / _CPU_SHARE)
        self._next_look = time.monotonic() + pause
        return {path for path, _ in before.items() ^ self.seen.items()}


def source_poller(folders: Iterable[str], files: Iterable[str]) -> Poller:
    real = sorted(set(map(os.path.realpath, folders)))

    def look() -> dict[str, str]:
        paths = {*files, *(path for each in real for path in files_in(each))}
        # Installing may touch a source's ctime through a link, so only writing counts.
        return {path: stamp(path).rpartition(':')[0] for path in paths}

    return Poller(look, look())


@dataclass(frozen=True)
class Difference:
    """What a new catalog has that the earlier ones did not."""

    # The ids of the targets that have cases, and are new or changed.
    changed_targets: tuple[str, ...]
    new_problems: tuple[Problem, ...]


class Watcher:
    """Follows the builds of an explorer's workspaces from catalog to catalog."""

    def __init__(self, explorer: Explorer) -> None:
        self._explorer = explorer
        self._catalog = Catalog()
        # A target that vanishes during a build and returns the same has not changed.
        self._fingerprints: dict[str, str] = {}
        self._files = Poller(dict, {})
        self._changed_at: float | None = None
        self._due_at = time.monotonic()

    def is_due(self) -> bool:
        """Return whether the catalog's files have changed and come to rest, with no build on."""
        is_quiet = self._changed_at and time.monotonic() - self._changed_at >= QUIET_SECONDS
        if is_quiet:
            self._files.hurry()
        if self._files.changes() or (is_quiet and other_build(self._explorer, self._catalog)):
            self._changed_at = time.monotonic()
            return False
        self._due_at = time.monotonic()
        return bool(is_quiet)

    def wait_for_change(self, stop: threading.Event) -> None:
        while not (stop.wait(_POLL_SECONDS) or self.is_due()):
            pass

    def move_to(
        self, catalog: Catalog, more_changes: Callable[[], Iterable[str]] = tuple
    ) -> Difference:
        """Watch `catalog` and `more_changes` from now on, and return how it differs."""
        now = {target.id: target.fingerprint for target in catalog.targets if target.cases}
        known = set(self._catalog.problems)
        difference = Difference(
            tuple(id_ for id_, each in now.items() if self._fingerprints.get(id_) != each),
            tuple(problem for problem in catalog.problems if problem not in known),
        )
        self._catalog, self._changed_at = catalog, None
        self._fingerprints |= now

        def look() -> dict[str, str]:
            records = (r for each in catalog.inputs for r in changed_records(each or b''))
            return {p: stamp(p) for p in (*(each.path for each in records), *more_changes())}

        self._files = Poller(look, {})
        if None in catalog.inputs:
            least, most = _BLIND_SECONDS
            pause = min(max(least, 5 * (time.monotonic() - self._due_at)), most)
            self._changed_at = time.monotonic() + pause - QUIET_SECONDS
        return difference


def is_stale(catalog: Catalog) -> bool:
    """Return whether anything behind the catalog has changed since it was made, or may have."""
    return any(map(has_changed, catalog.inputs))


def other_build(explorer: Explorer, catalog: Catalog) -> str:
    """Return the tool that is building one of the workspaces, or nothing."""
    settings = explorer.workspaces.values()
    folders = {each.build_base for each in settings}
    folders.update(each.build for each in catalog.builds.values() if not each.is_colcons)
    return running_build(
        {each.root for each in settings},
        set(map(os.path.realpath, folders)),
        explorer.supervisor.mark,
    )


def wait_for_other_builds(
    explorer: Explorer,
    catalog: Catalog,
    tell: Callable[[str], None],
    should_stop: Callable[[], bool],
) -> bool:
    """Wait while some tool builds, after telling what for. Return whether one did."""
    if tool := other_build(explorer, catalog):
        tell(f'another build to end ({tool})')
        while not should_stop() and other_build(explorer, catalog):
            time.sleep(_POLL_SECONDS)
    return bool(tool)
