"""Shows people what the history holds."""

import json
import os
import time
from collections.abc import Callable, Iterable, Iterator
from datetime import date, timedelta
from itertools import groupby

from gtest_explorer.events import CaseFinished, Event, ProblemFound, RunFinished, RunStarted, Tally
from gtest_explorer.ids import target_of
from gtest_explorer.invocations import as_pattern
from gtest_explorer.plain_data import replace
from gtest_explorer.reporting.style import LABELS, Style, one_line
from gtest_explorer.results import CaseHistory, CaseStory, RunState, StoredRun, Summary
from gtest_explorer.system.files import is_within

LEGEND = 'oldest first: p passed, k flaky, f failed, s skipped, c crashed, t timed out, e errored'


def replay(run: StoredRun) -> list[Event]:
    return [
        RunStarted(
            replace(run.summary, notes=(f'started {started_at(run.summary)}', *run.summary.notes))
        ),
        *map(ProblemFound, run.problems),
        *map(CaseFinished, run.results),
        RunFinished(run.summary),
    ]


def of_packages(run: StoredRun, is_wanted: Callable[[str], bool]) -> StoredRun:
    """Return the part of a run whose ids are wanted, with its own totals."""
    results = tuple(each for each in run.results if is_wanted(each.id))
    problems = tuple(p for p in run.problems if not p.subject or is_wanted(p.subject))
    tally = Tally(run.summary)
    tally.add([*map(CaseFinished, results), *map(ProblemFound, problems)])
    targets = len({target_of(each.id) for each in results})
    summary = replace(
        tally.summary, total=len(results), targets=targets, duration=run.summary.duration
    )
    jobs = tuple(each for each in run.jobs if is_wanted(each.target_id))
    return StoredRun(summary, results, problems, jobs, run.sources)


def story_lines(story: CaseStory, style: Style) -> Iterator[str]:
    """Yield a line for each run, when the failures began, and the last output."""
    yield style.case_id(story.id)
    for _, group in groupby(story.results, lambda pair: pair[0].run_id):
        runs, results = zip(*group, strict=True)
        worst = max(results, key=lambda each: (each.is_bad, each.flaky))
        label = style.label(*(('FLAKY', 'yellow') if worst.flaky else LABELS[worst.status]))
        rounds = f' ({sum(r.is_bad for r in results)} of {len(results)} rounds bad)' * (
            len(results) > 1
        )
        replayed = f' (replayed from run {one_line(worst.cached_from)})' * worst.cached
        yield f'{label} [{worst.duration:8.3f}s] {when_in(story, runs[0])}{rounds}{replayed}'
    if since := story.failing_since:
        is_first = since is story.results[0][0]
        words = 'It has failed in every stored run, from' if is_first else 'It began to fail in'
        yield f'{words} {when_in(story, since)}'
    for _, last in story.results[-1:]:
        yield from style.block(last.output or last.message, 'last output:')


def when_in(story: CaseStory, run: Summary) -> str:
    """Name a run with its time, and the commit of the repository that holds the case."""
    file = story.results[-1][1].file
    commits = [
        c for folder, c in run.commits.items() if is_within(file, folder) or len(run.commits) == 1
    ]
    return one_line(
        f'{run.run_id} {started_at(run)}' + ''.join(f' at {c[:10]}' for c in commits[-1:] if c)
    )


def in_repository(path: str, summary: Summary) -> str:
    """Return a path from the top of its repository, as CI servers link it."""
    own = sorted((each for each in summary.commits if is_within(path, each)), key=len)[-1:]
    for top in (os.environ.get('CI_PROJECT_DIR'), *own, os.environ.get('GITHUB_WORKSPACE')):
        if top and is_within(path, top):
            return os.path.relpath(path, top)
    return path


def quarantine_lines(cases: Iterable[CaseHistory]) -> Iterator[str]:
    """Yield the settings that put those cases in quarantine for a month."""
    until = date.today() + timedelta(days=30)
    yield from ('', 'To put them in quarantine, add this to gtest_explorer.yaml:', 'overrides:')
    for case in cases:
        match = json.dumps(as_pattern(case.id), ensure_ascii=False)
        yield one_line(f'  - {{match: {match}, quarantine: flaky, until: {until}}}')


def started_at(summary: Summary) -> str:
    return time.strftime('%Y-%m-%d %H:%M:%S', time.localtime(summary.started))


def run_lines(runs: Iterable[Summary], style: Style) -> Iterator[str]:
    for run in runs:
        state = '' if run.state is RunState.FINISHED else f' ({run.state.value})'
        id_ = style.paint(run.run_id, 'red' if run.exit_code else 'green')
        yield f'{id_} {started_at(run)} [{run.duration:8.3f}s] {style.counts(run)}{state}'


def case_lines(cases: Iterable[CaseHistory], style: Style) -> Iterator[str]:
    for case in cases:
        recent = style.paint(f'{case.recent:>20}', 'dim')
        yield f'[{case.duration:8.3f}s] {recent} {style.case_id(case.id)}'
