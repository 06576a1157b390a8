"""The part of the page that needs no script: the run's facts, problems and failures."""

import html
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote

from gtest_explorer.kinds import left_out_text
from gtest_explorer.reporting.failures import Group, Groups, shown_path
from gtest_explorer.reporting.stored import started_at
from gtest_explorer.reporting.style import PLAIN
from gtest_explorer.results import CaseResult, Failure, StoredRun
from gtest_explorer.text import plural, printable, shorten, without_colours

_MOST_PROBLEMS, _MOST_LISTED, _MOST_TOLD = 200, 10, 100
_KEPT_TEXT = 2048


def facts_html(run: StoredRun) -> str:
    summary = run.summary
    facts = {
        'Run': f'{summary.run_id} at {started_at(summary)}, {summary.duration:.1f} s',
        'Command': summary.invocation.command,
        'Host': summary.host,
        'Commits': ', '.join(f'{Path(f).name} {c[:10]}' for f, c in summary.commits.items() if c),
        'Notes': '; '.join(summary.notes),
        'Left out': left_out_text(summary.left_out).partition(': ')[2],
    }
    return ''.join(
        f'<dt>{name}</dt><dd>{_text(text)}</dd>' for name, text in facts.items() if text
    )


def overview_html(run: StoredRun) -> str:
    causes = _causes_in(run)
    failing = [each for each in causes if each.first.fails_run]
    excused = [each for each in causes if not each.first.fails_run]
    parts = (
        *_section('problems', 'Problems', list(_problems(run))),
        *_section('failures', 'Failures', _list_of(failing)),
        *_section('quarantine', 'In quarantine', _list_of(excused)),
        *_section('unscripted', 'Details', _told(failing + excused)),
    )
    return ''.join(parts)


def place_of(failure: Failure) -> str:
    return shown_path(failure.file) + f':{failure.line}' * bool(failure.file and failure.line)


def _causes_in(run: StoredRun) -> list[Group]:
    """Return the bad results by cause, the commonest first."""
    groups, found = Groups(), {}
    for result in (each for each in run.results if each.is_bad):
        group = groups.group_of(result)
        group.times[result.id] = group.times.get(result.id, 0) + 1
        found[id(group)] = group
    return sorted(found.values(), key=lambda each: -len(each.times))


def _section(id_: str, heading: str, parts: list[str]) -> list[str]:
    return [f'<section id="{id_}"><h2>{heading}</h2>', *parts, '</section>'] if parts else []


def _problems(run: StoredRun) -> Iterator[str]:
    for problem in sorted(run.problems, key=lambda each: not each.is_error)[:_MOST_PROBLEMS]:
        severity, said = problem.severity.value, PLAIN.problem(problem).strip().partition(' ')[2]
        yield (
            f'<details{" open" * problem.is_error}><summary><b class="{severity}">{severity}</b> '
            f'<span>{_text(said)}</span></summary>{_block(problem.output)}</details>'
        )
    if len(run.problems) > _MOST_PROBLEMS:
        yield f'<p>And {len(run.problems) - _MOST_PROBLEMS} more.</p>'


def _list_of(causes: list[Group]) -> list[str]:
    items = [
        f'<li><a href="#{quote(printable(each.first.id), safe="")}">{_text(each.first.id)}</a> '
        f'{each.first.status.words}{each.remark()}<br><code>{_gist(each.first)}</code></li>'
        for each in causes[:_MOST_LISTED]
    ]
    more = len(causes) - _MOST_LISTED
    items += [f'<li>and {plural(more, "more cause")}, below</li>'] * (more > 0)
    return ['<ul>', *items, '</ul>'] if items else []


def _gist(result: CaseResult) -> str:
    return _text(result.message.partition('\n')[0][:200])


def _told(causes: list[Group]) -> list[str]:
    """Tell each cause once. The script replaces this with its list of all cases."""
    parts = []
    for group in causes[:_MOST_TOLD]:
        first = group.first
        parts.append(f'<h3 id="{_text(first.id)}">{_text(first.id)}{group.remark()}</h3>')
        parts.append(_block(first.message * first.has_own_message))
        parts += (_block(f'{place_of(each)}\n{each.message}') for each in first.failures[:3])
        if hidden := len(first.failures[3:]):
            parts.append(f'<p>And {plural(hidden, "more failure")}.</p>')
        parts.append(_block(first.other_output))
    if hidden := len(causes[_MOST_TOLD:]):
        parts.append(f'<p>And {plural(hidden, "more cause")}.</p>')
    return parts


def _block(text: str) -> str:
    return f'<pre>{_text(text)}</pre>' if text.strip() else ''


def _text(text: str) -> str:
    return html.escape(printable(without_colours(shorten(text, _KEPT_TEXT))))
