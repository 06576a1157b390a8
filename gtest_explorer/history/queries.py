"""Answers questions about stored runs."""

import heapq
import itertools
from collections.abc import Iterable, Sequence
from typing import Any

from gtest_explorer.history.database import Database
from gtest_explorer.history.rows import RESULT_COLUMNS, result_from, storable, summary_from
from gtest_explorer.model import Problem, Severity
from gtest_explorer.results import (
    FLAKY_LETTER,
    CaseHistory,
    CaseResult,
    HistoryOverview,
    JobRecord,
    Status,
    StoredRun,
    Summary,
)
from gtest_explorer.system.files import digest, state_directory

_CASES = 'SELECT id, status, duration, run_id, recent FROM cases'
_BAD = "status NOT IN ('passed', 'skipped', 'cancelled')"
_MAX_INTEGER = 2**63 - 1
# Up to this many cases are looked up one by one, instead of reading them all.
_FEW = 500


class History:
    """The runs of one set of workspaces."""

    def __init__(self, roots: Iterable[str]) -> None:
        self.database = Database(state_directory() / f'history-{digest(sorted(roots))}.sqlite3')

    def overview(
        self, *, runs: int = 0, slowest: int = 0, flakiest: int = 0, latest: bool = False
    ) -> HistoryOverview:
        """Return up to that many runs and cases, and every case's last verdict if asked."""
        summaries = self._rows('SELECT summary FROM runs ORDER BY number DESC LIMIT ?', runs)
        by_duration = f"{_CASES} WHERE status != 'skipped' ORDER BY duration DESC, id LIMIT ?"
        unsteady = self._cases(f"{_CASES} WHERE recent GLOB '*[^ps]*'") if flakiest else ()
        return HistoryOverview(
            runs=tuple(summary_from(text) for (text,) in summaries),
            slowest=self._cases(by_duration, slowest) if slowest else (),
            flakiest=tuple(heapq.nlargest(flakiest, filter(flakiness, unsteady), key=flakiness)),
            latest=self._cases(_CASES) if latest else (),
        )

    def run(
        self, run_id: str = '', offset: int = 0, limit: int = 0, *, with_jobs: bool = True
    ) -> StoredRun | None:
        """Return the latest run whose id starts with `run_id`. A `limit` of 0 is none."""
        if not (found := self._find(run_id)):
            return None
        number, summary = found
        results = self._rows(
            f'SELECT {RESULT_COLUMNS} FROM results WHERE run = ? AND position >= ? '
            'ORDER BY position LIMIT ?',
            number,
            min(offset, _MAX_INTEGER),
            min(limit, _MAX_INTEGER) or -1,
        )
        problems = self._rows('SELECT * FROM problems WHERE run = ? ORDER BY rowid', number)
        jobs = (
            self._rows('SELECT * FROM jobs WHERE run = ? ORDER BY start', number)
            if with_jobs
            else []
        )
        return StoredRun(
            summary,
            tuple(map(result_from, results)),
            tuple(Problem(Severity(row[1]), *row[2:]) for row in problems),
            tuple(JobRecord(*row[1:7], bool(row[7])) for row in jobs),  # type: ignore[call-arg]
        )

    def result(self, run_id: str, case_id: str, round_: int = 0) -> CaseResult | None:
        """No run means the case's latest; no round, its last bad one or else its last."""
        if not run_id:
            latest = self._rows('SELECT run_id FROM cases WHERE id = ?', storable(case_id))
            run_id = latest[0][0] if latest else ''
        if not (found := self._find(run_id)):
            return None
        # The index is quick, and has every result that has output.
        for source in (
            "results INDEXED BY results_with_output WHERE output != '' AND",
            'results WHERE',
        ):
            if rows := self._rows(
                f'SELECT {RESULT_COLUMNS} FROM {source} run = ? AND id = ? AND ? IN (0, round) '
                f'ORDER BY {_BAD} DESC, position DESC LIMIT 1',
                found[0],
                storable(case_id),
                round_,
            ):
                return result_from(rows[0])
        return None

    def durations(self, case_ids: Sequence[str]) -> dict[str, float]:
        query = "SELECT id, duration FROM cases WHERE (duration > 0 OR status != 'errored')"
        if len(case_ids) > _FEW:
            return dict(self._rows(query))
        marks = ', '.join('?' * len(case_ids))
        return dict(self._rows(f'{query} AND id IN ({marks})', *map(storable, case_ids)))

    def failed_cases(self) -> set[str]:
        return {id_ for (id_,) in self._rows(f'SELECT id FROM cases WHERE {_BAD}')}

    def troubled_targets(self) -> set[str]:
        """The targets whose last run had a problem that no case was blamed for."""
        return {id_ for (id_,) in self._rows('SELECT id FROM targets WHERE troubled')}

    def passed_fingerprints(self) -> dict[str, str]:
        return dict(self._rows("SELECT id, passed_as FROM targets WHERE passed_as != ''"))

    def _find(self, run_id: str) -> tuple[int, Summary] | None:
        rows = self._rows(
            'SELECT number, summary FROM runs WHERE substr(id, 1, ?) = ? '
            'ORDER BY number DESC LIMIT 1',
            len(run_id),
            storable(run_id),
        )
        return (rows[0][0], summary_from(rows[0][1])) if rows else None

    def _cases(self, query: str, *parameters: object) -> tuple[CaseHistory, ...]:
        statuses = {status.value: status for status in Status}
        rows = self._rows(query, *parameters)
        return tuple(CaseHistory(row[0], statuses[row[1]], *row[2:]) for row in rows)

    def _rows(self, query: str, *parameters: object) -> list[Any]:
        return self.database.transact(
            lambda db: db.execute(query, parameters).fetchall(), write=False
        )


def flakiness(case: CaseHistory) -> int:
    """Count the changes between good and bad. A pass after a retry is two of them."""
    passes = [letter in ('p', FLAKY_LETTER) for letter in case.recent if letter != 's']
    changes = sum(before != after for before, after in itertools.pairwise(passes))
    return changes + 2 * case.recent.count(FLAKY_LETTER)
