"""Writes a run's results into the history, and updates each case from them. Both in bulk."""

import sqlite3
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import chain, count, groupby, repeat
from operator import attrgetter
from typing import Any, NamedTuple

from gtest_explorer.history.rows import RESULT_COLUMNS, storable
from gtest_explorer.ids import target_of, targets_of
from gtest_explorer.model import Case
from gtest_explorer.plain_data import fields
from gtest_explorer.results import RECENT_VERDICTS, CaseResult, Status, verdict_letter

# Most results are passes with nothing to tell. The first columns vary, and the others are as here.
_PASS_COLUMNS = (
    'id, duration, file, line, status, message, failures, output, round, attempts, leaked'
)
_PASS_VALUES = "?, ?, ?, ?, 'passed', '', '', '', 1, 1, 0"
_rest_of = attrgetter(*(f.name for f in fields(CaseResult) if f.name not in ('id', 'duration')))
_REST_OF_PASS = _rest_of(CaseResult('', Status.PASSED))
# One statement takes many rows in half the time.
_ROWS_AT_ONCE = 50
_IS_FLIP = """(substr(recent, -1) != excluded.recent
    AND build = excluded.build AND build != '' AND excluded.recent != 's'
    AND rtrim(recent, 's') != ''
    AND (rtrim(recent, 's') GLOB '*[pk]') != (excluded.status = 'passed'))"""
# Within one run, a bad verdict outlasts the passes of later rounds.
_UPDATE_CASES = f"""
    INSERT INTO cases
    SELECT id, status, duration * :is_timed, :run_id, :letter, :seen, :build,
        2 * (:letter = 'k'), :seen * (:letter = 'k')
    FROM results WHERE run = :run AND position BETWEEN :first AND :last AND status != 'cancelled'
    ORDER BY position
    ON CONFLICT (id) DO UPDATE SET
        status = CASE WHEN run_id = excluded.run_id AND status NOT IN ('passed', 'skipped')
            THEN status ELSE excluded.status END,
        duration = CASE WHEN :is_timed AND excluded.status != 'errored'
            THEN excluded.duration ELSE duration END,
        run_id = excluded.run_id,
        recent = substr(recent || excluded.recent, -{RECENT_VERDICTS}),
        seen = excluded.seen,
        build = CASE WHEN excluded.recent = 's' THEN build ELSE excluded.build END,
        flips = flips + excluded.flips + {_IS_FLIP},
        flipped = CASE WHEN excluded.flips OR {_IS_FLIP} THEN excluded.seen ELSE flipped END
"""


class Rows(NamedTuple):
    """Rows that follow each other in the table of results, column by column."""

    columns: Sequence[Sequence[Any]]
    # The names of the columns, and the values of one row, in SQL.
    names: str = RESULT_COLUMNS
    values: str = ', '.join('?' for _ in RESULT_COLUMNS.split())


def stretches_of(results: list[CaseResult]) -> Iterator[tuple[bool, list[CaseResult]]]:
    """Yield the results in stretches, each with whether they are passes with nothing to tell."""
    end = 0
    for are_plain, alike in groupby(map(_REST_OF_PASS.__eq__, map(_rest_of, results))):
        yield are_plain, results[end : (end := end + len(list(alike)))]


def rows_of_passes(passes: list[CaseResult], cases: Mapping[str, Case]) -> Rows:
    ids = [each.id for each in passes]
    places = list(map(cases.get, ids, passes))
    columns = (
        list(map(storable, ids)),
        [each.duration for each in passes],
        [storable(each.file) for each in places],
        [each.line for each in places],
    )
    return Rows(columns, _PASS_COLUMNS, _PASS_VALUES)


def insert_results(db: sqlite3.Connection, run: int, position: int, all_rows: list[Rows]) -> None:
    for columns, names, values in all_rows:
        insert = f'INSERT INTO results (run, position, {names}) VALUES '
        words = list(chain.from_iterable(zip(repeat(run), count(position), *columns)))
        width = len(columns) + 2
        for start in range(0, len(words), width * _ROWS_AT_ONCE):
            some = words[start : start + width * _ROWS_AT_ONCE]
            db.execute(insert + ', '.join([f'(?, ?, {values})'] * (len(some) // width)), some)
        position += len(columns[0])


class CaseUpdates(NamedTuple):
    """What one run adds to the table of cases."""

    run_id: str
    started: float
    # Takes a target's id, and gives a mark of its build.
    build_of: Callable[[str], str]
    # Whether the durations are kept, for estimates.
    is_timed: bool

    def write(
        self, db: sqlite3.Connection, run: int, position: int, results: list[CaseResult]
    ) -> None:
        """Update each case from its stored result. Results that are alike share one statement."""
        targets = targets_of(map(attrgetter('id'), results))
        verdicts = map(attrgetter('status', 'attempts', 'cached_from'), results)
        done = 0
        for _, alike in groupby(zip(targets, verdicts, strict=True)):
            first, size = results[done], len(list(alike))
            values = {
                'run': run,
                'run_id': self.run_id,
                'seen': self.started,
                'first': position + done,
                'last': position + done + size - 1,
                'letter': verdict_letter(first),
                'build': self.build_of(target_of(first.id)),
                'is_timed': self.is_timed and not first.cached_from,
            }
            db.execute(_UPDATE_CASES, values)
            done += size
