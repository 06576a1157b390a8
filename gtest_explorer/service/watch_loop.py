"""Runs a selection again whenever a build, a saved file or the user calls for it."""

import time
from collections.abc import Callable
from enum import Enum, auto
from functools import partial
from typing import Protocol

from gtest_explorer.errors import ExitCode, Interrupted
from gtest_explorer.events import Progress, RunHandle
from gtest_explorer.model import Catalog, Problem
from gtest_explorer.options import RunOptions, Selection
from gtest_explorer.plain_data import replace
from gtest_explorer.service.building.builder import Builder, evidence_of
from gtest_explorer.service.explorer import Explorer
from gtest_explorer.service.last_runs import LastRuns
from gtest_explorer.service.watch import (
    TICK_SECONDS,
    Poller,
    Watcher,
    other_build,
    source_poller,
    wait_for_other_builds,
)
from gtest_explorer.system.observer import why_unobservable

_LOOK_FOR_BUILDS_SECONDS = 0.25
# An editor may write several files, or one in several steps.
_SAVE_SECONDS = 0.1
# A file that changes during this many unobserved runs in a row is taken for their output.
_OWN_OUTPUT_AFTER = 6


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
        self, start: Callable[[], RunHandle], should_cancel: Callable[[], bool]
    ) -> ExitCode:
        """Start a run, and show it to its end."""

    def warn(self, problems: tuple[Problem, ...]) -> None: ...

    def idle(self) -> None:
        """Say that the loop is waiting."""


class WatchLoop:
    def __init__(
        self,
        explorer: Explorer,
        selection: Selection,
        options: RunOptions,
        face: WatchFace,
        note_catalog: Callable[[Catalog], None],
    ) -> None:
        self._note_catalog = note_catalog
        self._explorer = explorer
        self._selection = selection
        self._options = replace(options, failed_first=True, observes_inputs=True)
        self._face = face
        self._watcher = Watcher(explorer)
        self._runs = LastRuns()
        self._sources = Poller(dict, {})
        self._watched: tuple[set[str], set[str]] = set(), set()
        self._saved: set[str] = set()
        # What has changed during this turn, and may be the work of a test.
        self._doubtful: set[str] = set()
        # For each file, during how many turns in a row it has changed.
        self._restless: dict[str, int] = {}
        self._owes_build = False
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
            self._weigh_changes()
            self._next = self._next or (Wish.CHANGED if self._saved else None)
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
            self._runs.forget()
        self._owes_build |= is_asked and self._options.build
        if not self._bring_up_to_date():
            return True
        saved, self._saved = self._saved, set()
        due = self._runs.due(self._explorer.build_records(self._catalog), saved)
        new_problems = self._watcher.move_to(self._catalog, self._runs.changes).new_problems
        broken = {each.subject for each in new_problems if each.is_error}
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

        def start() -> RunHandle:
            run = self._explorer.start(self._catalog, selection, options)
            return replace(run, events=lambda: self._runs.hear(run.events()))

        self._note_catalog(self._catalog)
        code = self._face.follow(start, self._is_superseded_by_any)
        if code is ExitCode.INTERRUPTED:
            raise Interrupted('interrupted')
        if not self._next:
            self._code = code
            if wish is not Wish.FAILURES:
                self._runs.note_end()
        return True

    def _bring_up_to_date(self) -> bool:
        """Wait for other builds, discover, and build. Return false if that was superseded."""
        tell = partial(self._face.announce, 'Waiting for')
        wait_for_other_builds(self._explorer, self._catalog, tell, self._is_superseded)
        self._catalog = self._explorer.rediscover(self._selection)
        if self._owes_build and not self._next:
            self._watch_sources()
            builder = Builder(self._explorer, self._face, self._is_superseded)
            try:
                self._catalog = builder.build(self._selection, self._catalog)
                self._owes_build = bool(self._next)
            except Interrupted:
                if not self._next:
                    raise
            self._runs.note_outputs(builder.written)
            self._watch_sources()
        return not self._next

    def _watch_sources(self) -> None:
        """Watch the folders of the packages, and any other source that their builds have read."""
        records = self._explorer.build_records(self._catalog)
        chosen = (i for i, p in records.packages.items() if self._selection.wants_package(p.name))
        packages = records.with_dependencies(chosen)
        evidence = evidence_of(self._explorer, records)
        roots = {each.root for each in records.workspaces.values()}
        folders = {each.source for each in packages} or roots
        files = self._watched[1].union(*map(evidence.sources, packages))
        if (folders, files) != self._watched:
            earlier, self._sources = self._sources.seen, source_poller(folders, files)
            self._sources.seen |= {p: s for p, s in earlier.items() if p in self._sources.seen}
            self._watched = folders, files

    def _is_superseded(self) -> bool:
        """Look for a save. A new or known output of the tests is weighed only after their run."""
        if not self._next:
            known = self._sources.seen
            changed = self._sources.changes()
            self._doubtful |= changed
            if saved := {p for p in changed if p in known and self._may_be_saved(p)}:
                self._saved |= saved
                self._next = Wish.CHANGED
        self._next = self._face.wish() or self._next
        return bool(self._next)

    def _may_be_saved(self, path: str) -> bool:
        return path not in self._runs.outputs and self._restless.get(path, 0) < _OWN_OUTPUT_AFTER

    def _is_superseded_by_any(self) -> bool:
        """Also look for a build by someone else, which would pull files from under the tests."""
        if not self._is_superseded() and time.monotonic() > self._next_look:
            self._next_look = time.monotonic() + _LOOK_FOR_BUILDS_SECONDS
            self._next = Wish.CHANGED if other_build(self._explorer, self._catalog) else None
        return bool(self._next)

    def _weigh_changes(self) -> None:
        """Decide which of the files that changed during a turn were saved, and which written."""
        self._sources.hurry()
        changed, self._doubtful = self._doubtful | self._sources.changes(), set()
        changed = {path for path in changed if not self._runs.is_own_output(path)}
        unclear = changed if self._runs.unobserved or why_unobservable() else ()
        self._restless = {path: self._restless.get(path, 0) + 1 for path in unclear}
        for path in (p for p, count in self._restless.items() if count == _OWN_OUTPUT_AFTER):
            self._face.announce('Ignoring', f'{path} while tests run, as it changes in each run')
        self._saved |= {p for p in changed if self._restless.get(p, 0) < _OWN_OUTPUT_AFTER}

    def _wait(self) -> Wish:
        while not (wish := self._face.wish()):
            if changed := self._sources.changes():
                self._saved |= changed
                time.sleep(_SAVE_SECONDS)
            if changed or self._watcher.is_due():
                return Wish.CHANGED
            time.sleep(TICK_SECONDS)
        return wish
