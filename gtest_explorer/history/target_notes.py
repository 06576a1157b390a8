"""Works out what a run has shown about each target, for --failed, --changed and `auto`."""

import sqlite3
import time
from collections.abc import Callable, Collection, Iterable, Mapping

from gtest_explorer.events import (
    CaseFinished,
    Event,
    JobFinished,
    ProblemFound,
    ShortcutsRuledOut,
    TargetObserved,
)
from gtest_explorer.history.rows import storable
from gtest_explorer.ids import Id, target_of
from gtest_explorer.plain_data import dataclass, field
from gtest_explorer.results import Status


@dataclass
class TargetNotes:
    """Each key, and each argument, is a target's id."""

    # A mark of each target's build; and the targets of which every case runs.
    build_of: Callable[[str], str]
    complete: frozenset[str]
    # The build for which each target earns shortcuts; and the targets that run complete, unsplit.
    permit_of: Callable[[str], str]
    unsplit: Collection[str]
    # The targets that need each fixture.
    fixture_users: Mapping[str, Collection[str]]
    # Whether it has no case list. --failed cannot choose among its cases then.
    is_unlisted: Callable[[str], bool]
    # What changes with the options and variables of each.
    circumstances: Mapping[str, str]
    _failed: set[str] = field(default_factory=set)
    _cancelled: set[str] = field(default_factory=set)
    _with_problems: set[str] = field(default_factory=set)
    # Its processes' seconds, their CPU seconds, and the most megabytes that one had.
    _used: dict[str, tuple[float, float, int]] = field(default_factory=dict)

    def write(self, db: sqlite3.Connection, events: Iterable[Event]) -> None:
        """Store bad news at once, so that even a killed explorer leaves no stale pass behind."""
        failed, wrong, passed = set(), set(), Status.PASSED
        for event in events:
            if type(event) is CaseFinished:
                if event.result.status is passed:
                    continue
                if event.result.is_bad:
                    failed.add(target_of(event.result.id))
                    wrong.add(event.result.id)
                elif event.result.status is Status.CANCELLED:
                    self._cancelled.add(target_of(event.result.id))
            elif type(event) is ProblemFound and event.problem.is_error:
                subject = event.problem.subject
                self._with_problems.update(self.fixture_users.get(subject, [subject]))
                failed.add(subject)
                wrong.add(subject)
            elif type(event) is ShortcutsRuledOut:
                _note(db, event.id, {each.value: True for each in event.shortcuts})
            elif type(event) is TargetObserved:
                watched = self.permit_of(event.target_id)
                _note(db, event.target_id, {'watched': watched, 'shares': storable(event.shares)})
            elif type(event) is JobFinished:
                job = event.job
                seconds, cpu, peak = self._used.get(job.target_id, (0, 0, 0))
                self._used[job.target_id] = (
                    seconds + job.duration,
                    cpu + job.cpu_seconds,
                    max(peak, job.peak_megabytes),
                )
        self._failed |= failed
        self._with_problems.update(filter(self.is_unlisted, failed))
        db.executemany(
            'REPLACE INTO failures VALUES (?, ?, ?)',
            ((storable(i), time.time(), self.circumstances.get(target_of(i), '')) for i in wrong),
        )
        rows = [(storable(id_),) for id_ in failed]
        db.executemany("UPDATE targets SET passed_as = '' WHERE id = ?", rows)
        db.executemany("UPDATE shortcuts SET passed_unsplit = '' WHERE target = ?", rows)

    def write_end(self, db: sqlite3.Connection, *, timed: bool) -> None:
        # A failing setup script, say, casts doubt on every target of its workspace.
        wider = [each for each in map(Id.parse, self._with_problems) if not each.target]
        for id_ in self._with_problems | (self.complete - self._cancelled):
            has_problem = id_ in self._with_problems
            is_doubted = any(subject.contains(Id.parse(id_)) for subject in wider)
            has_passed = not (has_problem or is_doubted or id_ in self._failed)
            row = storable(id_), self.build_of(id_) if has_passed else '', has_problem
            db.execute('REPLACE INTO targets VALUES (?, ?, ?)', row)
            if has_passed and id_ in self.unsplit:
                _note(db, id_, {'passed_unsplit': self.permit_of(id_)})
            seconds, cpu, peak = self._used.get(id_, (0, 0, 0))
            if timed and seconds and cpu and not has_problem:
                _note(db, id_, {'cpus': cpu / seconds, 'peak_megabytes': peak})


def _note(db: sqlite3.Connection, id_: str, columns: Mapping[str, object]) -> None:
    db.execute('INSERT OR IGNORE INTO shortcuts (target) VALUES (?)', (storable(id_),))
    changes = ', '.join(f'{name} = ?' for name in columns)
    values = *columns.values(), storable(id_)
    db.execute(f'UPDATE shortcuts SET {changes} WHERE target = ?', values)
