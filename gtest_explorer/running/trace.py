"""Follows one process's output: which case is running, and whose text is whose."""

import time
from dataclasses import dataclass

from gtest_explorer.events import CaseEnded, CaseStarted, Event, Output
from gtest_explorer.gtest import markers
from gtest_explorer.gtest.markers import Marker, MarkerParser
from gtest_explorer.results import Failure, Status
from gtest_explorer.running.job import Job
from gtest_explorer.text import BoundedText

# Of each case's output, this many characters of the head and of the tail are kept.
OUTPUT_LIMIT = 256 * 1024
# Past this much in one process, output is not kept once it has been streamed.
_PASSED_OUTPUT_BUDGET = 16 * 1024 * 1024
_ALL_OUTPUT_BUDGET = 64 * 1024 * 1024
_SPENT_LIMIT = 1024
_TRANSCRIPT_LIMIT = 8 * 1024 * 1024
_END_STATUS = {
    markers.OK: Status.PASSED,
    markers.FAILED: Status.FAILED,
    markers.SKIPPED: Status.SKIPPED,
}


@dataclass(slots=True)
class Sighting:
    """What the markers say about one case."""

    name: str
    # Empty for a case that the job did not ask for.
    id: str
    started: float
    ended: float = 0.0
    status: Status | None = None
    output: str = ''


@dataclass(frozen=True)
class FixtureFailure:
    """Failures printed outside any case."""

    # Empty for a global environment.
    suite: str
    is_set_up: bool
    failures: tuple[Failure, ...]


class Trace:
    def __init__(self, job: Job) -> None:
        self._target_id = job.target.id
        self._ids = {case.full_name: case.id for case in job.cases}
        self._parser = MarkerParser()
        self._events: list[Event] = []
        self._case_text: BoundedText | None = None
        self._stretch: BoundedText | None = None
        self._kept = 0
        self._suite_has_begun = False
        self._frozen = False
        self.now = self.started = self.last_boundary = time.monotonic()
        self.has_markers = False
        # Whether Google Test has called anything failed, whatever the exit code says later.
        self.has_failure_marker = False
        self.sightings: dict[str, Sighting] = {}
        self.current: Sighting | None = None
        # Its end marker is the last marker so far, so the process may not have got past it.
        self.just_ended: Sighting | None = None
        self.suite = ''
        self.outside = BoundedText(OUTPUT_LIMIT)
        self.fixture_failures: list[FixtureFailure] = []
        rules = job.target.rules
        matched = rules.pass_expressions or rules.fail_expressions or rules.skip_expressions
        self.transcript = BoundedText(_TRANSCRIPT_LIMIT) if matched else None

    def feed(self, text: str) -> list[Event]:
        self.now = time.monotonic()
        if self.transcript:
            self.transcript.add(text)
        self._take(self._parser.feed(text))
        events, self._events = self._events, []
        return events

    def freeze(self) -> None:
        """Believe no more markers: after SIGTERM, a case may give up and seem to pass."""
        self._frozen = True

    def close(self) -> list[Event]:
        self.now = time.monotonic()
        self._take(self._parser.close())
        if self.current:
            self._end_case(self.current, None)
        self._end_stretch()
        if ending := self.outside.ending:
            self._events.append(Output(self._target_id, '', ending))
        return self._events

    def _take(self, pieces: list[str | Marker]) -> None:
        for piece in pieces:
            if isinstance(piece, str):
                self._text(piece)
            elif self._frozen:
                continue
            elif not self._marker(piece) and self.current:
                self._text(f'{piece.tag} {piece.text}\n')

    def _text(self, text: str) -> None:
        if self.current:
            spent = self._kept > _ALL_OUTPUT_BUDGET
            self._case_text = self._case_text or BoundedText(
                _SPENT_LIMIT if spent else OUTPUT_LIMIT
            )
            id_, live = self.current.id, self._case_text.add(text)
        elif self._stretch or text.strip():
            self._stretch = self._stretch or BoundedText(OUTPUT_LIMIT)
            self._stretch.add(text)
            id_, live = '', self.outside.add(text)
        else:
            return
        if live:
            self._events.append(Output(self._target_id, id_, live))

    def _marker(self, marker: Marker) -> bool:
        """Return False for a marker that cannot be this process's own."""
        tag, text = marker
        if not self.has_markers:
            self.has_markers = tag == markers.BANNER and text.startswith('Running ')
            self._end_stretch()
            return self.has_markers
        if tag == markers.RUN:
            return self._begin_case(text)
        if tag in _END_STATUS:
            return self._end_marker(_END_STATUS[tag], text)
        if self.current or tag not in (markers.SECTION, markers.BANNER):
            return False
        self._end_stretch()
        self.suite = markers.suite_started(text) if tag == markers.SECTION else ''
        self._suite_has_begun = False
        self.just_ended = None
        self.last_boundary = self.now
        return True

    def _begin_case(self, name: str) -> bool:
        if self.current:
            # Another thread can garble an end marker, but a nested runner prints its own.
            if name not in self._ids or name in self.sightings:
                return False
            self._end_case(self.current, None)
        if self._stretch:
            self._end_stretch()
        earlier = self.sightings.get(name)
        self.current = Sighting(name, self._ids.get(name, ''), self.now)
        # A name comes again under --gtest_repeat, and its failure must stand.
        if not (earlier and earlier.status is Status.FAILED):
            self.sightings[name] = self.current
        self.just_ended = None
        self._suite_has_begun = True
        self.last_boundary = self.now
        if self.current.id:
            self._events.append(CaseStarted(self.current.id))
        return True

    def _end_marker(self, status: Status, text: str) -> bool:
        if self.current:
            if not markers.ends_case(text, self.current.name):
                return False
            self._end_case(self.current, status)
            self.just_ended, self.current = self.current, None
            self.last_boundary = self.now
        elif self.just_ended and markers.ends_case(text, self.just_ended.name):
            if self.just_ended.status is not Status.FAILED:
                self.just_ended.status = status
        elif status is Status.FAILED:
            self.has_failure_marker = True
            # A forked child has run ahead and printed an end of its own for this case.
            name = text.partition(', where ')[0].rpartition(' (')[0]
            if name in self.sightings:
                self.sightings[name].status = status
        return True

    def _end_case(self, sighting: Sighting, status: Status | None) -> None:
        sighting.status, sighting.ended = status, self.now
        if text := self._case_text:
            self._case_text = None
            if ending := text.ending:
                self._events.append(Output(self._target_id, sighting.id, ending))
            if status is not Status.PASSED or self._kept < _PASSED_OUTPUT_BUDGET:
                sighting.output = text.text
                self._kept += len(sighting.output)
        if sighting.id:
            self._events.append(CaseEnded(sighting.id, status))

    def _end_stretch(self) -> None:
        """Look through the text since the last marker, which belongs to no case."""
        stretch, self._stretch = self._stretch, None
        if stretch and (failures := markers.printed_results(stretch.text, 'Failure')):
            is_set_up = not (self._suite_has_begun if self.suite else self.sightings)
            self.fixture_failures.append(FixtureFailure(self.suite, is_set_up, tuple(failures)))
