"""Gives a test with RESOURCE_GROUPS its resources, and the variables that CTest would set.

Such a test locks each type of resource that it uses, so it can always have the first that fit.
"""

import json
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from gtest_explorer.conditions import Change
from gtest_explorer.discovery.ctest import CTestEntry


def locks(entry: CTestEntry) -> set[str]:
    return {f'resource {each[".type"]}' for group in _groups(entry) for each in group}


def variables(entry: CTestEntry) -> list[Change]:
    """Raise ValueError if the resources cannot be had. Without a file of them, CTest sets none."""
    if 'GENERATED_RESOURCE_SPEC_FILE' in entry.properties:
        raise ValueError('a GENERATED_RESOURCE_SPEC_FILE is not supported; run this with ctest')
    if not ((groups := _groups(entry)) and (file := entry.options.resource_file)):
        return []
    values = dict(_allocated(groups, _slots_in(file)), COUNT=str(len(groups)))
    return [Change('set', f'CTEST_RESOURCE_GROUP_{name}', text) for name, text in values.items()]


def _groups(entry: CTestEntry) -> list[Any]:
    return [each['requirements'] for each in entry.properties.get('RESOURCE_GROUPS', ())]


def _slots_in(file: str) -> Counter[tuple[str, str]]:
    """Return the slots of each resource, by its type and id."""
    try:
        types = json.loads(Path(file).read_bytes())['local'][0]
        return Counter(
            {(t, r['id']): int(r.get('slots', 1)) for t, each in types.items() for r in each}
        )
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise ValueError(f'{file} is no resource specification: {error!r}') from None


def _allocated(groups: list[Any], free: Counter[tuple[str, str]]) -> Iterator[tuple[str, str]]:
    """Yield the ends of the variables' names, with their values."""
    needs = [(each['slots'], n, each['.type']) for n, group in enumerate(groups) for each in group]
    given: dict[tuple[int, str], list[str]] = {}
    for slots, number, type_ in sorted(needs, key=lambda need: -need[0]):
        fitting = (key for key, left in free.most_common() if key[0] == type_ and left >= slots)
        if not (resource := next(fitting, None)):
            raise ValueError(f'there are not enough slots of {type_}')
        free[resource] -= slots
        given.setdefault((number, type_), []).append(f'id:{resource[1]},slots:{slots}')
    for number in range(len(groups)):
        types = sorted(type_ for n, type_ in given if n == number)
        yield str(number), ','.join(types)
        yield from ((f'{number}_{t.upper()}', ';'.join(given[number, t])) for t in types)
