"""Collects what a discovery has to say besides its targets."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TypeVar, cast

from gtest_explorer.inputs.memo import Answer, Memo
from gtest_explorer.model import Note, Problem, Severity
from gtest_explorer.system.files import stamp
from gtest_explorer.system.observer import records_in
from gtest_explorer.text import shorten

_Value = TypeVar('_Value')
_MAX_PROBLEM_OUTPUT = 16 * 1024


@dataclass
class Findings:
    problems: list[Problem] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)
    inputs: dict[str, str] = field(default_factory=dict)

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
        """Call this before reading, so that a change in between is noticed later."""
        for path in paths:
            if path not in self.inputs:
                self.inputs[path] = stamp(path)

    def recall(
        self,
        memo: Memo,
        key: tuple[object, ...],
        work: 'Callable[[Findings], _Value]',
        env: Mapping[str, str] | None = None,
    ) -> _Value:
        """Return the result of `work`, or the remembered one, and add what it found."""

        def answer() -> Answer:
            value = work(own := Findings())
            return Answer((value, own), not any(each.is_error for each in own.problems))

        (value, found), inputs, _ = memo.recall(key, answer, env)
        self.extend(found)
        self.depend_on(*(each.path for each in records_in(inputs or b'') if each.size))
        return cast(_Value, value)

    def extend(self, other: 'Findings') -> None:
        self.problems += other.problems
        self.notes += other.notes
        for path, value in other.inputs.items():
            self.inputs.setdefault(path, value)
