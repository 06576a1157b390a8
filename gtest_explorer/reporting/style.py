"""Colours, and the words and columns that all console output shares."""

import os
from typing import TextIO

from gtest_explorer.ids import Id, case_id
from gtest_explorer.model import Problem
from gtest_explorer.results import BAD_STATUSES, CaseResult, Status, Summary
from gtest_explorer.text import KEPT_OUTPUT, plural, printable, shorten, without_colours

_CODES = {
    'bold': '1',
    'dim': '2',
    'red': '1;31',
    'green': '1;32',
    'yellow': '1;33',
    'blue': '1;34',
    'magenta': '35',
    'cyan': '36',
}
LABELS = {
    Status.PASSED: ('PASS', 'green'),
    Status.FAILED: ('FAIL', 'red'),
    Status.SKIPPED: ('SKIP', 'yellow'),
    Status.CRASHED: ('CRASH', 'red'),
    Status.TIMED_OUT: ('TIMEOUT', 'red'),
    Status.ERRORED: ('ERROR', 'red'),
    Status.CANCELLED: ('CANCEL', 'yellow'),
}


def is_terminal(stream: TextIO) -> bool:
    return stream.isatty() and os.environ.get('TERM') != 'dumb'


def one_line(text: str) -> str:
    return printable(text).replace('\n', '\\n')


class Style:
    """Every method makes its text printable, so no test's text reaches the terminal raw."""

    def __init__(self, coloured: bool) -> None:
        self._coloured = coloured

    @classmethod
    def of(cls, stream: TextIO) -> 'Style':
        return cls(is_terminal(stream) and not os.environ.get('NO_COLOR'))

    def paint(self, text: str, colour: str) -> str:
        text = one_line(text)
        return f'\x1b[{_CODES[colour]}m{text}\x1b[0m' if self._coloured and text else text

    def label(self, word: str, colour: str) -> str:
        return self.paint(f'{word:>12}', colour)

    def case_id(self, id_: str) -> str:
        parsed = Id.parse(id_)
        _, name = parsed.suite_and_case
        painted = self.paint(parsed.name.removesuffix(name), 'cyan') + self.paint(name, 'blue')
        return case_id(self.paint(parsed.target_id, 'magenta'), painted)

    def result(self, result: CaseResult) -> str:
        word, colour = LABELS[result.status]
        if result.is_bad and result.quarantined:
            word, colour = 'QUARANTINED', 'yellow'
        elif result.flaky:
            word, colour = 'FLAKY', 'yellow'
        elif result.leaked and result.status is Status.PASSED:
            word, colour = 'LEAK', 'yellow'
        replayed = f' (replayed from run {one_line(result.cached_from)})' if result.cached else ''
        round_ = f' (round {result.round})' if result.round > 1 else ''
        tries = f' ({result.attempts} tries)' if result.attempts > 1 else ''
        host = f' on {one_line(result.host)}' if result.host else ''
        label = self.label(word, colour)
        remarks = round_ + tries + host + replayed
        if result.quarantined:
            remarks += f' ({result.status.words}; quarantine: {one_line(result.quarantine)})'
        return f'{label} [{result.duration:8.3f}s] {self.case_id(result.id)}{remarks}'

    def problem(self, problem: Problem) -> str:
        word, colour = ('PROBLEM', 'red') if problem.is_error else ('WARNING', 'yellow')
        subject = f'{self.paint(problem.subject, "magenta")}: ' if problem.subject else ''
        return f'{self.label(word, colour)} {subject}{one_line(problem.message)}'

    def block(self, text: str, heading: str = '') -> list[str]:
        """Indent text under a status line."""
        text = printable(without_colours(shorten(text, KEPT_OUTPUT))).strip('\n')
        lines = [f'    {line}'.rstrip() for line in text.split('\n')] if text.strip() else []
        return [self.paint(f'  {heading}', 'dim'), *lines] if lines and heading else lines

    def counts(self, summary: Summary, *, worst_first: bool = False) -> str:
        parts = []
        for status, (_, colour) in LABELS.items():
            count = summary.counts.get(status, 0)
            if count or status is Status.PASSED:
                parts.append((status, self.paint(f'{count} {status.words}', colour)))
        remarks = {'flaky': summary.flaky, 'leaky': summary.leaked}
        if said := ', '.join(f'{n} {word}' for word, n in remarks.items() if n):
            parts[0] = Status.PASSED, f'{parts[0][1]} ({said})'
        if summary.errors:
            parts.append((Status.ERRORED, self.paint(plural(summary.errors, 'problem'), 'red')))
        if worst_first and summary.exit_code:
            parts.sort(
                key=lambda each: (each[0] not in BAD_STATUSES, each[0] is not Status.CANCELLED)
            )
        text = ', '.join(each for _, each in parts)
        if summary.quarantined:
            excused = f'{plural(summary.quarantined, "failure")} in quarantine'
            text += f'; {self.paint(excused, "yellow")}'
        if summary.cached:
            saving = f', which saved {summary.saved_seconds:.1f} s' * bool(summary.saved_seconds)
            return f'{text}; {summary.cached} replayed{saving}'
        return text


PLAIN = Style(coloured=False)
