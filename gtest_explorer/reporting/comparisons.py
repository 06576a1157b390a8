"""Finds the expected and the actual value in a failure's message."""

import re
from typing import NamedTuple

from gtest_explorer.expressions import expression

_MOST_SEARCHED = 8 * 1024
_OPERAND = r'  (.*)\n(?:    Which is: (.*)\n)?'
_EQUALITY = expression(f'^Expected equality of these values:\n{_OPERAND}{_OPERAND}', re.MULTILINE)
_NAMED = (
    r'^ *Actual: (?P<actual>.*)\nExpected: (?P<expected>.*)',  # EXPECT_TRUE
    r'^Expected: is equal to (?P<expected>.*)\n *Actual: (?P<actual>.*?)(?: \(of type .*\))?$',
    r'^E +(?:AssertionError: )?assert (?P<actual>.*) == (?P<expected>.*)',  # pytest
    r'^(?:E +)?AssertionError: (?:\w+ differ: )?(?P<actual>.*) != (?P<expected>.*)',  # unittest
    r'^with expansion:\s+(?P<actual>.*) == (?P<expected>.*)',  # Catch2
    r'values: \w+\( (?P<actual>.*) == (?P<expected>.*) \)$',  # doctest
)


class Comparison(NamedTuple):
    expected: str
    actual: str


def comparison_in(message: str) -> Comparison | None:
    """Where the assertion does not say which is which, a literal or the second is expected."""
    text = message[:_MOST_SEARCHED] + '\n'
    if found := _EQUALITY.search(text):
        left, left_value, right, right_value = found.groups()
        values = left_value or left, right_value or right
        return Comparison(*(values if right_value and not left_value else values[::-1]))
    for found in filter(None, (re.search(each, text, re.MULTILINE) for each in _NAMED)):
        return Comparison(found['expected'], found['actual'])
    return None
