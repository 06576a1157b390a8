"""Annotations and a job summary for GitHub Actions."""

import html
import os
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, islice
from typing import TextIO

from gtest_explorer.errors import ExplorerError
from gtest_explorer.ids import target_of
from gtest_explorer.kinds import left_out_text
from gtest_explorer.reporting.failures import Groups
from gtest_explorer.reporting.reruns import Reruns
from gtest_explorer.reporting.stored import in_repository
from gtest_explorer.reporting.style import PLAIN
from gtest_explorer.results import CaseResult, Failure, StoredRun
from gtest_explorer.system.git import repository_of
from gtest_explorer.text import printable, shorten

# GitHub shows ten errors and ten warnings for a step, and takes a summary of 1 MiB.
_MOST_ANNOTATIONS, _MOST_SHOWN, _MOST_NAMED = 10, 50, 1000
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
    """Yield as many as GitHub shows: the problems first, then a case for each cause."""
    for level in ('error', 'warning'):
        problems = (
            _command(level, each.message, title=each.subject or 'Tests')
            for each in run.problems
            if each.severity.value == level
        )
        results = [r for r in _noteworthy(run) if r.fails_run == (level == 'error')]
        cases = (_annotation(level, each, run) for each in results)
        # Many problems must leave room for the cases.
        room = _MOST_ANNOTATIONS - min(len(results), _MOST_ANNOTATIONS // 2)
        yield from islice(chain(islice(problems, room), cases), _MOST_ANNOTATIONS)


def _annotation(level: str, result: CaseResult, run: StoredRun) -> str:
    first = next((f for f in result.failures if f.file), Failure(result.file, result.line, ''))
    place = {'file': _shown(first.file, run), 'line': str(first.line)} if first.file else {}
    texts = [result.message] * result.has_own_message + [f.message for f in result.failures[:3]]
    return _command(level, '\n\n'.join(texts), **place, title=f'{result.id} {_verdict(result)}')


def append_summary(run: StoredRun, reruns: Reruns) -> None:
    if not (file := os.environ.get('GITHUB_STEP_SUMMARY')):
        return
    summary = run.summary
    blocks = [f'### Tests: {PLAIN.counts(summary, worst_first=True)} in {summary.duration:.1f} s']
    blocks += filter(None, [left_out_text(summary.left_out)])
    for result in (noteworthy := _noteworthy(run))[:_MOST_SHOWN]:
        texts = [result.message] if result.has_own_message else []
        texts += [f'{_shown(f.location, run)}\n{f.message}' for f in result.failures[:3]]
        blocks.append(_folded(f'{result.id} {_verdict(result)}', *texts, reruns.command(result)))
    if more := noteworthy[_MOST_SHOWN:]:
        names = (f'{each.id[:200]} {_verdict(each)}' for each in more[:_MOST_NAMED])
        blocks.append(_folded(f'And {len(more)} more', *names))
    blocks += [_folded(PLAIN.problem(p).strip(), p.output) for p in run.problems[:_MOST_SHOWN]]
    try:
        with open(file, 'a', encoding='utf-8') as stream:
            stream.write('\n\n'.join(blocks) + '\n\n')
    except OSError as error:
        raise ExplorerError(f'cannot write the job summary {file}: {error.strerror}') from None


def _noteworthy(run: StoredRun) -> list[CaseResult]:
    """Return the bad and flaky results, ordered so that the first few differ the most."""
    groups, ranks = Groups(), {}
    causes, targets = Counter[int](), Counter[str]()
    results = [each for each in run.results if each.is_bad or each.flaky]
    for result in results:
        cause, target = id(groups.group_of(result)), target_of(result.id)
        ranks[id(result)] = not result.fails_run, causes[cause], targets[target]
        targets[target] += not causes[cause]
        causes[cause] += 1
    return sorted(results, key=lambda each: ranks[id(each)])


def _verdict(result: CaseResult) -> str:
    words = 'is flaky' if result.flaky else result.status.words
    return words + ', in quarantine' * result.quarantined


def _shown(path: str, run: StoredRun) -> str:
    path = in_repository(path, run.summary)
    top = repository_of(os.path.dirname(path)) if os.path.isabs(path) else ''
    return path.removeprefix(f'{top or os.getcwd()}/')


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
