"""Follows Google Test's markers, to know which case or suite is running."""

from itertools import compress, count

from gtest_explorer.events import Event
from gtest_explorer.frameworks.gtest import markers
from gtest_explorer.frameworks.gtest.markers import Marker, MarkerParser
from gtest_explorer.frameworks.trace import OUTPUT_LIMIT, Trace, TracedCase
from gtest_explorer.jobs import Job
from gtest_explorer.plain_data import dataclass
from gtest_explorer.results import Failure, Status
from gtest_explorer.text import BoundedText

_END_STATUS = {
    markers.OK: Status.PASSED,
    markers.FAILED: Status.FAILED,
    markers.SKIPPED: Status.SKIPPED,
}


@dataclass(frozen=True)
class HookFailure:
    """Failures in a hook: the set-up or tear-down of a suite, or of a global environment."""

    # Empty for a global environment.
    suite: str
    is_set_up: bool
    failures: tuple[Failure, ...]


class MarkerTrace(Trace):
    def __init__(self, job: Job) -> None:
        super().__init__(job)
        self._parser = MarkerParser(takes_plain=job.is_exact)
        # The text outside any case since the last marker.
        self._between: BoundedText | None = None
        self._suite_has_begun = False
        self.has_markers = False
        # Whether it has printed that all its cases have run.
        self.has_closing_marker = False
        # Whether Google Test has called anything failed, whatever the exit code says later.
        self.has_failure_marker = False
        # The case whose end is the last marker so far. The process may not have got past it.
        self.just_ended: TracedCase | None = None
        self.suite = ''
        self.hook_failures: list[HookFailure] = []

    def close(self) -> list[Event]:
        self._take_pieces(self._parser.close())
        self._look_for_hook_failures()
        return super().close()

    def _take(self, text: str) -> None:
        """Take each stretch of quiet passes in one step, as a large binary prints little else."""
        parts = markers.QUIET_PASS.split(text)
        # The text before each pass, and after the last. Between two of them there is mostly none.
        others, lines, names = parts[::3], parts[1::3], parts[2::3]
        done = 0
        for index in compress(count(), others):
            self._take_passes(names[done:index], lines[done:index])
            self._take_pieces(self._parser.feed(others[index]))
            done = index
        self._take_passes(names[done:], lines[done:])

    def _take_passes(self, names: list[str], lines: list[str]) -> None:
        if not names:
            return
        is_busy = self.current or self._between or self._parser.holds_text or self._is_frozen
        if self.has_markers and not is_busy and self._pass_new_cases(names):
            self.just_ended, self._suite_has_begun = self.cases[names[-1]], True
        else:
            self._take_pieces(self._parser.feed(''.join(lines)))

    def _take_pieces(self, pieces: list[str | Marker]) -> None:
        for piece in pieces:
            if isinstance(piece, str):
                self._take_text(piece)
            elif not self._is_frozen and not self._take_marker(piece) and self.current:
                self._add_text(f'{piece.tag} {piece.text}\n')

    def _take_text(self, text: str) -> None:
        if not self.current:
            if not (self._between or text.strip()):
                return  # The empty line after each suite.
            self._between = self._between or BoundedText(OUTPUT_LIMIT)
            self._between.add(text)
        self._add_text(text)

    def _take_marker(self, marker: Marker) -> bool:
        """Follow a marker. Return False if a test must have printed it itself."""
        tag, text = marker
        if not self.has_markers:
            self.has_markers = tag == markers.BANNER and text.startswith('Running ')
            self._look_for_hook_failures()
            return self.has_markers
        if tag == markers.RUN:
            return self._take_start(text)
        if tag in _END_STATUS:
            return self._take_end(_END_STATUS[tag], text)
        if self.current or tag not in (markers.SECTION, markers.BANNER):
            return False
        self._look_for_hook_failures()
        self.suite = markers.suite_started(text) if tag == markers.SECTION else ''
        self.has_closing_marker = tag == markers.BANNER and ' ran.' in text
        self._suite_has_begun = False
        self.just_ended = None
        self.last_boundary = self.now
        return True

    def _take_start(self, name: str) -> bool:
        if self.current:
            # Another thread can garble an end marker, but a nested runner prints its own.
            if name not in self.ids or name in self.cases:
                return False
            self._end_case(self.current, None)
        if self._between:
            self._look_for_hook_failures()
        self._start_case(name)
        self.just_ended = None
        self._suite_has_begun = True
        return True

    def _take_end(self, status: Status, text: str) -> bool:
        if self.current:
            if not markers.ends_case(text, self.current.name):
                return False
            self._end_case(self.current, status)
            self.just_ended, self.current = self.current, None
        elif self.just_ended and markers.ends_case(text, self.just_ended.name):
            if self.just_ended.status is not Status.FAILED:
                self.just_ended.status = status
        elif status is Status.FAILED:
            self.has_failure_marker = True
            # A forked child has run ahead and printed an end of its own for this case.
            name = text.partition(', where ')[0].rpartition(' (')[0]
            if name in self.cases:
                self.cases[name].status = status
        return True

    def _look_for_hook_failures(self) -> None:
        between, self._between = self._between, None
        if between and (failures := markers.printed_results(between.text, 'Failure')):
            is_set_up = not (self._suite_has_begun if self.suite else self.cases)
            self.hook_failures.append(HookFailure(self.suite, is_set_up, tuple(failures)))

    def _failures_of(self, case: TracedCase) -> tuple[Failure, ...]:
        return markers.printed_failures(case.output)
