"""Writes a run into the history as its events arrive."""

import sqlite3
from collections.abc import Collection, Mapping
from dataclasses import astuple, replace
from functools import partial

from gtest_explorer.events import (
    CaseFinished,
    Event,
    JobFinished,
    ProblemFound,
    RunFinished,
    Tally,
)
from gtest_explorer.history.database import Database
from gtest_explorer.history.rows import (
    RESULT_COLUMNS,
    result_row,
    storable,
    summary_text,
)
from gtest_explorer.model import target_of
from gtest_explorer.results import CaseResult, RunState, Status, Summary, verdict_letter
from gtest_explorer.text import KEPT_OUTPUT, shorten

KEPT_RUNS = 100
KEPT_BYTES = 200 * 1024 * 1024
KEPT_CASE_DAYS = 90
RECENT_VERDICTS = 20
_ROW_BYTES = 120
# Past this much, a run's further outputs are stored as short excerpts.
_RUN_BYTES = 50 * 1024 * 1024
_STORED = (CaseFinished, ProblemFound, JobFinished, RunFinished)

# Within one run, a bad verdict outlasts the passes of later rounds.
_UPDATE_CASE = f"""
    INSERT INTO cases VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (id) DO UPDATE SET
        status = CASE WHEN run_id = excluded.run_id AND status NOT IN ('passed', 'skipped')
            THEN status ELSE excluded.status END,
        duration = CASE WHEN excluded.status = 'errored' THEN duration ELSE excluded.duration END,
        run_id = excluded.run_id,
        recent = substr(recent || excluded.recent, -{RECENT_VERDICTS}),
        seen = excluded.seen
"""


class Recorder:
    def __init__(
        self,
        database: Database,
        start: Summary,
        whole: Mapping[str, str],
        fixture_users: Mapping[str, Collection[str]],
        *,
        timed: bool,
    ) -> None:
        """`whole` maps the targets that run with all their cases to their fingerprints."""
        self._fixture_users = fixture_users
        self._database = database
        self._start = start
        self._whole = whole
        self._timed = timed
        self._tally = Tally(start)
        self._position = 0
        self._size = 0
        self._bad: set[str] = set()
        self._incomplete: set[str] = set()
        self._troubled: set[str] = set()
        database.transact(partial(self._write_run, summary=start), write=True)

    def record(self, batch: list[Event]) -> None:
        self._tally.add(batch)
        events = [event for event in batch if type(event) in _STORED]
        if not events:
            return
        results = [event.result for event in events if type(event) is CaseFinished]
        for result in results:
            if result.status is not Status.PASSED and result.status is not Status.SKIPPED:
                (self._bad if result.is_bad else self._incomplete).add(target_of(result.id))
        self._database.transact(partial(self._write, events=events, results=results), write=True)
        self._position += len(results)

    def _write(
        self, db: sqlite3.Connection, events: list[Event], results: list[CaseResult]
    ) -> None:
        rows = []
        for result in results:
            row = result_row(result, self._size < _RUN_BYTES)
            self._size += _ROW_BYTES + len(row[3]) + len(row[4]) + len(row[5])
            rows.append(row)
        last = events[-1]
        run = self._write_run(
            db, last.summary if type(last) is RunFinished else self._tally.summary
        )
        db.executemany(
            f'INSERT INTO results (run, position, {RESULT_COLUMNS}) VALUES ({"?, " * 10}?)',
            ((run, position, *row) for position, row in enumerate(rows, self._position)),
        )
        self._write_cases(db, results)
        for event in events:
            if type(event) is ProblemFound:
                problem = event.problem
                texts = problem.subject, problem.message, shorten(problem.output, KEPT_OUTPUT)
                row = run, problem.severity.value, *map(storable, texts)
                db.execute('INSERT INTO problems VALUES (?, ?, ?, ?, ?)', row)
                if problem.is_error:
                    self._troubled.update(
                        self._fixture_users.get(problem.subject, [problem.subject])
                    )
            elif type(event) is JobFinished:
                job = replace(event.job, target_id=storable(event.job.target_id))
                db.execute(
                    'INSERT INTO jobs VALUES (?, ?, ?, ?, ?, ?, ?, ?)', (run, *astuple(job))
                )
        if type(last) is RunFinished:
            self._write_targets(db)
            _prune(db, run, self._start.started)

    def _write_run(self, db: sqlite3.Connection, summary: Summary) -> int:
        stored = summary if summary.has_ended else replace(summary, state=RunState.UNFINISHED)
        values = summary_text(stored), self._size, summary.run_id
        if not db.execute('UPDATE runs SET summary = ?, size = ? WHERE id = ?', values).rowcount:
            db.execute('INSERT INTO runs (summary, size, id) VALUES (?, ?, ?)', values)
        return int(db.execute('SELECT number FROM runs WHERE id = ?', values[2:]).fetchone()[0])

    def _write_cases(self, db: sqlite3.Connection, results: list[CaseResult]) -> None:
        run_id, seen = self._start.run_id, int(self._start.started)
        update = (
            _UPDATE_CASE if self._timed else _UPDATE_CASE.replace('excluded.duration', 'duration')
        )
        db.executemany(
            update,
            (
                (
                    storable(r.id),
                    r.status.value,
                    r.duration * self._timed,
                    run_id,
                    verdict_letter(r),
                    seen,
                )
                for r in results
                if r.status is not Status.CANCELLED
            ),
        )
        # At once, so that even a killed explorer leaves no stale pass behind.
        db.executemany(
            "UPDATE targets SET passed_as = '' WHERE id = ?", [(storable(t),) for t in self._bad]
        )

    def _write_targets(self, db: sqlite3.Connection) -> None:
        for id_ in self._troubled | (self._whole.keys() - self._incomplete):
            troubled = id_ in self._troubled
            # A failing setup script casts doubt on more than its own name.
            doubted = any(id_.startswith(each) for each in self._troubled if '/' not in each)
            passed_as = '' if troubled or doubted or id_ in self._bad else self._whole[id_]
            db.execute(
                'REPLACE INTO targets VALUES (?, ?, ?)', (storable(id_), passed_as, troubled)
            )


def _prune(db: sqlite3.Connection, this_run: int, now: float) -> None:
    total = 0
    runs = db.execute('SELECT number, size, summary FROM runs ORDER BY number DESC').fetchall()
    for index, (number, size, summary) in enumerate(runs):
        total += size
        # An old run that is still under way is pruned when it has ended, or long after.
        is_active = f'"{RunState.UNFINISHED.value}"' in summary and index < 100 * KEPT_RUNS
        if number != this_run and not is_active and (index >= KEPT_RUNS or total > KEPT_BYTES):
            for table in ('results', 'problems', 'jobs'):
                db.execute(f'DELETE FROM {table} WHERE run = ?', (number,))
            db.execute('DELETE FROM runs WHERE number = ?', (number,))
    if this_run % KEPT_RUNS == 0:
        db.execute('DELETE FROM cases WHERE seen < ?', (now - KEPT_CASE_DAYS * 86400,))
