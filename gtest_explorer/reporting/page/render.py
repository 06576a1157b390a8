"""Fills the page's template with a run."""

import base64
import hashlib
import html
import json
import os
from pathlib import Path
from string import Template
from typing import Any
from urllib.parse import quote

from gtest_explorer.ids import Id
from gtest_explorer.kinds import left_out_text
from gtest_explorer.reporting.excerpts import Excerpts
from gtest_explorer.reporting.failures import shown_path
from gtest_explorer.reporting.reruns import Reruns
from gtest_explorer.reporting.stored import started_at
from gtest_explorer.reporting.style import PLAIN
from gtest_explorer.results import CaseResult, Status, StoredRun
from gtest_explorer.text import KEPT_OUTPUT, printable, shorten, without_colours

# In the order in which the page lists them.
_STATES = ('crashed', 'timed_out', 'errored', 'failed', 'flaky', 'cancelled', 'skipped', 'passed')
# All details together. Those of the worst results are taken first.
_DETAIL_BYTES = 3 * 1024 * 1024
_MOST_JOBS, _MOST_PROBLEMS, _MOST_FAILURES = 3000, 200, 10


def html_page(run: StoredRun, reruns: Reruns) -> bytes:
    template, style, script = (
        Path(__file__).with_name(name).read_text() for name in ('page.html', 'page.css', 'page.js')
    )
    policy = "default-src 'none'; base-uri 'none'; form-action 'none'; "
    policy += f'style-src {_hash(style)}; script-src {_hash(script)}'
    # Without a `<`, no text can end the element that holds the data.
    data = json.dumps(_data(run, reruns), separators=(',', ':')).replace('<', '\\u003c')
    page = Template(template).substitute(
        policy=policy,
        style=style,
        script=script,
        data=data,
        counts=html.escape(PLAIN.counts(run.summary)),
        verdict='bad' if run.summary.exit_code else 'good',
    )
    return page.encode()


def _hash(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


def _data(run: StoredRun, reruns: Reruns) -> dict[str, Any]:
    summary, excerpts, room = run.summary, Excerpts(), _DETAIL_BYTES
    prefixes: dict[str, int] = {}
    origins: dict[str, int] = {}
    cases: list[list[Any]] = []
    for result in sorted(run.results, key=_state):
        name = Id.parse(result.id).suite_and_case[1]
        prefix = prefixes.setdefault(result.id.removesuffix(name), len(prefixes))
        name += f' (round {result.round})' if result.round > 1 else ''
        replayed = result.cached and origins.setdefault(result.cached_from, len(origins)) + 1
        milliseconds = round(result.duration * 1000)
        cases.append([prefix, printable(name), _state(result), milliseconds, int(replayed)])
        if room > 0 and (result.message or result.output or result.failures or result.host):
            cases[-1].append(details := _details(result, reruns, excerpts))
            room -= len(json.dumps(details))
    jobs = sorted(run.jobs, key=lambda job: (not job.troubled, -job.duration))[:_MOST_JOBS]
    facts = {
        'Run': f'{summary.run_id} at {started_at(summary)}, {summary.duration:.1f} s',
        'Command': summary.invocation.command,
        'Host': summary.host,
        'Commits': ', '.join(f'{Path(f).name} {c[:10]}' for f, c in summary.commits.items() if c),
        'Notes': '; '.join(summary.notes),
        'Left out': left_out_text(summary.left_out).partition(': ')[2],
        'Cut': 'To keep this page small, the later cases have no details.' * (room <= 0),
    }
    return {
        'facts': [(name, printable(text)) for name, text in facts.items() if text],
        'states': _STATES,
        'prefixes': list(map(printable, prefixes)),
        'origins': ['', *map(printable, origins)],
        'cases': cases,
        'problems': [
            (p.severity.value, PLAIN.problem(p).strip().partition(' ')[2], _text(p.output, 2048))
            for p in sorted(run.problems, key=lambda each: not each.is_error)[:_MOST_PROBLEMS]
        ],
        'jobs': [
            (
                printable(j.target_id),
                j.slot,
                round(j.start, 4),
                round(j.duration, 4),
                j.cases,
                j.troubled,
                printable(j.waited_for),
            )
            for j in sorted(jobs, key=lambda job: job.start)
        ],
    }


def _state(result: CaseResult) -> int:
    return _STATES.index('flaky' if result.flaky else result.status.value)


def _details(result: CaseResult, reruns: Reruns, excerpts: Excerpts) -> dict[str, Any]:
    places = [(f.file, f.line, f.message) for f in result.failures[:_MOST_FAILURES]]
    if result.is_bad and result.file and not any(file for file, _, _ in places):
        places.append((result.file, result.line, 'The case is defined here.'))
    is_plain_pass = result.status is Status.PASSED and not result.flaky
    details = {
        'message': _text(result.message) if result.has_own_message else '',
        'failures': [
            {
                'place': printable(f'{shown_path(file)}:{line}') if file else '',
                'line': line,
                'message': _text(message),
                'source': [(n, printable(text)) for n, text in excerpts.around(file, line, 3)],
            }
            for file, line, message in places
        ],
        'host': printable(result.host),
        'artifacts': [(printable(n), quote(os.fsencode(path))) for n, path in result.artifacts],
        'output': _text(result.other_output, 1024 if is_plain_pass else KEPT_OUTPUT),
        'rerun': printable(reruns.command(result)) if result.is_bad or result.flaky else '',
    }
    return {key: value for key, value in details.items() if value}


def _text(text: str, limit: int = KEPT_OUTPUT) -> str:
    return printable(without_colours(shorten(text, limit)))
