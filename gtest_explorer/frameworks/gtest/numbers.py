"""Reads the numbers that Google Test writes, which follow the program's C++ locale."""

import re
from contextlib import suppress

# Such as 1234, 1,234, 1.234 or 1'234. A separator that is not UTF-8 reaches us as U+FFFD.
WHOLE_NUMBER = "\\d{1,9}(?:[,.'\u2019 \u00a0\u202f\ufffd]\\d{2,3}){0,3}"


def whole_number(text: str | None) -> int:
    return int(re.sub(r'\D', '', text or '') or 0)


def seconds(text: str) -> float:
    """Return a duration. Its last point or comma is taken for the decimal one."""
    with suppress(ValueError):
        return float(text)
    whole, *fraction = re.split(r'[.,](?=\d*$)', text)
    return float(f'{whole_number(whole)}.{"".join(fraction)}')
