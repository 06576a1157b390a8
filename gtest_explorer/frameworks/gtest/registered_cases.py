"""Picks the listed cases that a target's registrations run, and says which one runs each."""

from collections.abc import Callable, Iterator, Mapping
from functools import cache
from typing import Any

from gtest_explorer.frameworks.gtest.filters import lookalikes, matcher
from gtest_explorer.frameworks.gtest.flags import ALSO_RUN_DISABLED, SHARD_VARIABLES, is_disabled
from gtest_explorer.frameworks.gtest.registrations import registered_variables
from gtest_explorer.frameworks.whole import with_placeholders
from gtest_explorer.ids import case_id
from gtest_explorer.model import Case, Registration, Target
from gtest_explorer.plain_data import replace
from gtest_explorer.system.sources import locate


def with_cases(target: Target, content: Any) -> Target:
    if content['cases'] is None:
        return with_placeholders(target, content['why_whole'])
    variables = registered_variables(target.conditions.environment.changes)
    runs_disabled = (
        ALSO_RUN_DISABLED in target.command.args
        or variables.get('GTEST_ALSO_RUN_DISABLED_TESTS', '0') != '0'
    )
    where: Callable[[str], str] = cache(lambda file: locate(file, target.sources))
    owner_of = _owner_finder(target.registrations)
    # A program with a filter of its own runs all these cases in every process.
    fallback = 0 if content['why_whole'] else None
    places = {f'{each[0]}.{each[1]}': each for each in content['cases']}
    may_be_disabled = not runs_disabled and 'DISABLED_' in '\n'.join(places)
    reasons = ['disabled in CTest' * each.disabled for each in target.registrations]
    cases: dict[str, Case] = {}
    target_id, prefix = target.id, case_id(target.id, '')
    for full_name, (suite, name, file, line) in places.items():
        if (owner := owner_of(full_name)) is None and (owner := fallback) is None:
            continue
        disabled, file = may_be_disabled and is_disabled(suite, name), where(file)
        line, reason = line if file else 0, '' if disabled else reasons[owner]
        cases[full_name] = Case(
            prefix + full_name, target_id, suite, name, file, line, disabled, reason, '', owner
        )
    kept = (
        {case.full_name: case for case in _in_shard(cases, variables)}
        if SHARD_VARIABLES[0] in variables
        else cases
    )
    binary = replace(
        target.binary,
        unregistered=() if len(kept) == len(places) else tuple(n for n in places if n not in kept),
        lookalikes=lookalikes(places),
        why_whole=content['why_whole'],
        is_listed=True,
    )
    return replace(target, cases=tuple(kept.values()), binary=binary)


def _owner_finder(registrations: tuple[Registration, ...]) -> Callable[[str], int | None]:
    """Return the function from a case's name to the index of the registration that answers for it.

    That is the one which names it alone, else the first that selects it. Enabled ones come first.
    """
    if len(registrations) == 1 and registrations[0].filter is None:
        return lambda name: 0
    ordered = sorted(enumerate(registrations), key=lambda pair: pair[1].disabled)
    by_name = {each.filter: index for index, each in reversed(ordered) if each.is_one_case}
    others = [
        (index, None if each.filter is None else matcher(each.filter))
        for index, each in ordered
        if not each.is_one_case or '-' in (each.filter or '')
    ]

    def owner_of(name: str) -> int | None:
        named = by_name.get(name)
        if named is None or registrations[named].disabled:
            for index, selects in others:
                if (not selects or selects(name)) and (
                    named is None or not registrations[index].disabled
                ):
                    return index
        return named

    return owner_of


def _in_shard(cases: Mapping[str, Case], variables: Mapping[str, str]) -> Iterator[Case]:
    """Yield the cases of the registered shard. The enabled ones are dealt in turn."""
    total, index = (variables.get(name, '') for name in SHARD_VARIABLES)
    is_valid = total.isdecimal() and index.isdecimal() and int(index) < int(total)
    dealt = 0
    for case in cases.values():
        if not is_valid or dealt % int(total) == int(index):
            yield case
        dealt += not case.disabled
