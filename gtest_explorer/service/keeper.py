"""Keeps a server's catalog current, on a thread of its own."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future

from gtest_explorer.errors import Interrupted, problem_from
from gtest_explorer.model import Catalog
from gtest_explorer.options import Selection
from gtest_explorer.packages import OWN_PACKAGE
from gtest_explorer.plain_data import dataclass, replace
from gtest_explorer.service.explorer import Explorer
from gtest_explorer.service.watch import Watcher, is_stale


@dataclass(frozen=True)
class Revision:
    """A catalog, with the number by which clients know it."""

    number: int
    catalog: Catalog
    changed_targets: tuple[str, ...] = ()


class CatalogKeeper:
    def __init__(self, explorer: Explorer, announce: Callable[[Revision], None]) -> None:
        self._explorer = explorer
        self._announce = announce
        self._lock = threading.Lock()
        self._wake = threading.Event()
        self._closing = False
        self._latest: Future[Revision] = Future()
        self._next: Future[Revision] = self._latest
        self._relist = False
        self._thread = threading.Thread(target=self._keep, name='catalog', daemon=True)

    def start(self) -> None:
        self._thread.start()

    def current(self) -> 'Future[Revision]':
        """Return the last discovery if the files behind it are unchanged, and else a new one."""
        latest = self._latest
        if latest.done() and is_stale(latest.result().catalog):
            return self.renew(relist=False)
        return latest

    def revision_for(self, selection: Selection, *, refresh: bool = False) -> Revision:
        """Return the current catalog, or a new one for kinds of tests that it lacks."""
        kept = (self.renew(relist=True) if refresh else self.current()).result()
        is_wider = (
            selection.names_package(OWN_PACKAGE) and OWN_PACKAGE not in kept.catalog.searched
        )
        if not (selection.chosen_kinds or is_wider):
            return kept
        return Revision(kept.number, self._explorer.discover(selection, refresh=refresh))

    def renew(self, *, relist: bool) -> 'Future[Revision]':
        """Return a discovery that begins after this call. Calls close together share one."""
        with self._lock:
            self._relist |= relist
            self._wake.set()
            return self._next

    def close(self) -> None:
        self._closing = True
        self._wake.set()
        self._explorer.supervisor.interrupt()
        self._thread.join()

    def _keep(self) -> None:
        revision, watcher = Revision(0, Catalog()), Watcher(self._explorer)
        while not self._closing:
            with self._lock:
                pending, self._next = self._next, Future()
                relist, self._relist = self._relist, False
                self._wake.clear()
            catalog = self._discover(relist)
            if self._closing:
                pending.set_exception(Interrupted('the server is shutting down'))
                break
            previous, revision = (
                revision,
                _after(revision, catalog, watcher.move_to(catalog).changed_targets),
            )
            pending.set_result(revision)
            self._latest = pending
            if revision.number != previous.number:
                self._announce(revision)
            watcher.wait_for_change(self._wake)
        self._next.set_exception(Interrupted('the server is shutting down'))

    def _discover(self, relist: bool) -> Catalog:
        try:
            return self._explorer.rediscover(refresh=relist)
        except Exception as error:  # The server must outlive even a full disk.
            problem = problem_from(error, '', 'the discovery failed')
            return Catalog(problems=(problem,), advice=problem.message)


def _after(previous: Revision, catalog: Catalog, changed: tuple[str, ...]) -> Revision:
    """Return the revision for a new catalog. It has a new number only if something differs."""
    old = previous.catalog
    same = all(
        getattr(old, name) == getattr(catalog, name)
        for name in ('targets', 'problems', 'packages', 'left_out')
    )
    if same and previous.number:
        return replace(previous, catalog=catalog)
    # The clock keeps revisions rising across restarts.
    number = max(previous.number + 1, time.time_ns() // 1_000_000)
    return Revision(number, catalog, changed if previous.number else ())
