"""Remembers the passes of a run's processes, and replays those whose inputs have not changed."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from gtest_explorer.inputs.contents import Inputs
from gtest_explorer.inputs.memo import Memo
from gtest_explorer.inputs.passes.entries import Pass, why_unclean
from gtest_explorer.inputs.passes.keys import PassKey, key_of
from gtest_explorer.inputs.passes.shelf import Shelf
from gtest_explorer.inputs.passes.stores import Backend, Folder, Store
from gtest_explorer.inputs.sharing import Footprint
from gtest_explorer.jobs import Caching, Job, Outcome
from gtest_explorer.model import Problem, Severity
from gtest_explorer.plain_data import replace
from gtest_explorer.results import Status
from gtest_explorer.system.files import cache_directory
from gtest_explorer.text import some

_FLAKY = 'it has also gone wrong with the inputs that it has now'
_OTHER_FILES = '; the shared cache has passes of it, but with other files'
_OTHER_KEY = '; the shared cache has none with this command, these variables and this explorer'


class _Remembered(NamedTuple):
    """What the memo has of a process's last pass, besides its inputs."""

    parts: dict[str, str]
    passed: Pass
    # Why it may not be replayed; and the paths that it left, which may be that reason.
    why_not: str = ''
    left: tuple[str, ...] = ()


class ResultCache:
    """One workspace's result cache, during one run. Any thread may use it.

    The memo has each process's last pass. The stores also have older ones, and other machines'.
    """

    def __init__(self, caching: Caching) -> None:
        self._caching = caching
        self._memo = Memo(caching.root)
        self._local = self._shared = self._folder = None
        self._has_grown = False
        with suppress(OSError):  # The discovery has warned that there is no such folder.
            self._folder = Folder(cache_directory() / 'passes')
            self._local = Store(self._folder, 'the result cache', may_hang=False)
        if caching.shared:
            title = f'the shared cache {caching.shared}'
            self._shared = Store(_backend(caching), title, may_hang=True)

    @property
    def warnings(self) -> tuple[Problem, ...]:
        stores = (each for each in (self._local, self._shared) if each and each.warning)
        return tuple(Problem(Severity.WARNING, '', each.warning) for each in stores)

    def replay(self, job: Job, key: PassKey) -> Outcome | str:
        """Return the job's outcome from an earlier pass, or why it has to run."""
        found, why = self._in_memo(key)
        if not found:
            if isinstance(stored := self._in_stores(job, key), str):
                return why + stored
            found = _Remembered(dict(key.parts), stored[0]), stored[1]
            self._memo.store(key.place, None, *found)
        remembered, inputs = found
        if why := remembered.why_not or _why_flaky(job, inputs):
            return why
        self._publish(key, remembered.passed, inputs)
        return replace(remembered.passed.replayed(job), inputs=inputs.records)

    def keep(
        self, job: Job, key: PassKey, outcome: Outcome, footprint: Footprint, passed: Pass
    ) -> str:
        """Remember an observed process. Return why it cannot be replayed; nothing if it can."""
        statuses = {each.status for each in outcome.results}
        if outcome.went_wrong or outcome.remaining or Status.CANCELLED in statuses:
            return 'it did not pass'
        if outcome.inputs is None:
            return footprint.why_inputs_unknown
        inputs, left = Inputs.of(outcome.inputs, lambda _: True), tuple(footprint.left)
        if changed := next((r.path for r in inputs.changes() if r.path not in left), ''):
            return f'{self._shown(changed)} changed while it ran'
        why = why_unclean(outcome) or (f'it leaves {self._shown(left[0])}' if left else '')
        self._memo.store(key.place, None, _Remembered(dict(key.parts), passed, why, left), inputs)
        if not (why := why or job.why_uncached or _why_flaky(job, inputs)):
            self._store_here(key, passed, inputs)
            self._publish(key, passed, inputs)
        return why

    def close(self) -> None:
        if self._folder and self._has_grown:
            self._folder.prune(self._caching.megabytes * 2**20)

    def _in_memo(self, key: PassKey) -> tuple[tuple[_Remembered, Inputs] | None, str]:
        """Return the last pass if it still holds, and else what has changed since."""
        if not (stored := self._memo.load(key.place, None)):
            return None, 'no pass of it is remembered'
        remembered, inputs = stored
        changes = key.differences(remembered.parts)
        if not changes and (current := self._memo.confirm(key.place, None, *stored)):
            return (remembered, current), ''
        inputs.spare_hashing()
        files = {self._shown(each.path) for each in inputs.changes()}
        return None, f'{some({*changes, *files}) or "an input"} changed'

    def _in_stores(self, job: Job, key: PassKey) -> tuple[Pass, Inputs] | str:
        """Return a stored pass, or else what to add to the reason why the job runs."""
        if self._local and (found := Shelf(self._local, key).find(job)):
            return found
        if not self._shared:
            return ''
        if found := (shelf := Shelf(self._shared, key)).find(job):
            self._store_here(key, *found)
            return found
        return '' if self._shared.warning else _OTHER_FILES if shelf.has_passes else _OTHER_KEY

    def _store_here(self, key: PassKey, passed: Pass, inputs: Inputs) -> None:
        if self._local:
            self._has_grown = True
            Shelf(self._local, key).add(passed, inputs)

    def _publish(self, key: PassKey, passed: Pass, inputs: Inputs) -> None:
        if self._shared and self._caching.publishes:
            Shelf(self._shared, key).add(passed, inputs)

    def _shown(self, path: str) -> str:
        return os.path.normpath(path).removeprefix(f'{self._caching.root}/')


def unchanged_targets(jobs: Iterable[Job]) -> set[str]:
    """Return the ids of the targets whose jobs have all passed with the inputs that they have."""
    reads: dict[str, list[bytes]] = {}
    left: dict[str, set[str]] = {}
    changed = set()
    for job in jobs:
        id_, rules, stored = job.target.id, job.target.rules, None
        # What the tests before it leave it is not known until they have run.
        if job.caching and not (rules.depends or rules.fixtures_required):
            stored = Memo(job.caching.root).load((key := key_of(job)).place, None)
        if not stored or key.differences(stored[0].parts) or any(stored[1].changes()):
            changed.add(id_)
        if stored:
            reads.setdefault(id_, []).append(stored[1].records)
            left.setdefault(id_, set()).update(stored[0].left)
    # A test that runs again may rewrite a file which an unchanged test reads.
    running = changed
    while names := [os.fsencode(p) + b'\0' for id_ in running for p in left.get(id_, ())]:
        others = reads.keys() - changed
        running = {id_ for id_ in others if any(n in each for each in reads[id_] for n in names)}
        changed = changed | running
    return reads.keys() - changed


def _why_flaky(job: Job, inputs: Inputs) -> str:
    return _FLAKY if job.failed_at and inputs.last_change() <= job.failed_at else ''


def _backend(caching: Caching) -> Backend:
    if '://' not in (place := caching.shared):
        return Folder(Path(place), must_exist=not caching.publishes)
    from gtest_explorer.inputs.passes.http_store import HttpFolder  # Slow to import.

    return HttpFolder(place)
