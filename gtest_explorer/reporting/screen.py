"""Where console lines go: straight to a stream, or above a live progress bar."""

import time
from collections.abc import Mapping
from typing import TYPE_CHECKING, TextIO

from gtest_explorer.events import CaseEnded, CaseFinished, Event, RunFinished, RunStarted, Tally
from gtest_explorer.plain_data import replace
from gtest_explorer.reporting.style import Style
from gtest_explorer.results import Status

if TYPE_CHECKING:
    from rich.live import Live

# Importing rich takes longer than a run of one case.
_SECONDS_WITHOUT_BAR = 0.2
_BAR_WIDTH = 24
_MOST_RUNNING = 8
_REDRAW_SECONDS = 0.08


class Screen:
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def update(self, lines: list[str], events: list[Event], running: Mapping[str, float]) -> None:
        if lines:
            self._stream.write('\n'.join(lines) + '\n')
            self._stream.flush()

    def close(self) -> None:
        pass


class LiveScreen(Screen):
    def __init__(self, stream: TextIO, style: Style) -> None:
        super().__init__(stream)
        self._style = style
        self._live: Live | None = None
        self._tally: Tally | None = None
        # What the markers say of cases whose process is still running.
        self._provisional: dict[str, Status] = {}
        self._drawn = 0.0

    def update(self, lines: list[str], events: list[Event], running: Mapping[str, float]) -> None:
        for event in events:
            if type(event) is CaseEnded and event.status:
                self._provisional[event.id] = event.status
            elif type(event) is CaseFinished:
                self._provisional.pop(event.result.id, None)
            elif type(event) is RunStarted:
                self._tally = Tally(event.summary)
        if events and type(events[-1]) is RunFinished:
            self.close()
        if self._tally:
            self._tally.add(events)
        if not self._tally or self._tally.elapsed < _SECONDS_WITHOUT_BAR:
            super().update(lines, events, running)
            return
        from rich.text import Text

        self._live = self._live or _started_live(self._stream)
        if lines:
            self._live.console.print(Text.from_ansi('\n'.join(lines)), soft_wrap=True)
        if time.monotonic() - self._drawn > _REDRAW_SECONDS:
            footer = '\n'.join(self._footer(self._tally, running))
            self._live.update(
                Text.from_ansi(footer, no_wrap=True, overflow='ellipsis'), refresh=True
            )
            self._drawn = time.monotonic()

    def close(self) -> None:
        self._tally = None
        if self._live:
            self._live.stop()

    def _footer(self, tally: Tally, running: Mapping[str, float]) -> list[str]:
        style, summary = self._style, tally.summary
        counts = dict(summary.counts)
        for status in self._provisional.values():
            counts[status] = counts.get(status, 0) + 1
        # A deferred target counts as one case until its process has ended.
        summary = replace(summary, counts=counts, total=max(summary.total, sum(counts.values())))
        filled = min(_BAR_WIDTH, _BAR_WIDTH * summary.done // max(1, summary.total))
        clock = time.strftime('%H:%M:%S', time.gmtime(summary.duration))
        bar = f'[{"=" * filled:<{_BAR_WIDTH}}] {summary.done}/{summary.total}'
        lines = [f'{style.label("Running", "green")} [ {clock}] {bar}: {style.counts(summary)}']
        for id_, seconds in list(running.items())[:_MOST_RUNNING]:
            lines.append(f'{"":12} [{seconds:8.1f}s] {style.case_id(id_)}')
        if len(running) > _MOST_RUNNING:
            lines.append(f'{"":12} and {len(running) - _MOST_RUNNING} more')
        return lines


def _started_live(stream: TextIO) -> 'Live':
    from rich.console import Console
    from rich.live import Live

    live = Live(
        console=Console(file=stream, no_color=False, highlight=False),
        auto_refresh=False,
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
    )
    live.start()
    return live
