"""Reads and writes Google Test's filters, which have wildcards but no way to escape them."""

import fnmatch
import re
from collections.abc import Callable, Collection, Iterable

from gtest_explorer.expressions import expression
from gtest_explorer.plain_data import dataclass

# U+FFFD stands for a byte that was not UTF-8.
_SPECIAL_CHARACTERS = '-:*?\n\r\ufffd'
_SPECIAL_IN_POSITIVE = expression(f'[{_SPECIAL_CHARACTERS}]')
_SPECIAL_IN_NEGATIVE = expression('[:*?\n\r\ufffd]')


@dataclass(frozen=True)
class Filter:
    text: str
    # Unwanted names that no filter can tell from the wanted ones.
    extras: frozenset[str] = frozenset()


def build_filter(wanted: Collection[str], others: Iterable[str]) -> Filter:
    """Return the filter that selects `wanted`, and as few of the `others` as it can."""
    positive = ':'.join(_SPECIAL_IN_POSITIVE.sub('?', name) for name in wanted)
    if '?' not in positive:
        return Filter(positive)
    selects = _any_pattern(positive)
    wanted = set(wanted)
    negatives, extras = [], set()
    for name in others:
        if name not in wanted and selects(name):
            negative = _SPECIAL_IN_NEGATIVE.sub('?', name)
            if '?' in negative and any(map(_any_pattern(negative), wanted)):
                extras.add(name)
            else:
                negatives.append(negative)
    text = f'{positive}-{":".join(negatives)}' if negatives else positive
    return Filter(text, frozenset(extras))


def prefix_filter(prefixes: Collection[tuple[str, bool]]) -> str:
    """Return the filter for `Job.prefixes`, or nothing if one of them cannot be written."""
    if any(_SPECIAL_IN_POSITIVE.search(text) for text, _ in prefixes):
        return ''
    return ':'.join(text if is_whole else f'{text}*' for text, is_whole in prefixes)


def lookalikes(names: Collection[str]) -> tuple[str, ...]:
    """Return the names that a filter for some other name may select too. Mostly there are none."""
    if not any(map(''.join(names).__contains__, _SPECIAL_CHARACTERS)):
        return ()
    patterns = [_SPECIAL_IN_POSITIVE.sub('?', n) for n in names if _SPECIAL_IN_POSITIVE.search(n)]
    return tuple(filter(_any_pattern(':'.join(patterns)), names))


def matcher(filter_: str) -> Callable[[str], bool]:
    positive, dash, negative = filter_.partition('-')
    selects = _any_pattern(positive or ('*' if dash else ''))
    rejects = _any_pattern(negative)
    return lambda name: selects(name) and not rejects(name)


def is_single_name(filter_: str) -> bool:
    return '.' in filter_ and not filter_.startswith('-') and not set('*?:') & set(filter_)


def _any_pattern(patterns: str) -> Callable[[str], bool]:
    names = set(patterns.split(':'))
    globs = [pattern for pattern in names if '*' in pattern or '?' in pattern]
    if not globs:
        return names.__contains__
    expression = re.compile(
        '|'.join(fnmatch.translate(_as_bytes(glob).replace('[', '[[]')) for glob in globs)
    )
    return lambda name: name in names or bool(expression.match(_as_bytes(name)))


def _as_bytes(text: str) -> str:
    """One character for each byte, because that is what `?` matches."""
    return text.replace('\ufffd', '\x7f').encode(errors='replace').decode('latin-1')
