"""Converts between results and the rows of the history."""

import json
from dataclasses import asdict, astuple
from typing import Any

from gtest_explorer.results import CaseResult, Failure, RunState, Status, Summary
from gtest_explorer.text import KEPT_OUTPUT, shorten

RESULT_COLUMNS = 'id, status, duration, message, failures, output, round, attempts, leaked'


def storable(text: str) -> str:
    """A path that is not UTF-8 reaches Python with surrogates, which SQLite refuses."""
    return text if text.isascii() else text.encode(errors='replace').decode()


def result_row(result: CaseResult, with_output: bool) -> tuple[Any, ...]:
    failures = json.dumps(list(map(astuple, result.failures))) if result.failures else ''
    return (
        storable(result.id),
        result.status.value,
        result.duration,
        storable(result.message),
        failures,
        shorten(result.output, KEPT_OUTPUT if with_output else 500),
        result.round,
        result.attempts,
        result.leaked,
    )


def result_from(row: tuple[Any, ...]) -> CaseResult:
    id_, status, duration, message, failures, output, round_, attempts, leaked = row
    parsed = tuple(Failure(*each) for each in json.loads(failures)) if failures else ()
    return CaseResult(
        id_, Status(status), duration, message, parsed, output, round_, attempts, bool(leaked)
    )


def summary_text(summary: Summary) -> str:
    return json.dumps({**asdict(summary), 'state': summary.state.value})


def summary_from(text: str) -> Summary:
    fields = json.loads(text)
    fields['state'] = RunState(fields['state'])
    fields['counts'] = {Status(status): count for status, count in fields['counts'].items()}
    fields['notes'] = tuple(fields['notes'])
    return Summary(**fields)
