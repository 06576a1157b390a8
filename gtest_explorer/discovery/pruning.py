"""Decides which folders discovery stays out of."""

import os
import re
from collections.abc import Iterable
from pathlib import PurePath

from gtest_explorer.system.files import is_within

IGNORE_MARKERS = ('COLCON_IGNORE', 'AMENT_IGNORE', 'CATKIN_IGNORE')
_WILDCARDS = {'**/': '(?:.*/)?', '**': '.*', '*': '[^/]*', '?': '[^/]'}


class Pruner:
    def __init__(self, root: str, globs: Iterable[str]) -> None:
        self._root = root
        self._globs = {glob: _compile(glob) for glob in globs}
        # The folders found to be pruned so far, with the reason.
        self.pruned: dict[str, str] = {}

    def prune(self, folder: str, names: Iterable[str]) -> str:
        """Return why a source folder that holds `names` is left out, or nothing."""
        marker = next((name for name in IGNORE_MARKERS if name in names), None)
        reason = f'{self.shown(folder)} holds {marker}' if marker else self.excluded(folder)
        if reason:
            self.pruned[os.path.realpath(folder)] = reason
        return reason

    def excluded(self, path: str) -> str:
        relative = PurePath(os.path.relpath(path, self._root))
        for glob, expression in self._globs.items():
            if any(expression.fullmatch(str(each)) for each in (relative, *relative.parents[:-1])):
                return f'it matches the exclude glob {glob}'
        return ''

    def why_left_out(self, path: str) -> str:
        real = os.path.realpath(path)
        reasons = (reason for folder, reason in self.pruned.items() if is_within(real, folder))
        return self.excluded(path) or next(reasons, '')

    def shown(self, path: str) -> str:
        return os.path.relpath(path, self._root) if is_within(path, self._root) else path


def _compile(glob: str) -> re.Pattern[str]:
    def translate(token: re.Match[str]) -> str:
        text = token[0]
        if len(text) > 2 and text[0] == '[':
            negated = text[1] == '!'
            members = re.escape(text[1 + negated : -1]).replace('\\-', '-')
            return f'[{"^" * negated}{members}]'
        if len(text) > 1 and text[0] == '{':
            return f'(?:{"|".join(_compile(each).pattern for each in text[1:-1].split(","))})'
        return _WILDCARDS.get(text) or re.escape(text)

    tokens = r'(?:\*\*/)+|\*\*+|\[!?\w[\w-]*\]|\{[^{}]*\}|.'
    glob = re.sub(r'(\*\*/)+', '**/', re.sub(r'\*\*+', '**', glob)).removesuffix('/**')
    try:
        return re.compile(re.sub(tokens, translate, glob))
    except re.error:  # A backward range, such as [z-a], is a plain name.
        return re.compile(re.escape(glob))
