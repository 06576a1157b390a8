"""Sorts what a build prints into progress and diagnostics."""

from collections.abc import Iterator

from gtest_explorer.expressions import expression
from gtest_explorer.text import BoundedText, without_colours

_KEPT = 64 * 1024
_LONGEST_LINE = 64 * 1024
_PROGRESS = expression(r'\[[ \d%/]+\] (Building|Linking|Generating) |(Starting|Finished) [<>]{3}')
_CHATTER = expression(
    r'\[[ \d%/]+\] |-- |g?make(\[\d+\])?: |ninja: (no work|Entering|build stopped)'
)
_ERROR = expression(
    r'.+?:\d+(:\d+)?: (fatal )?error: |CMake Error at |.*: undefined reference to '
)
_WARNING = expression(r'.+?:\d+(:\d+)?: warning: ')


class BuildOutput:
    def __init__(self) -> None:
        self._rest = ''
        # All but progress and chatter.
        self.diagnostics = BoundedText(_KEPT)
        # The first line that names a file, a line and an error.
        self.first_error = ''

    def feed(self, text: str) -> Iterator[str]:
        """Take more text, and yield the lines that are worth showing at once."""
        *lines, self._rest = (self._rest + text).split('\n')
        self._rest = self._rest[:_LONGEST_LINE]
        for line in map(without_colours, lines):
            if _PROGRESS.match(line) or _WARNING.match(line):
                yield line
            if not (_PROGRESS.match(line) or _CHATTER.match(line)):
                self.diagnostics.add(f'{line}\n')
                self.first_error = self.first_error or (line if _ERROR.match(line) else '')
