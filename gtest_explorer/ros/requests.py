"""Selections and run options, to and from ROS requests."""

from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

import gtest_explorer.msg as msg
from gtest_explorer.errors import UsageError
from gtest_explorer.invocations import ID_SETS, from_pairs, pairs_of
from gtest_explorer.model import Mode
from gtest_explorer.options import RunOptions, Selection, declared_in
from gtest_explorer.plain_data import replace
from gtest_explorer.ros.to_messages import wire

MAX_PATTERNS = 1000
# Modes count from 1. The last has no constant in Run.srv, as a released type must not change.
_MODES = dict(enumerate(Mode, 1))


class Request(NamedTuple):
    selection: Selection
    options: RunOptions
    # The options that only its service has.
    others: dict[str, str]


def named(*declared: Any, **others: object) -> list[Any]:
    """Return the named options: each that is set in the objects, or true in `others`."""
    pairs = [
        (name, '' if value is True else str(value)) for name, value in others.items() if value
    ]
    pairs += (each for values in declared for each in pairs_of(values))
    return [msg.Option(name=name, value=wire(value)) for name, value in pairs]


def read(request: Any, others: Collection[str] = ()) -> Request:
    """Read a request of any service. `others` are the names that it may have besides."""
    if hasattr(request, 'options'):
        pairs = [(each.name, each.value) for each in request.options]
    else:
        pairs = list(_pairs_in_fields(request, others))
    patterns, ids = (tuple(getattr(request, name, ())) for name in ('patterns', 'ids'))
    if len(patterns) + sum(name not in ID_SETS for name, _ in pairs) > MAX_PATTERNS:
        raise UsageError(f'a request takes at most {MAX_PATTERNS} patterns; use ids for more')
    selection, options = from_pairs(each for each in pairs if each[0] not in others)
    own = {name: value for name, value in pairs if name in others}
    return Request(replace(selection, patterns=patterns, ids=ids), options, own)


def _pairs_in_fields(request: Any, others: Collection[str]) -> Iterator[tuple[str, str]]:
    """Read Discover or Run, which have a field for each option. A real 0 is in `no_NAME`."""
    yield from ((name, '') for name in others if getattr(request, name))
    if any(partition := (request.filter.partition_index, request.filter.partition_count)):
        yield 'partition', '/'.join(map(str, partition))
    for kind, message in ((Selection, request.filter), (RunOptions, request)):
        for field, option in declared_in(kind):
            value, is_zero = (getattr(message, n, 0) for n in (field.name, f'no_{field.name}'))
            if value and is_zero:
                raise UsageError(f'{field.name} excludes no_{field.name}')
            if value and field.name == 'mode':
                if value not in _MODES:
                    raise UsageError(f'{value} is not one of the MODE constants')
                value = _MODES[value].value
            given = value if isinstance(value, list) else [value] * bool(value or is_zero)
            yield from ((option.flag.removeprefix('--'), str(each)) for each in given)
