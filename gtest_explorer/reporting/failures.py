"""The lines that say why a case went wrong, and which failures are the same."""

import os
from collections.abc import Callable, Hashable
from contextlib import suppress

from gtest_explorer.expressions import expression
from gtest_explorer.plain_data import dataclass, field
from gtest_explorer.reporting.excerpts import Excerpts
from gtest_explorer.reporting.reruns import Reruns
from gtest_explorer.reporting.style import Style, one_line
from gtest_explorer.results import CaseResult, Failure, Status
from gtest_explorer.text import plural, printable, some

_NUMBER = expression(r'0x[0-9a-f]+|\d+')


@dataclass
class Group:
    """Results that went wrong in the same way."""

    first: CaseResult
    # How often each case did.
    times: dict[str, int] = field(default_factory=dict)

    def remark(self) -> str:
        times, others = self.times.get(self.first.id, 0), len(self.times) - 1
        parts = [f' ({times} times)'] if times > 1 else []
        parts += [f' and {plural(others, "more case")} with the same failure'] if others else []
        return ''.join(parts)


class Groups:
    def __init__(self) -> None:
        self._by_key: dict[Hashable, Group] = {}

    def group_of(self, result: CaseResult) -> Group:
        """Return the group that the result belongs to, or else a new one."""
        verdict = result.status, result.flaky, result.quarantine
        what = verdict, result.message, *map(_told, result.failures)
        # One race gives other numbers each time. Between cases, only the same text counts.
        keys: list[Hashable] = [
            (result.id, *(f.location for f in result.failures), _NUMBER.sub('', repr(what)))
        ]
        # Two crashes without a place need not have the same cause.
        keys += [what] if result.failures or result.status is Status.ERRORED else []
        group = next(filter(None, map(self._by_key.get, keys)), None) or Group(result)
        self._by_key.update(dict.fromkeys(keys, group))
        return group


def _told(failure: Failure) -> str:
    return f'{failure.location} {failure.message}'


@dataclass
class Details:
    style: Style
    # Takes a case's id, and returns where it is defined.
    locate: Callable[[str], str]
    reruns: Reruns
    with_output: bool = True
    excerpts: Excerpts = field(default_factory=Excerpts)

    def lines(self, result: CaseResult) -> list[str]:
        style = self.style
        own = printable(result.message).split('\n') if result.has_own_message else []
        lines = [f'  {line}' for line in own if line]
        for failure in result.failures:
            lines.append(
                f'  {style.paint(shown_path(failure.location) or "unknown file", "bold")}'
            )
            for number, text in self.excerpts.around(failure.file, failure.line, 0):
                lines.append(f'    {style.paint(f"{number} | {text.strip()}", "dim")}')
            lines += style.block(failure.message)
        lines += style.block(result.other_output, 'output:') if self.with_output else []
        if result.is_bad:
            lines += self._pointers(result)
        return [*lines, '']

    def additions(self, shown: CaseResult, result: CaseResult) -> list[str]:
        """Return what has been learnt since a case was shown, now that its process has ended."""
        own = printable(result.message).split('\n') if result.has_own_message else []
        lines = [f'  {line}' for line in own if result.message != shown.message]
        if self.with_output and result.output.startswith(shown.output):
            lines += self.style.block(result.output[len(shown.output) :], 'output:')
        if kept := _kept(result):
            lines.append(f'  {self.style.paint("kept:", "dim")} {one_line(kept)}')
        heading = f'{self.style.label("More on", "red")} {self.style.case_id(result.id)}'
        return [heading, *lines, ''] if lines else []

    def _pointers(self, result: CaseResult) -> list[str]:
        pointers = {}
        if not any(each.file for each in result.failures):
            place = f'{result.file}:{result.line}' if result.file else self.locate(result.id)
            if result.status is Status.CRASHED:
                pointers['defined at:'] = shown_path(place)
                pointers['stack:'] = _stack_advice(result)
            else:
                pointers['at:'] = shown_path(place)
        pointers['kept:'] = _kept(result)
        pointers['rerun:'] = self.reruns.command(result)
        paint = self.style.paint
        return [
            f'  {paint(word, "dim")} {one_line(text)}' for word, text in pointers.items() if text
        ]


def shown_path(path: str) -> str:
    """Return a path from the current folder, if it lies within that."""
    with suppress(OSError):
        return path.removeprefix(f'{os.getcwd().rstrip("/")}/')
    return path


def _kept(result: CaseResult) -> str:
    if len(result.artifacts) < 2:
        return ''.join(path for _, path in result.artifacts)
    name, path = result.artifacts[0]
    return f'{path.removesuffix(name)} has {some([name for name, _ in result.artifacts])}'


def _stack_advice(result: CaseResult) -> str:
    if '\n#' in result.message:
        return 'build with -g to see its files and lines'
    return '' if '\n' in result.message else 'add --backtrace to see where it crashed'
