"""Tells people about a run, as it happens."""

import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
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
from gtest_explorer.kinds import left_out_text
from gtest_explorer.model import Problem
from gtest_explorer.reporting.screen import LiveScreen, Screen
from gtest_explorer.reporting.style import LABELS, Style, is_terminal, one_line
from gtest_explorer.results import CaseResult, RunState, Status, Summary
from gtest_explorer.text import plural, printable, without_colours

RULE = '-' * 12
_SLOW_SECONDS = 30
_MAX_LIVE_LINE = 4096
_MOST_TALLIED_PASSES = 50


@dataclass(frozen=True)
class ConsoleOptions:
    # Each takes a case id: where the case is defined, and the command that runs it again.
    locate: Callable[[str], str]
    rerun: Callable[[str], str]
    verbose: bool = False
    live_output: bool = False
    progress: bool = True
    tally: bool = False


class ConsoleReporter:
    def __init__(self, stream: TextIO, options: ConsoleOptions) -> None:
        self._options = options
        self._style = Style.of(stream)
        live = options.progress and is_terminal(stream)
        self._screen = LiveScreen(stream, self._style) if live else Screen(stream)
        self._recap: list[str] = []
        self._tallies: dict[str, Counter[str]] = {}
        self._unfinished_lines: dict[str, str] = {}
        # When each running case began, and when it is next called slow.
        self._running: dict[str, tuple[float, float]] = {}

    def report(self, events: list[Event]) -> None:
        now = time.monotonic()
        lines: list[str] = []
        for event in events:
            if type(event) is CaseStarted:
                self._running[event.id] = now, now + _SLOW_SECONDS
            elif type(event) is CaseEnded:
                self._running.pop(event.id, None)
            else:
                lines += self._lines(event)
        lines += self._slow_lines(now)
        self._screen.update(
            lines, events, {id_: now - at for id_, (at, _) in self._running.items()}
        )

    def close(self) -> None:
        self._screen.close()

    def _lines(self, event: Event) -> list[str]:
        style = self._style
        match event:
            case CaseFinished(result):
                return self._finished(result)
            case CaseRetrying(result, circumstances):
                label = style.label(f'TRY {LABELS[result.status][0]}', 'yellow')
                again = f'({one_line(circumstances)}; it will run again the plain way)'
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
            case RunStarted(summary):
                return _opening(summary, style)
            case RunFinished(summary):
                rest = [
                    line for key in list(self._unfinished_lines) for line in self._live(key, '\n')
                ]
                return [*rest, *self._closing(summary)]
        return []

    def _finished(self, result: CaseResult) -> list[str]:
        style, options = self._style, self._options
        self._running.pop(result.id, None)
        if options.tally and result.status is not Status.CANCELLED:
            self._tallies.setdefault(result.id, Counter())[result.status.value] += 1
        lines = self._live(result.id, '\n') if result.id in self._unfinished_lines else []
        if result.is_bad or result.flaky or result.leaked:
            self._recap.append(style.result(result))
            return [*lines, style.result(result), *self._details(result)]
        if options.verbose:
            reason = f' ({one_line(result.message)})' if result.message else ''
            return [*lines, style.result(result) + reason]
        return lines

    def _details(self, result: CaseResult) -> list[str]:
        style, options = self._style, self._options
        lines = []
        for failure in result.failures:
            lines += [f'  {style.paint(failure.location or "unknown file", "bold")}']
            lines += style.block(failure.message)
        if result.has_own_message:
            lines = [*(f'  {line}' for line in printable(result.message).split('\n')), *lines]
        if not options.live_output and result.has_more_output:
            lines += style.block(result.output, 'output:')
        if result.is_bad:
            if not any(f.file for f in result.failures) and (
                location := options.locate(result.id)
            ):
                lines.append(f'  {style.paint("at:", "dim")} {style.paint(location, "bold")}')
            lines.append(f'  {style.paint("rerun:", "dim")} {one_line(options.rerun(result.id))}')
        return [*lines, '']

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
        lines = [RULE, f'{label} [{summary.duration:8.3f}s] {counts}', *self._recap]
        lines += self._tally_lines()
        if summary.left_out:
            lines.append(f'{style.label("Note", "bold")} {left_out_text(summary.left_out)}')
        if summary.hint:
            lines.append(f'{style.label("Note", "bold")} {one_line(summary.hint)}')
        if summary.state is RunState.UNFINISHED:
            unknown = f'this run has no end on record; it was to run {summary.total} cases'
            lines.append(f'{style.label("UNFINISHED", "red")} {unknown}')
        elif summary.state is RunState.CANCELLED or Status.CANCELLED in summary.counts:
            count = plural(summary.counts.get(Status.CANCELLED, 0), 'case')
            lines.append(
                f'{style.label("WARNING", "yellow")} {count} not run: {summary.notes[-1]}'
            )
        return lines

    def _tally_lines(self) -> list[str]:
        steady = [
            id_ for id_, tally in self._tallies.items() if set(tally) <= {'passed', 'skipped'}
        ]
        hidden = set() if self._options.verbose else set(steady[_MOST_TALLIED_PASSES:])
        label = self._style.label('Tally', 'bold')
        lines = []
        for id_, tally in sorted(self._tallies.items()):
            if id_ not in hidden:
                counts = ', '.join(
                    f'{n} {word.replace("_", " ")}' for word, n in tally.most_common()
                )
                lines.append(f'{label} {self._style.case_id(id_)}: {counts}')
        if hidden:
            lines.append(f'{label} and {len(hidden)} more that never failed; --verbose shows them')
        return lines


def problem_lines(problem: Problem, style: Style) -> list[str]:
    return [style.problem(problem), *style.block(problem.output, 'output:')]


def _opening(summary: Summary, style: Style) -> list[str]:
    size = f'{plural(summary.total, "case")} in {plural(summary.targets, "target")}'
    return [
        RULE,
        f'{style.label("Run", "green")} {one_line(summary.run_id)}',
        f'{style.label("Starting", "green")} {size}, {summary.slots} at a time',
        *(f'{style.label("Note", "bold")} {one_line(note)}' for note in summary.notes),
    ]
