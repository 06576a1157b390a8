"""Cuts names as the setting `split_by` says, within limits on a regular expression's cost."""

import math
import re
import time
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from gtest_explorer.errors import UsageError

_MAX_EXPRESSION = 1000
# Compiling an expression takes time and memory in proportion to its counts, multiplied.
_MAX_REPEATS = 100_000
# A target's names may take this long to split, and a little more for each name.
_SPLIT_SECONDS, _SECONDS_PER_NAME = 1.0, 0.0005


def cutter(separator: str, is_regex: bool) -> Callable[[str], list[str]]:
    """Return the function that cuts one target's names. A bad expression is a UsageError."""
    if not is_regex:
        return lambda name: name.split(separator)
    expression, seconds_left = _compile(separator), _SPLIT_SECONDS

    def cut(name: str) -> list[str]:
        nonlocal seconds_left
        began = time.thread_time()
        try:
            parts: list[str] = expression.split(name, timeout=max(seconds_left, _SECONDS_PER_NAME))
        except TimeoutError:
            raise UsageError(f'split_by {separator!r} takes too long; simplify it') from None
        seconds_left += _SECONDS_PER_NAME - (time.thread_time() - began)
        # Captured groups are separators, not levels.
        return parts[:: expression.groups + 1]

    return cut


@lru_cache(maxsize=32)
def _compile(expression: str) -> Any:
    import regex  # Slow to import, and rarely needed.

    if len(expression) > _MAX_EXPRESSION:
        raise UsageError(f'it is longer than the limit of {_MAX_EXPRESSION:,} characters')
    counts = re.findall(r'\{\s*(\d+)', expression)
    if math.prod(max(1, int(count)) for count in counts) > _MAX_REPEATS:
        raise UsageError(f'its counts multiply to more than the limit of {_MAX_REPEATS:,} repeats')
    try:
        return regex.compile(expression)
    except (regex.error, RecursionError) as error:
        raise UsageError(f'{expression!r} is not a regular expression: {error}') from None
