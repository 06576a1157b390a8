"""Tells Google Test's progress lines from the text that tests print.

Runs ask for coloured output, and only coloured markers count: a test that prints a plain
`[       OK ]` is then just printing text. Where we may not ask, plain markers count too.
"""

import re
from typing import NamedTuple

from gtest_explorer.expressions import expression
from gtest_explorer.frameworks.gtest.numbers import WHOLE_NUMBER, whole_number
from gtest_explorer.results import MAX_FAILURES, Failure

RUN = '[ RUN      ]'
OK = '[       OK ]'
FAILED = '[  FAILED  ]'
SKIPPED = '[  SKIPPED ]'
SECTION = '[----------]'
BANNER = '[==========]'

# The longest marker line; the echo of a filter can be megabytes.
_MAX_LINE = 16 * 1024 * 1024
_KEPT_OF_LONG_LINE = 64 * 1024
_NOTES = "Google Test filter = |This is test shard |Randomizing tests' orders "
_MARKER = expression(
    rf'(?:\x1b\[m)?\x1b\[0;3[1-3]m(?:(\[.{{10}}\]) \x1b\[m(.*)|Note: (?:{_NOTES}).*)\n'
)
_ANY_MARKER = expression(
    r'(?:\x1b\[m)?(?:\x1b\[0;3[1-3]m)?'
    rf'(?:(\[(?:={{10}}|-{{10}}|[ A-Z]{{10}})\]) (?:\x1b\[m)?(.*)|Note: (?:{_NOTES}).*)\n'
)
# All that is printed for a case that passes in silence. The groups are that, and its name.
QUIET_PASS = expression(
    r'(\x1b\[0;32m\[ RUN      \] \x1b\[m(.+)\n\x1b\[0;32m\[       OK \] \x1b\[m\2 \(\d+ ms\)\n)'
)
_SUITE_START = expression(
    rf'{WHOLE_NUMBER} tests? from (.*?)(?:, where TypeParam = .*)?(?<! ms total\))'
)
_RESULT_HEADING = expression(
    rf'^(?:unknown file|(.+?)(?::({WHOLE_NUMBER}))?): (Failure|Skipped)\n', re.MULTILINE
)


class Marker(NamedTuple):
    tag: str
    text: str


class MarkerParser:
    """Splits a stream into text and markers, in the same way wherever the reads fall."""

    def __init__(self, *, takes_plain: bool = False) -> None:
        self._marker = _ANY_MARKER if takes_plain else _MARKER
        self._marker_start = re.compile(r'[\x1b[]' if takes_plain else r'\x1b')
        self._held: list[str] = []
        self._held_size = 0

    def feed(self, text: str) -> list[str | Marker]:
        if self._held and '\n' not in text and self._held_size < _MAX_LINE:
            self._held.append(text)
            self._held_size += len(text)
            return []
        text = ''.join(self._held) + text
        lines_end = text.rfind('\n') + 1
        # The unfinished line may hold the start of a marker.
        too_long = len(text) - lines_end >= _MAX_LINE
        start = self._marker_start.search(
            text, len(text) - _KEPT_OF_LONG_LINE if too_long else lines_end
        )
        hold = start.start() if start else len(text)
        self._held = [text[hold:]] if hold < len(text) else []
        self._held_size = len(text) - hold

        pieces: list[str | Marker] = []
        position = 0
        for match in self._marker.finditer(text, 0, lines_end):
            if match.start() > position:
                pieces.append(text[position : match.start()])
            if match[1]:
                pieces.append(Marker(match[1], match[2]))
            position = match.end()
        if hold > position:
            pieces.append(text[position:hold])
        return pieces

    @property
    def holds_text(self) -> bool:
        return bool(self._held)

    def close(self) -> list[str | Marker]:
        rest, self._held, self._held_size = ''.join(self._held), [], 0
        return [rest] if rest else []


def ends_case(marker_text: str, name: str) -> bool:
    return marker_text == name or marker_text.startswith((f'{name} (', f'{name}, where '))


def suite_started(marker_text: str) -> str:
    """Return the suite that a section marker opens; empty for any other section."""
    match = _SUITE_START.fullmatch(marker_text)
    return match[1] if match else ''


def printed_results(output: str, kind: str) -> list[Failure]:
    """Read the `Failure` or `Skipped` blocks that Google Test printed."""
    if f': {kind}\n' not in output:
        return []
    headings = list(_RESULT_HEADING.finditer(output))
    ends = [heading.start() for heading in headings[1:]] + [len(output)]
    return [
        Failure(heading[1] or '', whole_number(heading[2]), output[heading.end() : end].strip())
        for heading, end in zip(headings, ends, strict=False)
        if heading[3] == kind
    ]


def printed_failures(output: str) -> tuple[Failure, ...]:
    return tuple(printed_results(output, 'Failure')[:MAX_FAILURES])
