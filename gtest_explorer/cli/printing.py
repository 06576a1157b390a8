"""Prints lines to stdout, and problems to stderr."""

import sys
from collections.abc import Iterable

from gtest_explorer.model import Problem, Severity
from gtest_explorer.reporting.console import problem_lines
from gtest_explorer.reporting.style import Style


def print_lines(lines: Iterable[str]) -> None:
    sys.stdout.writelines(f'{line}\n' for line in lines)
    sys.stdout.flush()


def print_problems(problems: Iterable[Problem]) -> None:
    style = Style.of(sys.stderr)
    sys.stderr.writelines(f'{line}\n' for each in problems for line in problem_lines(each, style))


def print_warnings(messages: Iterable[str]) -> None:
    print_problems(Problem(Severity.WARNING, '', message) for message in messages if message)
