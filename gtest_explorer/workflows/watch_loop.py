"""Runs a selection again whenever a build, a saved file or the user calls for it."""

import time
from collections.abc import Callable
from dataclasses import replace
from enum import Enum, auto
from functools import partial
from typing import Protocol

from gtest_explorer.discovery.builds.fingerprints import Fingerprints
from gtest_explorer.discovery.builds.graph import CODE_SUFFIXES
from gtest_explorer.errors import ExitCode, Interrupted
from gtest_explorer.events import Progress, RunHandle
from gtest_explorer.explorer import Explorer
from gtest_explorer.model import Catalog, Problem
from gtest_explorer.options import RunOptions, Selection
from gtest_explorer.selection.affected import Reach
from gtest_explorer.workflows.building.builder import Builder
from gtest_explorer.workflows.watch import (
    TICK_SECONDS,
    Poller,
    Watcher,
    other_build,
    source_poller,
    wait_for_other_builds,
)

_LOOK_FOR_BUILDS_SECONDS = 0.25
# An editor may write several files, or one in several steps.
_SAVE_SECONDS = 0.1
# A file that changes during this many runs in a row is taken for their output.
_OWN_OUTPUT_AFTER = 3


class Wish(Enum):
    CHANGED = auto()
    ALL = auto()
    FAILURES = auto()
    QUIT = auto()


class WatchFace(Progress, Protocol):
    """The loop's way to the user."""

    def wish(self) -> Wish | None:
        """Return what the user has asked for since the last call, without waiting."""

    def new_screen(self) -> None: ...

    def follow(
        self, catalog: Catalog, start: Callable[[], RunHandle], should_cancel: Callable[[], bool]
    ) -> ExitCode:
        """Start a run, and show it to its end."""

    def warn(self, problems: tuple[Problem, ...]) -> None: ...

    def idle(self) -> None:
        """Say that the loop is waiting."""


class WatchLoop:
    def __init__(
        self, explorer: Explorer, selection: Selection, options: RunOptions, face: WatchFace
    ) -> None:
        self._explorer = explorer
        self._selection = selection
        self._options = replace(options, failed_first=True)
        self._face = face
        self._watcher = Watcher(explorer)
        # The fingerprint with which each target last ran to its end, by id.
        self._ran_as: dict[str, str] = {}
        self._sources = Poller(dict)
        self._folders: set[str] = set()
        self._saved: set[str] = set()
        # For each file, during how many turns in a row it has changed.
        self._restless: dict[str, int] = {}
        self._next: Wish | None = None
        self._next_look = 0.0
        self._code = ExitCode.OK

    def run(self, catalog: Catalog) -> ExitCode:
        """Go on until the user quits, and return the last run's exit code."""
        self._catalog = catalog
        wish = Wish.ALL
        while wish is not Wish.QUIT:
            self._next = None
            has_shown = self._turn(wish)
            if not self._next and has_shown:
                self._face.idle()
            wish = self._next or self._wait()
        return self._code

    def _turn(self, wish: Wish) -> bool:
        """Build if asked to, and run what is due. Return whether anything was shown."""
        is_asked = wish is not Wish.CHANGED or bool(self._saved)
        if is_asked:
            self._face.new_screen()
        if wish is Wish.ALL:
            self._ran_as.clear()
        if not self._bring_up_to_date():
            return True
        fingerprints, new_problems = self._take_stock()
        broken = {each.subject for each in new_problems if each.is_error}
        due = {id_ for id_, each in fingerprints.items() if self._ran_as.get(id_) != each}
        selection, options = self._selection, self._options
        if wish is Wish.FAILURES:
            options = replace(options, failed_only=True)
        elif wish is Wish.CHANGED:
            selection = replace(selection, only_targets=frozenset(due | broken))
            listing = self._explorer.list(self._catalog, selection)
            if not (listing.cases or (listing.has_errors and (broken or is_asked))):
                self._face.warn(new_problems)
                if is_asked:
                    self._face.announce('Unaffected', 'the change reaches no selected test')
                return is_asked
        if not is_asked:
            self._face.new_screen()
        start = partial(self._explorer.start, self._catalog, selection, options)
        code = self._face.follow(self._catalog, start, self._is_superseded_by_any)
        if code is ExitCode.INTERRUPTED:
            raise Interrupted('interrupted')
        if not self._next:
            self._code = code
            self._ran_as |= {} if wish is Wish.FAILURES else fingerprints
        return True

    def _bring_up_to_date(self) -> bool:
        """Wait for other builds, discover, and build. Return false if that was superseded."""
        tell = partial(self._face.announce, 'Waiting for')
        wait_for_other_builds(self._explorer, self._catalog, tell, self._is_superseded)
        self._catalog = self._explorer.rediscover(self._selection)
        if self._options.build and not self._next:
            self._watch_sources()
            builder = Builder(self._explorer, self._face, self._is_superseded)
            try:
                self._catalog = builder.build(self._selection, self._catalog)
            except Interrupted:
                if not self._next:
                    raise
        return not self._next

    def _take_stock(self) -> tuple[dict[str, str], tuple[Problem, ...]]:
        """Return the targets' fingerprints and the new problems, and make due what was saved."""
        records = self._explorer.build_records(self._catalog)
        reach = Reach(records)
        for path in self._saved:
            reach.add_file(path)
        self._saved = set()
        for target in filter(reach.why, self._catalog.targets):
            self._ran_as.pop(target.id, None)
        source = Fingerprints(records)
        fingerprints = source.of(target for target in self._catalog.targets if target.cases)
        return fingerprints, self._watcher.move_to(self._catalog, source.stamps).new_problems

    def _watch_sources(self) -> None:
        records = self._explorer.build_records(self._catalog)
        chosen = (i for i, p in records.packages.items() if self._selection.wants_package(p.name))
        folders = {each.source for each in records.with_dependencies(chosen)}
        folders = folders or {each.root for each in records.workspaces.values()}
        self._sources.hurry()
        self._saved |= self._sources.changes()
        if folders != self._folders:
            self._folders, self._sources = folders, source_poller(folders)

    def _is_superseded(self) -> bool:
        if not self._next and (changed := self._sources.changes()):
            self._restless |= {path: self._restless.get(path, 0) + 1 for path in changed}
            if saved := {path for path in changed if self._may_be_saved(path)}:
                self._saved |= saved
                self._next = Wish.CHANGED
        self._next = self._face.wish() or self._next
        return bool(self._next)

    def _may_be_saved(self, path: str) -> bool:
        """Return false for a file that the tests or the build keep writing among the sources."""
        return self._restless[path] < _OWN_OUTPUT_AFTER or path.endswith((*CODE_SUFFIXES, '.py'))

    def _is_superseded_by_any(self) -> bool:
        """Also look for a build by someone else, which would pull files from under the tests."""
        if not self._is_superseded() and time.monotonic() > self._next_look:
            self._next_look = time.monotonic() + _LOOK_FOR_BUILDS_SECONDS
            self._next = Wish.CHANGED if other_build(self._explorer, self._catalog) else None
        return bool(self._next)

    def _wait(self) -> Wish:
        # What the run itself has written comes to light only now.
        self._sources.hurry()
        if self._is_superseded():
            return self._next or Wish.CHANGED
        while not (wish := self._face.wish()):
            if changed := self._sources.changes():
                self._saved |= changed
                time.sleep(_SAVE_SECONDS)
            if changed or self._watcher.is_due():
                return Wish.CHANGED
            time.sleep(TICK_SECONDS)
        return wish
