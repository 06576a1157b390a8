"""Answers questions about stored runs."""

import math
import sqlite3
from collections.abc import Callable, Iterable, Mapping, Sequence
from operator import itemgetter
from typing import Any, TypeVar

from gtest_explorer.history.database import Database, converting
from gtest_explorer.history.rows import (
    RESULT_COLUMNS,
    build_mark,
    case_history_from,
    job_from,
    problem_from,
    result_from,
    shortcuts_from,
    storable,
    summary_from,
)
from gtest_explorer.ids import Id
from gtest_explorer.results import (
    CaseHistory,
    CaseResult,
    CaseStory,
    HistoryOverview,
    JobRecord,
    Setbacks,
    Shortcut,
    ShortcutRecord,
    StoredRun,
    Summary,
)
from gtest_explorer.system.files import digest

_CASES = 'SELECT id, status, duration, run_id, recent, flips FROM cases'
_BAD = "status NOT IN ('passed', 'skipped', 'cancelled')"
_MAX_INTEGER = 2**63 - 1
# Up to this many cases are looked up one by one, instead of reading them all.
_FEW = 500
_Row = TypeVar('_Row')


class History:
    """The runs of one set of workspaces."""

    def __init__(self, roots: Iterable[str]) -> None:
        self.database = Database(f'history-{digest(sorted(roots))}.sqlite3')

    def overview(
        self, *, runs: int = 0, slowest: int = 0, flakiest: int = 0, latest: bool = False
    ) -> HistoryOverview:
        """Return up to that many runs and cases, and every case's last verdict if asked."""
        newest = 'SELECT summary FROM runs ORDER BY number DESC LIMIT ?'
        by_duration = f"{_CASES} WHERE status != 'skipped' ORDER BY duration DESC, id LIMIT ?"
        by_flips = f'{_CASES} WHERE flips ORDER BY flips DESC, id LIMIT ?'
        return HistoryOverview(
            runs=self._read(lambda row: summary_from(row[0]), newest, runs),
            slowest=self._cases(by_duration, slowest) if slowest else (),
            flakiest=self._cases(by_flips, flakiest) if flakiest else (),
            latest=self._cases(_CASES) if latest else (),
        )

    def run(
        self, run_id: str = '', offset: int = 0, limit: int = 0, *, with_jobs: bool = True
    ) -> StoredRun | None:
        """Return the latest run whose id starts with `run_id`. A `limit` of 0 is none."""
        if not (found := self._find(run_id)):
            return None
        number, summary = found
        results = self._read(
            result_from,
            f'SELECT {RESULT_COLUMNS} FROM results WHERE run = ? AND position >= ? '
            'ORDER BY position LIMIT ?',
            number,
            min(offset, _MAX_INTEGER),
            min(limit, _MAX_INTEGER) or -1,
        )
        problems = 'SELECT * FROM problems WHERE run = ? ORDER BY rowid'
        jobs = 'SELECT * FROM jobs WHERE run = ? ORDER BY start'
        return StoredRun(
            summary,
            results,
            self._read(lambda row: problem_from(row[1:]), problems, number),
            self._read(lambda row: job_from(row[1:]), jobs, number) if with_jobs else (),
        )

    def result(self, run_id: str, case_id: str, round_: int = 0) -> CaseResult | None:
        """Return a case's stored result.

        Without a run, it is from the case's latest run. Without a round, it is from its last bad
        round, or else its last.
        """
        if not run_id:
            latest = self._cases(f'{_CASES} WHERE id = ?', storable(case_id))
            run_id = latest[0].run_id if latest else ''
        if not (found := self._find(run_id)):
            return None
        query = (
            f'SELECT {RESULT_COLUMNS} FROM {{}} run = ? AND id = ? AND ? IN (0, round) '
            f'ORDER BY {_BAD} DESC, position DESC LIMIT 1'
        )
        key = found[0], storable(case_id), round_
        # The index is quick, but has only the results that have output.
        indexed = "results INDEXED BY results_with_output WHERE output != '' AND"
        results = self._read(result_from, query.format(indexed), *key)
        if not (results and (round_ or results[0].is_bad)):
            results = self._read(result_from, query.format('results WHERE'), *key)
        return results[0] if results else None

    def case_ids(self) -> tuple[str, ...]:
        return self._read(lambda row: str(row[0]), 'SELECT id FROM cases')

    def story(self, case_id: str) -> CaseStory:
        runs = dict(
            self._read(lambda r: (r[0], summary_from(r[1])), 'SELECT number, summary FROM runs')
        )
        rows = self._read(
            lambda row: (row[0], result_from(row[1:])),
            f"SELECT run, {RESULT_COLUMNS} FROM results WHERE id = ? AND status != 'cancelled' "
            'ORDER BY run, position',
            storable(case_id),
        )
        return CaseStory(case_id, tuple((runs[n], result) for n, result in rows if n in runs))

    def last_failure(self, case_id: str) -> tuple[JobRecord, tuple[JobRecord, ...]] | None:
        """Return a process in which the case last went wrong, and those that ran beside it."""
        id_ = Id.parse(case_id)
        query = 'SELECT * FROM jobs WHERE target = ? AND troubled ORDER BY run DESC, start'
        for run, job in self._read(
            lambda r: (r[0], job_from(r[1:])), query, storable(id_.target_id)
        ):
            if id_.name in job.bad_names:
                query = 'SELECT * FROM jobs WHERE run = ?'
                return job, job.neighbours(self._read(lambda row: job_from(row[1:]), query, run))
        return None

    def durations(self, case_ids: Sequence[str]) -> dict[str, float]:
        """Return the last duration of those cases, and perhaps of others too."""
        query = "SELECT id, duration FROM cases WHERE (duration > 0 OR status != 'errored')"
        ids = [] if len(case_ids) > _FEW else list(map(storable, case_ids))
        query += f' AND id IN ({", ".join("?" * len(ids))})' if ids else ''

        def read(db: sqlite3.Connection) -> dict[str, float]:
            found: dict[str, float] = dict(db.execute(query, ids))
            with converting():
                if not (min(found.values(), default=0) >= 0 and sum(found.values()) < math.inf):
                    raise ValueError('a stored duration is out of range')
            return found

        return self.database.transact(read, write=False)

    def failed_cases(self) -> set[str]:
        return {case.id for case in self._cases(f'{_CASES} WHERE {_BAD}')}

    def unknown_among(self, case_ids: Iterable[str]) -> set[str]:
        """Return the cases whose latest verdict may have been lost, as on a full disk."""
        if not (loss := self.database.last_loss()):
            return set()
        known = set(self._read(itemgetter(0), 'SELECT id FROM cases WHERE seen > ?', loss))
        return {each for each in case_ids if storable(each) not in known}

    def outdated_runs(self, fingerprints: Mapping[str, str]) -> set[tuple[str, str]]:
        """Return each target id and run id whose latest verdicts are of another build."""
        query = "SELECT DISTINCT substr(id, 1, instr(id, '::') - 1), run_id, build FROM cases"
        return {
            (id_, run_id)
            for id_, run_id, build in self._read(tuple, query)
            if id_ in fingerprints and not build.startswith(build_mark(fingerprints[id_]))
        }

    def targets_with_problems(self) -> set[str]:
        """Return the targets whose last run had a problem that no case was blamed for."""
        return set(self._read(itemgetter(0), 'SELECT id FROM targets WHERE troubled'))

    def passed_targets(self) -> set[str]:
        """Return the targets that have passed in full, and have not failed since."""
        return set(self._read(itemgetter(0), "SELECT id FROM targets WHERE passed_as != ''"))

    def setbacks(self) -> Setbacks:
        flaky = self._read(itemgetter(0), "SELECT id FROM cases WHERE flips AND recent GLOB '*k*'")
        failures = self._read(lambda r: (r[0], (float(r[1]), r[2])), 'SELECT * FROM failures')
        return Setbacks(frozenset(flaky), dict(failures))

    def shortcuts(self) -> dict[str, ShortcutRecord]:
        """Return what is known about the shortcuts by the id of a target or a case."""
        flags = ', '.join(each.value for each in Shortcut)
        query = f'SELECT target, passed_unsplit, cpus, peak_megabytes, watched, shares, {flags} '
        query += 'FROM shortcuts'
        return dict(self._read(shortcuts_from, query))

    def _find(self, run_id: str) -> tuple[int, Summary] | None:
        rows = self._read(
            lambda row: (row[0], summary_from(row[1])),
            'SELECT number, summary FROM runs WHERE substr(id, 1, ?) = ? '
            'ORDER BY number DESC LIMIT 1',
            len(run_id),
            storable(run_id),
        )
        return rows[0] if rows else None

    def _cases(self, query: str, *parameters: object) -> tuple[CaseHistory, ...]:
        return self._read(case_history_from, query, *parameters)

    def _read(
        self, convert: Callable[[Any], _Row], query: str, *parameters: object
    ) -> tuple[_Row, ...]:
        """Convert inside the transaction, where a row that makes no sense counts as damage."""

        def read(db: sqlite3.Connection) -> tuple[_Row, ...]:
            rows = db.execute(query, parameters)
            with converting():
                return tuple(map(convert, rows))

        return self.database.transact(read, write=False)
