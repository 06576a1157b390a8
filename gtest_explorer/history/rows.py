"""Converts between results and the rows of the history.

SQLite does not check types, so reading does: a damaged row raises TypeError or ValueError here.
"""

import itertools
import json
from collections.abc import Sequence
from operator import attrgetter
from typing import Any, TypeVar

from gtest_explorer.model import Case, Problem, Severity
from gtest_explorer.plain_data import fields, replace
from gtest_explorer.results import (
    CaseHistory,
    CaseResult,
    Failure,
    Invocation,
    JobRecord,
    Part,
    RunState,
    Shortcut,
    ShortcutRecord,
    Status,
    Summary,
)
from gtest_explorer.system.files import digest
from gtest_explorer.text import KEPT_OUTPUT, shorten

RESULT_COLUMNS = (
    'id, status, duration, message, failures, output, round, attempts, leaked, '
    'details, file, line, host'
)
# Each other field of a result is in `details`, as JSON, so a new one needs no migration.
_DETAILS = [each for each in fields(CaseResult) if each.name not in RESULT_COLUMNS.split(', ')]
_details_of = attrgetter(*(each.name for each in _DETAILS))
_NO_DETAILS = tuple(each.default for each in _DETAILS)
# An enum's `value` is slow to read, for a million results.
_STATUS_TEXTS = {each: each.value for each in Status}
EXCERPT = 200
_NAME_LISTS = ('names', 'bad_names')
_Record = TypeVar('_Record', CaseHistory, CaseResult, Failure, JobRecord, Problem, Summary)
_PLAIN_FIELDS = {
    kind: [(each.name, each.type) for each in fields(kind) if each.type in (str, int, float)]
    for kind in (CaseHistory, CaseResult, Failure, JobRecord, Problem, Summary)
}
# Every stored number fits the ROS messages, and as a time, the calendar.
_MAX_NUMBER = 2**32 - 1


def storable(text: str) -> str:
    """Replace the surrogates of a path that is not UTF-8, which SQLite refuses."""
    return text if text.isascii() else text.encode(errors='replace').decode()


def build_mark(fingerprint: str) -> str:
    """Return what a case's stored build starts with. The rest stands for the run's options."""
    return digest(fingerprint)[:8]


def result_row(
    result: CaseResult, case: Case | None, kept_output: int = KEPT_OUTPUT
) -> tuple[Any, ...]:
    failures = result.failures and [(f.file, f.line, f.message) for f in result.failures]
    details = {}
    if _details_of(result) != _NO_DETAILS:
        details = {f.name: v for f in _DETAILS if (v := getattr(result, f.name)) != f.default}
    return (
        storable(result.id),
        _STATUS_TEXTS[result.status],
        result.duration,
        result.message and storable(result.message),
        json.dumps(failures) if failures else '',
        storable(shorten(result.output, kept_output)) if result.output and kept_output else '',
        result.round,
        result.attempts,
        int(result.leaked),  # SQLite takes a number faster.
        json.dumps(details) if details else '',
        storable((case or result).file),
        (case or result).line,
        result.host,
    )


def excerpt_of(result: CaseResult) -> CaseResult:
    """Return the result with its first failure only, and a little of each text."""
    failures = [replace(f, message=shorten(f.message, EXCERPT)) for f in result.failures[:1]]
    message, output = shorten(result.message, EXCERPT), shorten(result.output, EXCERPT)
    return replace(result, message=message, failures=tuple(failures), output=output, properties=())


def result_from(row: Sequence[Any]) -> CaseResult:
    id_, status, duration, message, failures, *plain, leaked, details, file, line, host = row
    parsed = tuple(_checked(Failure(*each)) for each in json.loads(failures)) if failures else ()
    values = {n: _frozen(v) for n, v in dict(json.loads(details)).items()} if details else {}
    for pairs in (values.get('properties', ()), values.get('artifacts', ())):
        if not all(type(name) is str and type(text) is str for name, text in pairs):
            raise ValueError('a stored pair is no text')
    values |= {'leaked': bool(leaked), 'file': file, 'line': line, 'host': host}
    return _checked(CaseResult(id_, Status(status), duration, message, parsed, *plain, **values))


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, list) else value


def problem_row(problem: Problem, kept_output: int) -> tuple[str, ...]:
    texts = problem.subject, problem.message, shorten(problem.output, kept_output)
    return problem.severity.value, *map(storable, texts)


def problem_from(row: Sequence[Any]) -> Problem:
    return _checked(Problem(Severity(row[0]), *row[1:]))


def job_row(job: JobRecord) -> tuple[Any, ...]:
    values = vars(job) | {name: json.dumps(getattr(job, name)) for name in _NAME_LISTS}
    return tuple(storable(each) if isinstance(each, str) else each for each in values.values())


def job_from(row: Sequence[Any]) -> JobRecord:
    job = JobRecord(*row)
    lists: dict[str, Any] = {
        name: tuple(map(str, json.loads(getattr(job, name)))) for name in _NAME_LISTS
    }
    return _checked(replace(job, troubled=bool(job.troubled), **lists))


def shortcuts_from(row: Sequence[Any]) -> tuple[str, ShortcutRecord]:
    target, passed_unsplit, cpus, megabytes, observed, shares, *flags = row
    ruled_out = frozenset(itertools.compress(Shortcut, flags))
    return target, ShortcutRecord(
        passed_unsplit, ruled_out, float(cpus), int(megabytes) << 20, observed, shares
    )


def case_history_from(row: Sequence[Any]) -> CaseHistory:
    return _checked(CaseHistory(row[0], Status(row[1]), *row[2:]))


def summary_text(summary: Summary) -> str:
    return json.dumps({**vars(summary), 'state': summary.state.value})


def summary_from(text: str) -> Summary:
    values = dict(json.loads(text))
    values.pop('hint', None)  # Format 3 has this, which was advice and no result.
    values['state'] = RunState(values['state'])
    values['counts'] = {Status(name): int(n) for name, n in dict(values['counts']).items()}
    values['notes'] = tuple(map(str, values['notes']))
    values['left_out'] = {str(k): int(n) for k, n in dict(values.get('left_out', ())).items()}
    command, selected, repeated, seed = values.get('invocation', Invocation())
    words = (tuple(map(str, each)) for each in (selected, repeated))
    values['invocation'] = Invocation(str(command), next(words), next(words), int(seed))
    number, of, division = values.get('part', Part())
    values['part'] = Part(int(number), int(of), str(division))
    for name in ('commits', 'explanation'):
        values[name] = {str(k): str(v) for k, v in dict(values.get(name, ())).items()}
    return _checked(Summary(**values))


def _checked(record: _Record) -> _Record:
    for name, kind in _PLAIN_FIELDS[type(record)]:
        value = getattr(record, name)
        if not (type(value) is str if kind is str else 0 <= value <= _MAX_NUMBER):
            raise ValueError(f'a stored {name} is {value!r:.40}')
        if kind is int and type(value) is not int:
            raise ValueError(f'a stored {name} is no whole number')
    return record
