"""Collects what a discovery has to say besides its targets."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from itertools import starmap
from typing import TypeVar

from gtest_explorer.inputs.memo import Answer, Key, Memo
from gtest_explorer.model import Note, Problem, Severity
from gtest_explorer.plain_data import dataclass, field
from gtest_explorer.system.accesses import Access, encoded, look_at
from gtest_explorer.system.observer import why_unobservable
from gtest_explorer.text import shorten

_Value = TypeVar('_Value')
_MAX_PROBLEM_OUTPUT = 16 * 1024


@dataclass
class Findings:
    problems: list[Problem] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)
    # All that was read, in parts. None stands for a part that is unknown.
    inputs: set[bytes | None] = field(default_factory=set)

    # False once something was found that may differ next time, with the same inputs.
    is_lasting: bool = True

    def note(self, subject: str, text: str) -> None:
        self.notes.append(Note(subject, text))

    def warn(self, subject: str, message: str, output: str = '') -> None:
        """Report something that cannot change a verdict."""
        output = shorten(output, _MAX_PROBLEM_OUTPUT)
        self.problems.append(Problem(Severity.WARNING, subject, message, output))

    def unbuilt(self, subject: str, message: str) -> None:
        self.problems.append(Problem(Severity.ERROR, subject, message, unbuilt=True))

    def error(self, subject: str, message: str, output: str = '') -> None:
        output = shorten(output, _MAX_PROBLEM_OUTPUT)
        self.problems.append(Problem(Severity.ERROR, subject, message, output))

    @contextmanager
    def looking_at(self, subject: str) -> Iterator[None]:
        """Report a file that the block cannot read as a problem: it may hold or hide tests."""
        try:
            yield
        except OSError as error:
            what = f'read {error.filename}' if error.filename else 'look for tests'
            self.error(subject, f'cannot {what}: {error.strerror or error}')

    def depend_on(self, *paths: str) -> None:
        """Call this before reading outside `recall`, so that a later change is noticed."""
        accesses = ((p, Access.LIST if os.path.isdir(p) else Access.READ) for p in paths)
        self.inputs.add(None if why_unobservable() else encoded(starmap(look_at, accesses)))

    def recall(
        self,
        memo: Memo,
        key: Key,
        work: 'Callable[[Findings], _Value]',
        env: Mapping[str, str] | None = None,
        *,
        walks_workspace: bool = False,
    ) -> tuple[_Value, bool]:
        """Return the result of `work` and whether it was remembered, and add what it found."""

        def answer() -> Answer:
            value = work(own := Findings())
            return Answer(
                (value, own), own.is_lasting and not any(p.is_error for p in own.problems)
            )

        entry = memo.recall(key, answer, env, walks_workspace=walks_workspace)
        (value, found), inputs, was_remembered = entry
        self.extend(found)
        self.inputs.add(inputs)
        return value, was_remembered

    def extend(self, other: 'Findings') -> None:
        self.problems += other.problems
        self.notes += other.notes
        self.inputs |= other.inputs
