"""Tells people about a run, as it happens."""

import time
from collections import Counter
from collections.abc import Callable
from itertools import takewhile
from typing import TextIO

from gtest_explorer.events import (
    CaseEnded,
    CaseFinished,
    CaseRetrying,
    CaseStarted,
    Event,
    Output,
    ProblemFound,
    RunCancelling,
    RunFinished,
    RunStarted,
)
from gtest_explorer.ids import Id
from gtest_explorer.kinds import left_out_text
from gtest_explorer.model import Problem
from gtest_explorer.plain_data import dataclass, field
from gtest_explorer.reporting.excerpts import Excerpts
from gtest_explorer.reporting.failures import Details, Group, Groups
from gtest_explorer.reporting.reruns import Reruns
from gtest_explorer.reporting.screen import LiveScreen, Screen
from gtest_explorer.reporting.style import LABELS, Style, is_terminal, one_line
from gtest_explorer.results import BAD_STATUSES, CaseResult, RunState, Status, Summary, gist_of
from gtest_explorer.text import plural, printable, without_colours

RULE = '-' * 12
_SLOW_SECONDS = 30
_MAX_LIVE_LINE = 4096
_SEEMED = dict.fromkeys(Status, 'fail') | {Status.PASSED: 'pass', Status.SKIPPED: 'skip'}
# A quick process gives its final verdicts within this, so they need not be printed twice.
_PATIENCE_SECONDS = 0.3


@dataclass(frozen=True)
class ConsoleOptions:
    # Takes a case's id, and returns where it is defined.
    locate: Callable[[str], str]
    reruns: Reruns
    verbose: bool = False
    live_output: bool = False
    progress: bool = True
    tally: bool = False
    excerpts: Excerpts = field(default_factory=Excerpts)


class ConsoleReporter:
    def __init__(self, stream: TextIO, options: ConsoleOptions) -> None:
        self._options = options
        self._style = Style.of(stream)
        live = options.progress and is_terminal(stream)
        self._screen = LiveScreen(stream, self._style) if live else Screen(stream)
        self._details = Details(
            self._style, options.locate, options.reruns, not options.live_output, options.excerpts
        )
        self._is_total_known = True
        self._groups = Groups()
        self._recap: list[str | Group] = []
        # What processes that are still running have said: when, and what has been shown of it.
        self._waiting: dict[str, tuple[float, CaseEnded]] = {}
        self._shown: dict[str, CaseResult] = {}
        self._rounds: Counter[str] = Counter()
        self._tallies: dict[str, Counter[str]] = {}
        self._unfinished_lines: dict[str, str] = {}
        # When each running case began, and when it is next called slow.
        self._running: dict[str, tuple[float, float]] = {}

    def report(self, events: list[Event]) -> None:
        now = time.monotonic()
        lines: list[str] = []
        options, passed = self._options, Status.PASSED
        tells_passes = options.verbose or options.tally or options.live_output
        for event in events:
            if type(event) is CaseStarted:
                self._running[event.id] = now, now + _SLOW_SECONDS
            elif type(event) is CaseEnded:
                self._running.pop(event.id, None)
                if event.status in BAD_STATUSES or (event.status and self._options.verbose):
                    self._waiting[event.id] = now, event
            elif type(event) is CaseFinished:
                result = event.result
                is_plain = result.status is passed and result.attempts == 1 and not result.leaked
                if not is_plain or tells_passes or self._running or self._waiting or self._shown:
                    lines += self._finished(result)
            else:
                lines += self._lines(event)
        lines += self._early_lines(now) + self._slow_lines(now)
        self._screen.update(
            lines, events, {id_: now - at for id_, (at, _) in self._running.items()}
        )

    def close(self) -> None:
        self._screen.close()

    def _lines(self, event: Event) -> list[str]:
        style = self._style
        match event:
            case CaseRetrying(result, circumstances):
                self._waiting.pop(result.id, None)
                label = style.label(f'TRY {LABELS[result.status][0]}', 'yellow')
                again = f'({one_line(circumstances)}; it will run again without that)'
                return [
                    f'{label} [{result.duration:8.3f}s] {style.case_id(result.id)} {again}',
                    f'  {one_line(result.message)}',
                ]
            case Output() if self._options.live_output:
                return self._live(event.id or event.target_id, event.text)
            case ProblemFound(problem):
                self._recap += [style.problem(problem)] if problem.is_error else []
                return problem_lines(problem, style)
            case RunCancelling(reason):
                return [f'{style.label("Cancelling", "yellow")} {one_line(reason)}']
            case RunStarted(summary, is_total_known):
                self._is_total_known = is_total_known
                return _opening(summary, is_total_known, style)
            case RunFinished(summary):
                rest = [
                    line for key in list(self._unfinished_lines) for line in self._live(key, '\n')
                ]
                return [*rest, *self._closing(summary)]
        return []

    def _early_lines(self, now: float) -> list[str]:
        """Show the cases that have ended, though their process has not."""
        due = takewhile(lambda each: now - each[0] > _PATIENCE_SECONDS, self._waiting.values())
        lines = []
        for _, (id_, status, duration, failures, output) in list(due):
            del self._waiting[id_]
            message = gist_of(failures) if failures else ''
            result = CaseResult(
                id_,
                status or Status.ERRORED,
                duration,
                message,
                failures,
                output,
                self._rounds[id_] + 1,
            )
            if id_ not in self._shown:
                self._shown[id_] = result
                lines += self._result_lines(result, self._group_of(result))
        return lines

    def _finished(self, result: CaseResult) -> list[str]:
        id_ = result.id
        self._running.pop(id_, None)
        self._waiting.pop(id_, None)
        if self._options.tally and result.status is not Status.CANCELLED:
            self._tallies.setdefault(id_, Counter())[result.status.words] += 1
            self._rounds[id_] = result.round
        lines = self._live(id_, '\n') if id_ in self._unfinished_lines else []
        group, shown = self._group_of(result), self._shown.pop(id_, None)
        if not (group or shown or self._options.verbose):
            return lines
        if not shown:
            lines += self._result_lines(result, group)
        elif shown.status is not result.status or result.flaky or result.leaked:
            first, *rest = self._result_lines(result, group) or [self._style.result(result)]
            lines += [f'{first} (it had seemed to {_SEEMED[shown.status]})', *rest]
        elif result.failures and not shown.failures:
            lines += self._result_lines(result, group)
        elif group and group.first.id == id_ and not group.times:
            lines += self._details.additions(shown, result)
        if group:
            self._recap += [] if group.times else [group]
            group.times[id_] = group.times.get(id_, 0) + 1
            group.first = result if len(group.times) == 1 == group.times[id_] else group.first
        return lines

    def _group_of(self, result: CaseResult) -> Group | None:
        if not (result.is_bad or result.flaky or result.leaked):
            return None
        return Group(result) if self._options.verbose else self._groups.group_of(result)

    def _result_lines(self, result: CaseResult, group: Group | None) -> list[str]:
        if not (group or self._options.verbose) or (group and result.id in group.times):
            return []
        line = self._style.result(result)
        if not group:
            return [line + (f' ({one_line(result.message)})' if result.message else '')]
        if group.first.id != result.id:
            return [f'{line} (as {one_line(Id.parse(group.first.id).name)})']
        return [line, *self._details.lines(result)]

    def _live(self, source: str, text: str) -> list[str]:
        *whole, rest = (self._unfinished_lines.pop(source, '') + text).split('\n')
        if len(rest) > _MAX_LIVE_LINE:
            whole.append(rest)
        elif rest:
            self._unfinished_lines[source] = rest
        name = self._style.paint(f'{source} |', 'dim')
        return [
            f'{name} {printable(without_colours(line.removesuffix(chr(13))))}' for line in whole
        ]

    def _slow_lines(self, now: float) -> list[str]:
        lines = []
        for id_, (began, due) in self._running.items():
            if now >= due:
                self._running[id_] = began, due + _SLOW_SECONDS
                label = self._style.label('SLOW', 'yellow')
                lines.append(f'{label} [>{due - began:7.3f}s] {self._style.case_id(id_)}')
        return lines

    def _closing(self, summary: Summary) -> list[str]:
        style = self._style
        label = style.label('Summary', 'red' if summary.exit_code else 'green')
        counts = f'{plural(summary.done, "case")}: {style.counts(summary)}'
        lines = [
            f'{style.label("Ran", "bold")} {style.paint(id_, "magenta")}: {one_line(why)}'
            for id_, why in sorted(summary.explanation.items())
        ]
        lines += [RULE, f'{label} [{summary.duration:8.3f}s] {counts}']
        lines += [
            each if isinstance(each, str) else style.result(each.first) + each.remark()
            for each in self._recap
        ]
        lines += self._tally_lines()
        if summary.left_out:
            lines.append(f'{style.label("Note", "bold")} {left_out_text(summary.left_out)}')
        if summary.state is RunState.UNFINISHED:
            unknown = f'this run has no end on record; it was to run {summary.total} cases'
            lines.append(f'{style.label("UNFINISHED", "red")} {unknown}')
        elif summary.state is RunState.CANCELLED or Status.CANCELLED in summary.counts:
            count = plural(summary.counts.get(Status.CANCELLED, 0), 'case')
            count = count if self._is_total_known else f'at least {count}'
            said = (
                f'{count} not run: {summary.notes[-1]}'
                if summary.notes
                else f'{count} without a verdict'
            )
            lines.append(f'{style.label("WARNING", "yellow")} {one_line(said)}')
        return lines

    def _tally_lines(self) -> list[str]:
        lines = []
        for id_, tally in sorted(self._tallies.items()):
            if self._options.verbose or not set(tally) <= {'passed', 'skipped'}:
                counts = ', '.join(f'{n} {word}' for word, n in tally.most_common())
                lines.append(
                    f'{self._style.label("Tally", "bold")} {self._style.case_id(id_)}: {counts}'
                )
        return lines


def problem_lines(problem: Problem, style: Style) -> list[str]:
    return [style.problem(problem), *style.block(problem.output, 'output:')]


def _opening(summary: Summary, is_total_known: bool, style: Style) -> list[str]:
    cases = plural(summary.total, 'case') if is_total_known else 'all cases'
    size = f'{cases} in {plural(summary.targets, "target")}'
    return [
        RULE,
        f'{style.label("Run", "green")} {one_line(summary.run_id)}',
        f'{style.label("Starting", "green")} {size}, at most {summary.slots} at a time',
        *(f'{style.label("Note", "bold")} {one_line(note)}' for note in summary.notes),
    ]
