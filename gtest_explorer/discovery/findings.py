"""Collects what a discovery has to say besides its targets."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from gtest_explorer.model import Note, Problem, Severity
from gtest_explorer.system.files import stamp
from gtest_explorer.text import shorten

_MAX_PROBLEM_OUTPUT = 16 * 1024


@dataclass
class Findings:
    problems: list[Problem] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)
    inputs: dict[str, str] = field(default_factory=dict)

    def note(self, subject: str, text: str) -> None:
        self.notes.append(Note(subject, text))

    def warn(
        self,
        subject: str,
        message: str,
        output: str = '',
        *,
        unbuilt: bool = False,
        fails_strict: bool = False,
    ) -> None:
        output = shorten(output, _MAX_PROBLEM_OUTPUT)
        self.problems.append(
            Problem(Severity.WARNING, subject, message, output, unbuilt, fails_strict)
        )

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

    def extend(self, other: 'Findings') -> None:
        self.problems += other.problems
        self.notes += other.notes
        for path, value in other.inputs.items():
            self.inputs.setdefault(path, value)
