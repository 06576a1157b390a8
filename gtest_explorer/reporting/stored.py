"""Shows people what the history holds."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import replace

from gtest_explorer.events import CaseFinished, Event, ProblemFound, RunFinished, RunStarted
from gtest_explorer.reporting.style import Style
from gtest_explorer.results import CaseHistory, RunState, StoredRun, Summary

LEGEND = 'oldest first: p passed, k flaky, f failed, s skipped, c crashed, t timed out, e errored'


def replay(run: StoredRun) -> list[Event]:
    return [
        RunStarted(replace(run.summary, notes=(started_at(run.summary), *run.summary.notes))),
        *map(ProblemFound, run.problems),
        *map(CaseFinished, run.results),
        RunFinished(run.summary),
    ]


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
