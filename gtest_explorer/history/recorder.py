"""Writes a run into the history as its events arrive."""

import sqlite3
from collections.abc import Iterable, Mapping
from functools import partial
from itertools import starmap
from typing import Any

from gtest_explorer import errors
from gtest_explorer.events import (
    CaseFinished,
    Event,
    EventStream,
    JobFinished,
    ProblemFound,
    RunFinished,
    ShortcutsRuledOut,
    Tally,
    TargetObserved,
)
from gtest_explorer.history.database import Database, GaveUp
from gtest_explorer.history.pruning import RUN_BYTES, ActiveMark, prune
from gtest_explorer.history.result_tables import (
    CaseUpdates,
    Rows,
    insert_results,
    rows_of_passes,
    stretches_of,
)
from gtest_explorer.history.rows import (
    EXCERPT,
    excerpt_of,
    job_row,
    problem_row,
    result_row,
    summary_text,
)
from gtest_explorer.history.target_notes import TargetNotes
from gtest_explorer.model import Case, Problem, Severity
from gtest_explorer.plain_data import replace
from gtest_explorer.results import (
    CaseResult,
    RunState,
    Status,
    Summary,
)
from gtest_explorer.text import KEPT_OUTPUT

# What a row takes besides its texts, with its share of the indexes.
_ROW_BYTES = 120
_STORED = (CaseFinished, ProblemFound, JobFinished, ShortcutsRuledOut, TargetObserved, RunFinished)

# Of a case that passed, this much of the head and of the tail is kept, up to that much in a run.
_PASSING_OUTPUT, _ALL_PASSING_OUTPUT = 4 * 1024, 2 * 1024 * 1024


class Recorder:
    """Stores one run, on a thread of its own, whether or not anyone reads its events."""

    def __init__(
        self,
        database: Database,
        start: Summary,
        targets: TargetNotes,
        cases: Mapping[str, Case],
        *,
        timed: bool,
        needs_verdict: bool = False,
    ) -> None:
        """Without `timed`, the run's durations are not kept for estimates.

        With `needs_verdict`, the run is stored only at its end, and only if it gave one.
        """
        self._cases = cases
        self._held: list[Event] | None = [] if needs_verdict else None
        self._passing_output = 0
        self._database = database
        self._start = start
        self._targets = targets
        self._timed = timed
        self._case_updates = CaseUpdates(start.run_id, start.started, targets.build_of, timed)
        self._tally = Tally(start)
        self._position = 0
        self._size = 0
        self._is_hurried = self._has_given_up = False
        if not needs_verdict:
            database.transact(self._begin, write=True)
        self._mark = ActiveMark(database, start.run_id)

    def hurry(self) -> None:
        """From now on, stop recording rather than wait for a locked history."""
        self._is_hurried = True

    def relay(self, batches: Iterable[list[Event]], readers: EventStream) -> None:
        """Store each batch of the run, and then pass it on."""
        try:
            for batch in batches:
                problems = self._try_to_record(batch)
                place = len(batch) - bool(batch and type(batch[-1]) is RunFinished)
                readers.put([*batch[:place], *map(ProblemFound, problems), *batch[place:]])
        finally:
            self._mark.remove()

    def _try_to_record(self, batch: list[Event]) -> list[Problem]:
        try:
            if not self._has_given_up:
                self._record(batch)
        except Exception as error:
            self._has_given_up = True
            self._database.note_loss()
            if not isinstance(error, GaveUp):
                failure = errors.problem_from(error, '', 'the run is not stored')
                return [replace(failure, severity=Severity.WARNING)]
        if self._database.is_in_memory and batch:
            self._database.note_loss()
        warning = self._database.take_warning()
        return [Problem(Severity.WARNING, '', warning)] if warning else []

    def _begin(self, db: sqlite3.Connection) -> None:
        # Here too, as a run that is killed never gets to its end.
        prune(self._database, db, self._write_run(db, self._start), self._start.started)

    def _record(self, batch: list[Event]) -> None:
        self._tally.add(batch)
        events = [event for event in batch if type(event) in _STORED]
        if self._held is not None:
            self._held += events
            has_verdict = set(self._tally.summary.counts) - {Status.CANCELLED}
            events = (
                self._held if has_verdict and events and type(events[-1]) is RunFinished else []
            )
        if not events:
            return
        results = [event.result for event in events if type(event) is CaseFinished]
        rows = list(starmap(self._rows_of, stretches_of(results)))
        write = partial(self._write, events=events, results=results, rows=rows)
        self._database.transact(write, write=True, is_hurried=lambda: self._is_hurried)
        self._position += len(results)

    def _rows_of(self, are_plain_passes: bool, results: list[CaseResult]) -> Rows:
        if not are_plain_passes:
            return Rows(list(zip(*map(self._row_of, results), strict=True)))
        ids, _, files, _ = (rows := rows_of_passes(results, self._cases)).columns
        self._size += _ROW_BYTES * len(ids) + sum(map(len, ids)) + sum(map(len, files))
        return rows

    def _row_of(self, result: CaseResult) -> tuple[Any, ...]:
        """Return a result's row, with less text as the run nears its share of the history."""
        case = self._cases.get(result.id)
        if result.output and result.status is Status.PASSED and result.attempts == 1:
            has_room = self._passing_output < _ALL_PASSING_OUTPUT
            row = result_row(result, case, _PASSING_OUTPUT * has_room)
            self._passing_output += len(row[5])
        else:
            row = result_row(result, case)
        if result.failures or result.properties or row[5]:
            if self._size > RUN_BYTES:
                row = result_row(replace(excerpt_of(result), failures=()), case, 0)
            elif self._size + _size_of(row) > RUN_BYTES / 2:
                row = result_row(excerpt_of(result), case)
        self._size += _size_of(row)
        return row

    def _write(
        self,
        db: sqlite3.Connection,
        events: list[Event],
        results: list[CaseResult],
        rows: list[Rows],
    ) -> None:
        last = events[-1]
        run = self._write_run(
            db, last.summary if type(last) is RunFinished else self._tally.summary
        )
        insert_results(db, run, self._position, rows)
        self._case_updates.write(db, run, self._position, results)
        for event in events:
            if type(event) is ProblemFound:
                problem = event.problem
                row: tuple[Any, ...] = problem_row(
                    problem, KEPT_OUTPUT if self._size < RUN_BYTES else EXCERPT
                )
                self._size += sum(len(text.encode()) for text in row)
                db.execute('INSERT INTO problems VALUES (?, ?, ?, ?, ?)', (run, *row))
            elif type(event) is JobFinished:
                self._size += _ROW_BYTES + sum(map(len, (*event.job.names, *event.job.bad_names)))
                row = run, *job_row(event.job)
                db.execute(f'INSERT INTO jobs VALUES ({", ".join("?" * len(row))})', row)
        self._targets.write(db, events)
        if type(last) is RunFinished:
            self._targets.write_end(db, timed=self._timed)
            prune(self._database, db, run, self._start.started)

    def _write_run(self, db: sqlite3.Connection, summary: Summary) -> int:
        stored = summary if summary.has_ended else replace(summary, state=RunState.UNFINISHED)
        values = summary_text(stored), self._size, summary.run_id
        if not db.execute('UPDATE runs SET summary = ?, size = ? WHERE id = ?', values).rowcount:
            db.execute('INSERT INTO runs (summary, size, id) VALUES (?, ?, ?)', values)
        return int(db.execute('SELECT number FROM runs WHERE id = ?', values[2:]).fetchone()[0])


def _size_of(row: tuple[Any, ...]) -> int:
    return _ROW_BYTES + len(row[0]) + len(f'{row[3]}{row[4]}{row[5]}{row[9]}{row[10]}'.encode())
