"""Annotations and a job summary for GitHub Actions."""

import html
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TextIO

from gtest_explorer.errors import ExplorerError
from gtest_explorer.kinds import left_out_text
from gtest_explorer.reporting.reruns import Reruns
from gtest_explorer.reporting.style import PLAIN
from gtest_explorer.results import CaseResult, Failure, StoredRun
from gtest_explorer.system.git import repository_of
from gtest_explorer.text import printable, shorten

# GitHub shows ten errors for a step, and takes a summary of 1 MiB.
_MOST_SHOWN = 50
_KEPT_TEXT = 1000


@contextmanager
def commands_stopped(stream: TextIO) -> Iterator[None]:
    """Keep the runner from obeying what is printed meanwhile. No test can guess the token."""
    token = os.urandom(16).hex()
    print(f'::stop-commands::{token}', file=stream, flush=True)
    try:
        yield
    finally:
        print(f'\n::{token}::', file=stream, flush=True)


def annotations(run: StoredRun) -> Iterator[str]:
    for result in _noteworthy(run):
        level, title = 'error' if result.is_bad else 'warning', f'{result.id} {_verdict(result)}'
        for failure in result.failures[:3] or [Failure('', 0, result.message)]:
            file, line = (
                (failure.file, failure.line) if failure.file else (result.file, result.line)
            )
            place = {'file': _in_repository(file), 'line': str(line)} if file else {}
            yield _command(level, failure.message, **place, title=title)
    for problem in run.problems[:_MOST_SHOWN]:
        yield _command(problem.severity.value, problem.message, title=problem.subject or 'Tests')


def append_summary(run: StoredRun, reruns: Reruns) -> None:
    if not (file := os.environ.get('GITHUB_STEP_SUMMARY')):
        return
    summary = run.summary
    blocks = [f'### Tests: {PLAIN.counts(summary)} in {summary.duration:.1f} s']
    blocks += filter(None, [left_out_text(summary.left_out)])
    for result in (shown := _noteworthy(run)):
        texts = [result.message] if result.has_own_message else []
        texts += [f'{_in_repository(f.location)}\n{f.message}' for f in result.failures[:3]]
        blocks.append(_folded(f'{result.id} {_verdict(result)}', *texts, reruns.command(result)))
    if more := sum(r.is_bad or r.flaky for r in run.results) - len(shown):
        blocks.append(f'And {more} more.')
    blocks += [_folded(PLAIN.problem(p).strip(), p.output) for p in run.problems[:_MOST_SHOWN]]
    try:
        with open(file, 'a', encoding='utf-8') as stream:
            stream.write('\n\n'.join(blocks) + '\n\n')
    except OSError as error:
        raise ExplorerError(f'cannot write the job summary {file}: {error.strerror}') from None


def _noteworthy(run: StoredRun) -> list[CaseResult]:
    results = (each for each in run.results if each.is_bad or each.flaky)
    return sorted(results, key=lambda each: each.flaky)[:_MOST_SHOWN]


def _verdict(result: CaseResult) -> str:
    return 'is flaky' if result.flaky else result.status.value.replace('_', ' ')


def _in_repository(path: str) -> str:
    top = repository_of(os.path.dirname(path)) if os.path.isabs(path) else ''
    return path.removeprefix(f'{top or os.environ.get("GITHUB_WORKSPACE") or os.getcwd()}/')


def _command(level: str, message: str, **properties: str) -> str:
    def escaped(text: str, special: str) -> str:
        return printable(shorten(text, _KEPT_TEXT)).translate(
            {ord(c): f'%{ord(c):02X}' for c in special}
        )

    pairs = ','.join(name + '=' + escaped(value, '%\n:,') for name, value in properties.items())
    return f'::{level} {pairs}::' + escaped(message, '%\n')


def _folded(heading: str, *texts: str) -> str:
    """Return one line of HTML, in which Markdown has no effect."""
    head, *body = (
        html.escape(printable(shorten(each, _KEPT_TEXT))).replace('\n', '&#10;')
        for each in (heading, *texts)
    )
    text = '&#10;&#10;'.join(body)
    return f'<details><summary><code>{head}</code></summary><pre>{text}</pre></details>'
