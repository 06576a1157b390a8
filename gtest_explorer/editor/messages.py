"""Translates between the editor's JSON and the engine's data."""

import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from gtest_explorer.errors import UsageError
from gtest_explorer.events import CaseEnded, CaseFinished, Event
from gtest_explorer.expressions import expression
from gtest_explorer.invocations import from_pairs
from gtest_explorer.options import RunOptions, Selection
from gtest_explorer.plain_data import replace
from gtest_explorer.reporting.comparisons import comparison_in
from gtest_explorer.reporting.json_output import Json, event_json
from gtest_explorer.reporting.tree import STATE_WORDS
from gtest_explorer.selection.grouping import Kind, Node
from gtest_explorer.system.files import text_of

_DIAGNOSTIC = expression(
    r'^(/.+?):(\d+)(?::(\d+))?: (?:fatal )?(error|warning): (.*)', re.MULTILINE
)


def request_in(params: Mapping[str, Any]) -> tuple[Selection, RunOptions]:
    options = params.get('options') or {}
    if not isinstance(options, dict):
        raise UsageError('options must be an object')
    selection, run_options = from_pairs(
        (name, str(each))
        for name, value in options.items()
        for each in (value if isinstance(value, list) else [value])
    )
    ids, patterns = texts_in(params, 'ids'), texts_in(params, 'patterns')
    return replace(selection, ids=ids, patterns=patterns), run_options


def texts_in(params: Mapping[str, Any], name: str) -> tuple[str, ...]:
    texts = params.get(name) or []
    if not (isinstance(texts, list) and all(isinstance(each, str) for each in texts)):
        raise UsageError(f'{name} must be a list of strings')
    return tuple(texts)


def node_json(node: Node, stale: Mapping[str, str]) -> Json:
    """`stale` has, by target id, a file that is newer than the build."""
    data: Json = {'label': node.label, 'level': node.kind.value}
    if (case := node.case) and node.target:
        data |= {'id': case.id, 'kind': case.kind or node.target.kind}
        data |= {'file': case.file, 'line': case.line} if case.file else {}
        note = 'disabled' if case.disabled else case.skip_reason
    elif node.kind is Kind.TARGET and (target := node.target):
        data |= {'id': target.id, 'kind': target.kind}
        changed = stale.get(target.id)
        note = STATE_WORDS.get(target.state) or (
            f'stale: {changed} has changed' if changed else ''
        )
    else:
        note = ''
    data |= {'note': note} if note else {}
    return data if case else {**data, 'children': [node_json(c, stale) for c in node.children]}


def events_json(events: Iterable[Event]) -> Iterator[Json]:
    """As `run --json` prints them, with each failure's values, and the early word of a case."""
    for event in events:
        if type(event) is CaseEnded and event.status:
            yield {'event': 'case_ended', 'id': event.id, 'status': event.status.value}
        elif data := event_json(event):
            for failure in data['failures'] if type(event) is CaseFinished else ():
                if compared := comparison_in(failure['message']):
                    failure |= compared._asdict()
            yield data


def diagnostics_json(printed: str) -> list[Json]:
    """Return the errors and warnings that a compiler has printed."""
    return [
        {
            'file': file,
            'line': int(line),
            'column': int(column or 1),
            'severity': severity,
            'message': text,
        }
        for file, line, column, severity, text in dict.fromkeys(_DIAGNOSTIC.findall(printed))
    ]


def coverage_json(lcov: Path) -> list[Json]:
    files: list[Json] = []
    for key, _, value in (line.partition(':') for line in text_of(str(lcov)).split('\n')):
        if key == 'SF':
            files.append({'file': value, 'lines': []})
        elif key == 'DA':
            files[-1]['lines'].append(list(map(int, value.split(','))))
    return files
