"""Fills the page's template with a run."""

import base64
import difflib
import hashlib
import html
import json
import os
import re
from pathlib import Path
from string import Template
from typing import Any
from urllib.parse import quote

from gtest_explorer.ids import Id
from gtest_explorer.reporting.comparisons import comparison_in
from gtest_explorer.reporting.excerpts import Excerpts
from gtest_explorer.reporting.page.overview import facts_html, overview_html, place_of
from gtest_explorer.reporting.reruns import Reruns
from gtest_explorer.reporting.style import PLAIN
from gtest_explorer.results import CaseResult, Failure, JobRecord, Status, StoredRun
from gtest_explorer.text import KEPT_OUTPUT, printable, shorten, without_colours

# In the order in which the page lists them.
_STATUSES = ('crashed', 'timed_out', 'errored', 'failed', 'cancelled', 'skipped', 'passed')
# Each is a bit, from the lowest on.
_MARKS = {'flaky': 'flaky', 'leaky': 'leaked', 'quarantined': 'quarantined'}
# They are joined in this order.
_SCRIPTS = ('page.base.js', 'page.case.js', 'page.timeline.js', 'page.view.js')
# The limit for all results' details together. The worst results get room first.
_DETAIL_BYTES = 3 * 1024 * 1024
_MOST_JOBS, _MOST_NAMES, _MOST_COMPARED_WORDS = 3000, 200, 300


def html_page(run: StoredRun, reruns: Reruns) -> bytes:
    template, style, *scripts = (
        Path(__file__).with_name(name).read_text() for name in ('page.html', 'page.css', *_SCRIPTS)
    )
    script = '\n'.join(scripts)
    policy = "default-src 'none'; base-uri 'none'; form-action 'none'; "
    policy += f'style-src {_hash(style)}; script-src {_hash(script)}'
    # Without a `<`, no text can end the element that holds the data.
    data = json.dumps(_data(run, reruns), separators=(',', ':')).replace('<', '\\u003c')
    page = Template(template).substitute(
        policy=policy,
        style=style,
        script=script,
        data=data,
        counts=html.escape(PLAIN.counts(run.summary, worst_first=True)),
        verdict='bad' if run.summary.exit_code else 'good',
        facts=facts_html(run),
        overview=overview_html(run),
    )
    return page.encode()


def _hash(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


def _data(run: StoredRun, reruns: Reruns) -> dict[str, Any]:
    excerpts, room = Excerpts(run.sources), _DETAIL_BYTES
    prefixes: dict[str, int] = {}
    origins: dict[str, int] = {}
    cases: list[list[Any]] = []
    for result in sorted(run.results, key=_rank):
        name = Id.parse(result.id).suite_and_case[1]
        prefix = prefixes.setdefault(result.id.removesuffix(name), len(prefixes))
        origin = result.cached and origins.setdefault(result.cached_from, len(origins)) + 1
        marks = sum(getattr(result, each) << bit for bit, each in enumerate(_MARKS.values()))
        verdict = _STATUSES.index(result.status.value), marks, round(result.duration * 1000)
        cases.append([prefix, printable(name), *verdict, result.round, int(origin)])
        has_details = result.message or result.output or result.failures or result.host
        if room > 0 and (has_details or result.quarantined):
            cases[-1].append(details := _details(result, reruns, excerpts))
            room -= len(json.dumps(details))
    jobs = sorted(run.jobs, key=lambda job: (not job.troubled, -job.duration))[:_MOST_JOBS]
    return {
        'statuses': _STATUSES,
        'marks': list(_MARKS),
        'prefixes': list(map(printable, prefixes)),
        'origins': ['', *map(printable, origins)],
        'cases': cases,
        'isCut': room <= 0,
        'jobs': list(map(_job, sorted(jobs, key=lambda job: job.start))),
    }


def _rank(result: CaseResult) -> tuple[bool, bool, int]:
    is_notable = result.is_bad or result.flaky or result.leaked
    return not result.fails_run, not is_notable, _STATUSES.index(result.status.value)


def _job(job: JobRecord) -> tuple[Any, ...]:
    times = round(job.start, 4), round(job.duration, 4)
    names = list(map(printable, job.names if len(job.names) <= _MOST_NAMES else ()))
    target, waited_for = printable(job.target_id), printable(job.waited_for)
    return target, job.slot, *times, job.cases, job.troubled, waited_for, names


def _details(result: CaseResult, reruns: Reruns, excerpts: Excerpts) -> dict[str, Any]:
    failures = list(result.failures)
    if result.is_bad and result.file and not any(each.file for each in failures):
        failures.append(Failure(result.file, result.line, 'The case is defined here.'))
    is_plain_pass = result.status is Status.PASSED and not result.flaky
    details = {
        'message': _text(result.message) if result.has_own_message else '',
        'quarantine': printable(result.quarantine),
        'failures': [
            {
                'place': printable(place_of(each)),
                'line': each.line,
                'message': _text(each.message),
                'source': [
                    (n, printable(text)) for n, text in excerpts.around(each.file, each.line)
                ],
                'diff': _diff(each.message),
            }
            for each in failures
        ],
        'host': printable(result.host),
        'artifacts': [(printable(n), quote(os.fsencode(path))) for n, path in result.artifacts],
        'output': _text(result.other_output, 1024 if is_plain_pass else KEPT_OUTPUT),
        'rerun': printable(reruns.command(result)) if result.is_bad or result.flaky else '',
    }
    return {key: value for key, value in details.items() if value}


def _diff(message: str) -> list[tuple[bool, str, str]]:
    """Return, piece by piece, whether the two values differ, and the expected and actual text."""
    if not (compared := comparison_in(message)):
        return []
    expected, actual = (re.findall(r'\w+|\W', printable(each)) for each in compared)
    if max(len(expected), len(actual)) > _MOST_COMPARED_WORDS:
        return [(True, ''.join(expected), ''.join(actual))]
    steps = difflib.SequenceMatcher(None, expected, actual, autojunk=False).get_opcodes()
    return [
        (t != 'equal', ''.join(expected[a:b]), ''.join(actual[c:d])) for t, a, b, c, d in steps
    ]


def _text(text: str, limit: int = KEPT_OUTPUT) -> str:
    return printable(without_colours(shorten(text, limit)))
