"""Reads the stacks that gdb and the sanitizers print, to find the user's own line in them."""

import itertools
import os
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from gtest_explorer.expressions import expression
from gtest_explorer.results import Failure

# The function, and the file and line if they are known. gdb writes ` at ` before those.
_FRAME = expression(
    r' *#\d+ +(?:0x[0-9a-f]+ +)?(?:in )?(.*?)(?: (?:at )?(/.*?|\S+?):(\d+)(?::\d+)?)?'
    r'(?: \(.+?\+0x\w+\)| \(BuildId: \w+\))*'
)
_SANITIZER = expression(
    r'(?:ERROR|WARNING): (\w+Sanitizer: .*?)(?: on (?:unknown )?address .*| \(pid=\d+\))?$',
    re.MULTILINE,
)
# UndefinedBehaviorSanitizer and assert() name the place themselves.
_PLACED = expression(
    r'^(?:[^:\n]+: )?([^:\n]+?):(\d+)(?::\d+)?: '
    r'(?:(runtime error: .*)|.*: (Assertion .* failed)\.$)',
    re.MULTILINE,
)
SYSTEM_CODE = r'^/usr/|^/opt/ros/|/(googletest|googlemock|gtest_vendor|gmock_vendor)/'
_LONGEST_FRAME = 2000


class Stacks(NamedTuple):
    # Finds the names of the framework's functions.
    own_functions: str
    # Turns a path that the compiler saw into one on this machine.
    locate: Callable[[str], str]

    def users_place(self, text: str) -> tuple[str, int] | None:
        """Return the file and line of the first frame in the user's code."""
        for line in text.splitlines():
            if (frame := _frame(line)) and frame[2] and not self._is_frameworks(line):
                file = self.locate(frame[2])
                if os.path.isfile(file) and not re.search(SYSTEM_CODE, file):
                    return file, int(frame[3])
        return None

    def folded(self, text: str) -> str:
        """Return the text with one line for each run of the framework's frames."""
        return '\n'.join(self._folded(text.split('\n')))

    def reported_failure(self, output: str) -> Failure | None:
        """Return what a sanitizer or a failed assert() has said, at its place."""
        if report := _SANITIZER.search(output):
            file, line = self.users_place(output[report.end() :]) or ('', 0)
            return Failure(file, line, report[1])
        if said := _PLACED.search(output):
            return Failure(self.locate(said[1]), int(said[2]), said[3] or said[4])
        return None

    def _folded(self, lines: list[str]) -> Iterator[str]:
        for is_frameworks, group in itertools.groupby(lines, self._is_frameworks):
            run = list(group)
            if is_frameworks and len(run) > 1:
                indent = run[0].partition('#')[0]
                yield f'{indent}... {len(run)} frames of the test framework'
            else:
                yield from run

    def _is_frameworks(self, line: str) -> bool:
        frame = self.own_functions and _frame(line)
        return bool(frame and re.search(self.own_functions, frame[1]))


def _frame(line: str) -> re.Match[str] | None:
    return _FRAME.fullmatch(line) if len(line) < _LONGEST_FRAME else None
