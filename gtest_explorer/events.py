"""The ordered stream that a run emits, and that every front end reads."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, repeat
from typing import NamedTuple, Protocol

from gtest_explorer.model import Listing, Problem
from gtest_explorer.plain_data import replace
from gtest_explorer.results import (
    CaseResult,
    Failure,
    JobRecord,
    Part,
    RunState,
    Shortcut,
    Status,
    Summary,
)

MAX_UNREAD_OUTPUT = 32 * 1024 * 1024
_MAX_GATHER_SECONDS = 0.05
DROPPED_OUTPUT = '\n[... output dropped: the reader is too slow ...]\n'


class RunStarted(NamedTuple):
    summary: Summary
    # False if some targets name their cases only as they run.
    is_total_known: bool = True


class CaseStarted(NamedTuple):
    id: str


class CaseEnded(NamedTuple):
    """Provisional: what the case's process has printed, before its report and exit code."""

    id: str
    status: Status | None
    duration: float = 0.0
    # Only for a bad status.
    failures: tuple[Failure, ...] = ()
    output: str = ''


class Output(NamedTuple):
    target_id: str
    # Empty for text printed outside any case.
    id: str
    text: str


class CaseFinished(NamedTuple):
    result: CaseResult


class CaseRetrying(NamedTuple):
    """Provisional: a case went wrong after a shortcut of ours, and will run again without it."""

    result: CaseResult
    # How it ran, as in "beside arm/test_io".
    circumstances: str


class ShortcutsRuledOut(NamedTuple):
    """A target or a case has passed only without these shortcuts, so later runs avoid them."""

    id: str
    shortcuts: frozenset[Shortcut]


class TargetObserved(NamedTuple):
    """Every process of a target has been observed. See `Outcome.shares`."""

    target_id: str
    shares: str
    # See `Outcome.inputs`.
    inputs: bytes | None = None


class FilesWritten(NamedTuple):
    """A process whose inputs are recorded has written these."""

    paths: tuple[str, ...]


class JobReplayed(NamedTuple):
    """An earlier pass has stood for a process."""

    saved_seconds: float


class ProblemFound(NamedTuple):
    problem: Problem


class JobFinished(NamedTuple):
    job: JobRecord


class TotalChanged(NamedTuple):
    total: int


class RunCancelling(NamedTuple):
    reason: str


class RunFinished(NamedTuple):
    summary: Summary


Event = (
    RunStarted
    | CaseStarted
    | CaseEnded
    | Output
    | CaseFinished
    | CaseRetrying
    | ShortcutsRuledOut
    | TargetObserved
    | FilesWritten
    | ProblemFound
    | JobFinished
    | JobReplayed
    | TotalChanged
    | RunCancelling
    | RunFinished
)


def events_of_passes(ids: Sequence[str]) -> Iterator[Event]:
    """Yield the start and the provisional pass of each case, without a step in Python for each."""
    _, *rest = CaseEnded('', Status.PASSED)
    starts = map(tuple.__new__, repeat(CaseStarted), zip(ids))
    ends = map(tuple.__new__, repeat(CaseEnded), zip(ids, *map(repeat, rest), strict=False))
    return chain.from_iterable(zip(starts, ends, strict=True))


def events_of_results(results: Iterable[CaseResult]) -> list[Event]:
    return list(map(tuple.__new__, repeat(CaseFinished), zip(results)))


class RunHandle(Protocol):
    """A started run, local or on a server."""

    @property
    def events(self) -> Callable[[], Iterator[list[Event]]]:
        """Yields batches up to RunFinished; an empty one about ten times a second when idle."""

    @property
    def cancel(self) -> Callable[[], None]:
        """Asks the run to stop. Safe from any thread, and from a signal handler."""


class EventStream:
    """Hands events to one reader. Writers never wait: past a backlog, only output is dropped."""

    def __init__(self, *, gathers: bool = False) -> None:
        """With `gathers`, a longer run waits a little longer to make each batch."""
        self._most_gathering = _MAX_GATHER_SECONDS if gathers else 0
        self._arrived = threading.Condition()
        self._events: list[Event] = []
        self._unread_output = 0
        self._ended = threading.Event()

    @property
    def unread(self) -> int:
        return len(self._events)

    def put(self, events: Sequence[Event]) -> None:
        with self._arrived:
            if events and not self._ended.is_set():
                has_output = Output in map(type, events)
                self._events += self._within_backlog(events) if has_output else events
                if type(events[-1]) is RunFinished:
                    self._ended.set()
                self._arrived.notify()

    def _within_backlog(self, events: Sequence[Event]) -> Iterator[Event]:
        for event in events:
            if type(event) is Output:
                if self._unread_output > MAX_UNREAD_OUTPUT:
                    continue
                self._unread_output += len(event.text)
                if self._unread_output > MAX_UNREAD_OUTPUT:
                    event = event._replace(text=DROPPED_OUTPUT)
            yield event

    def batches(self) -> Iterator[list[Event]]:
        began = time.monotonic()
        while True:
            # Each batch costs a commit and a redraw, so a longer run gathers more into one.
            self._ended.wait(min(self._most_gathering, (time.monotonic() - began) / 10))
            with self._arrived:
                if not self._events:
                    self._arrived.wait(0.1)
                batch, self._events, self._unread_output = self._events, [], 0
            yield batch
            if batch and type(batch[-1]) is RunFinished:
                return


class Tally:
    """Folds a run's events into its summary so far."""

    def __init__(self, start: Summary) -> None:
        self._base = start
        self._clock = time.monotonic()
        self._counts: Counter[Status] = Counter()
        self._flaky = self._leaked = self._cached = self._errors = self._warnings = 0
        self._quarantined = 0
        self._saved_seconds = 0.0

    def add(self, events: Iterable[Event]) -> None:
        for event in events:
            if type(event) is CaseFinished:
                self._counts[(result := event.result).status] += 1
                if result.attempts > 1 or result.leaked or result.cached_from or result.quarantine:
                    self._flaky += result.flaky
                    self._leaked += result.leaked
                    self._cached += result.cached
                    self._quarantined += result.quarantined and result.is_bad
            elif type(event) is JobReplayed:
                self._saved_seconds += event.saved_seconds
            elif type(event) is ProblemFound:
                self._errors += event.problem.is_error
                self._warnings += not event.problem.is_error
            elif type(event) is TotalChanged:
                self._base = replace(self._base, total=event.total)
            elif type(event) is RunCancelling:
                self._base = replace(self._base, notes=(*self._base.notes, event.reason))

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._clock

    @property
    def summary(self) -> Summary:
        return replace(
            self._base,
            duration=self.elapsed,
            counts=dict(self._counts),
            flaky=self._flaky,
            leaked=self._leaked,
            cached=self._cached,
            quarantined=self._quarantined,
            saved_seconds=self._saved_seconds,
            errors=self._errors,
            warnings=self._warnings,
        )


def events_of_nothing(listing: Listing, *, allow_empty: bool) -> list[Event]:
    """Return the whole stream of a run that has no case."""
    nothing = Summary('', RunState.FINISHED, time.time(), 0, 0, 0, notes=(listing.advice,))
    part, left_out = Part(*listing.part), listing.left_out
    tally = Tally(replace(nothing, left_out=left_out, allow_empty=allow_empty, part=part))
    events: list[Event] = [RunStarted(tally.summary), *map(ProblemFound, listing.problems)]
    tally.add(events)
    return [*events, RunFinished(tally.summary)]


class Progress(Protocol):
    """Hears how work that is no run gets on: a build, or a diagnosis."""

    def announce(self, word: str, text: str) -> None:
        """Say what happens now, as in "Building" and "arm: src/arm.cpp changed"."""

    def show(self, line: str) -> None:
        """Show a line that the build has printed."""
