"""Records a process's output, and which case printed each part of it."""

import time
from collections.abc import Callable, Sequence
from functools import partial
from itertools import repeat

from gtest_explorer.events import CaseEnded, CaseStarted, Event, Output, events_of_passes
from gtest_explorer.ids import case_id
from gtest_explorer.jobs import Job
from gtest_explorer.plain_data import dataclass
from gtest_explorer.results import BAD_STATUSES, Failure, Status
from gtest_explorer.text import BoundedText

# Of each case's output, this many characters of the head and of the tail are kept.
OUTPUT_LIMIT = 256 * 1024
# Past this much in one process, output is not kept once it has been streamed.
_PASSED_OUTPUT_BUDGET = 16 * 1024 * 1024
_ALL_OUTPUT_BUDGET = 64 * 1024 * 1024
_LIMIT_PAST_BUDGET = 1024
_TRANSCRIPT_LIMIT = 8 * 1024 * 1024


@dataclass(slots=True)
class TracedCase:
    """A case that the process has said it started."""

    name: str
    # Empty for a case that the job did not ask for.
    id: str
    started: float
    ended: float = 0.0
    # What the process printed at its end; None if it printed no end.
    status: Status | None = None
    output: str = ''


class Trace:
    """As it is, no output belongs to a case. A framework overrides `_take` to find its cases."""

    def __init__(self, job: Job) -> None:
        self._target_id = job.target.id
        self.expect(job)
        self._events: list[Event] = []
        self._case_text: BoundedText | None = None
        self._kept = 0
        self._is_frozen = False
        # The time of the latest text, of the start, and of the last start or end of a case.
        self.now = self.started = self.last_boundary = time.monotonic()
        self.cases: dict[str, TracedCase] = {}
        self.current: TracedCase | None = None
        # What was printed outside any case.
        self.outside = BoundedText(OUTPUT_LIMIT)
        # All that was printed, if a CTest rule will search it.
        rules = job.target.rules
        is_searched = rules.pass_expressions or rules.fail_expressions or rules.skip_expressions
        self.transcript = BoundedText(_TRANSCRIPT_LIMIT) if is_searched else None

    def expect(self, job: Job) -> None:
        """Note the id of each case that the job asks for, by its full name."""
        self.ids = {case.full_name: case.id for case in job.cases}
        self._id_of: Callable[[str], str | None] = (
            self.ids.get if job.target.binary.is_listed else partial(case_id, self._target_id)
        )

    def feed(self, text: str) -> list[Event]:
        """Take the next text of the process, and return the events that it causes."""
        self.now = time.monotonic()
        if self.transcript:
            self.transcript.add(text)
        self._take(text)
        events, self._events = self._events, []
        return events

    def freeze(self) -> None:
        """Believe no more starts or ends: after SIGTERM, a case may give up and seem to pass."""
        self._is_frozen = True

    def close(self) -> list[Event]:
        """Return the last events, once the process has ended."""
        self.now = time.monotonic()
        if self.current:
            self._end_case(self.current, None)
        if ending := self.outside.ending:
            self._events.append(Output(self._target_id, '', ending))
        return self._events

    def _take(self, text: str) -> None:
        self._add_text(text)

    def _add_text(self, text: str) -> None:
        if self.current:
            limit = _LIMIT_PAST_BUDGET if self._kept > _ALL_OUTPUT_BUDGET else OUTPUT_LIMIT
            self._case_text = self._case_text or BoundedText(limit)
            id_, live = self.current.id, self._case_text.add(text)
        else:
            id_, live = '', self.outside.add(text)
        if live:
            self._events.append(Output(self._target_id, id_, live))

    def _start_case(self, name: str) -> None:
        earlier = self.cases.get(name)
        self.current = TracedCase(name, self._id_of(name) or '', self.now)
        # A program may repeat a case, and its failure must stand.
        if not (earlier and earlier.status is Status.FAILED):
            self.cases[name] = self.current
        self.last_boundary = self.now
        if self.current.id:
            self._events.append(CaseStarted(self.current.id))

    def _pass_new_cases(self, names: Sequence[str]) -> bool:
        """Start and end cases that printed nothing, if all are asked for and have not run yet."""
        ids = list(filter(None, map(self._id_of, names)))
        if len(set(ids)) != len(names) or not self.cases.keys().isdisjoint(names):
            return False
        self.last_boundary = self.now
        times, passed = repeat(self.now), repeat(Status.PASSED)
        self.cases.update(
            zip(names, map(TracedCase, names, ids, times, times, passed), strict=True)
        )
        self._events += events_of_passes(ids)
        return True

    def _end_case(self, case: TracedCase, status: Status | None) -> None:
        case.status, case.ended, self.last_boundary = status, self.now, self.now
        if text := self._case_text:
            self._case_text = None
            if ending := text.ending:
                self._events.append(Output(self._target_id, case.id, ending))
            if status is not Status.PASSED or self._kept < _PASSED_OUTPUT_BUDGET:
                case.output = text.text
                self._kept += len(case.output)
        if case.id and status in BAD_STATUSES:
            details = self._failures_of(case), case.output
            self._events.append(CaseEnded(case.id, status, case.ended - case.started, *details))
        elif case.id:
            self._events.append(CaseEnded(case.id, status, case.ended - case.started))

    def _failures_of(self, case: TracedCase) -> tuple[Failure, ...]:
        return ()
