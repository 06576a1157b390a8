"""Makes the cases of a framework that knows each by one name, and has no suites in its ids."""

from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, NamedTuple

from gtest_explorer.frameworks.whole import with_placeholders
from gtest_explorer.ids import case_id
from gtest_explorer.jobs import Job
from gtest_explorer.model import Case, Target
from gtest_explorer.plain_data import replace
from gtest_explorer.system.sources import locate


class ListedCase(NamedTuple):
    name: str
    file: str
    line: int
    disabled: bool = False
    # Whether it runs only if a registration names it.
    is_hidden: bool = False
    # See `Case`.
    kind: str = ''
    variant: str = ''
    together: str = ''


def with_named_cases(target: Target, content: Any) -> Target:
    """Return the target with the cases in `content`, or with placeholders if it says why."""
    if why_whole := content.get('why_whole'):
        return with_placeholders(target, why_whole)
    names = {listed[0] for listed in content['cases']}
    if unknown := [each for each in target.filters if each not in names]:
        return with_placeholders(target, f'its argument {unknown[0]!r} is the name of no case')
    where: Callable[[str], str] = cache(lambda file: locate(file, target.sources))
    # Of several registrations that could answer for a case, the first enabled one does.
    ordered = sorted(enumerate(target.registrations), key=lambda pair: pair[1].disabled)
    owners = {each.filter: index for index, each in reversed(ordered)}
    cases: dict[str, Case] = {}
    unregistered = []
    for name, listed in _uniquely_named([*map(ListedCase._make, content['cases'])]):
        owner = owners.get(listed.name, None if listed.is_hidden else owners.get(None))
        if owner is None:
            unregistered += [] if listed.disabled or listed.is_hidden else [listed.name]
        elif name not in cases:
            file = where(listed.file)
            cases[name] = Case(
                case_id(target.id, name),
                target.id,
                '',
                name,
                file,
                listed.line if file else 0,
                listed.disabled,
                'disabled in CTest' if target.registrations[owner].disabled else '',
                registration=owner,
                kind=listed.kind,
                variant=listed.variant,
                together=listed.together,
            )
    binary = replace(target.binary, unregistered=tuple(unregistered), why_whole='', is_listed=True)
    return replace(target, cases=tuple(cases.values()), binary=binary)


def _uniquely_named(cases: list[ListedCase]) -> Iterator[tuple[str, ListedCase]]:
    """Yield each case with its name in ids, which is `NAME #2` for the second of one name."""
    places: dict[str, list[tuple[str, int]]] = {}
    for name, file, line in dict.fromkeys((each.name, each.file, each.line) for each in cases):
        places.setdefault(name, []).append((file, line))
    for each in cases:
        if len(shared := places[each.name]) == 1:
            yield each.name, each
        else:
            number = shared.index((each.file, each.line)) + 1
            suffix = f' #{number}' if number > 1 else ''
            yield each.name + suffix, each._replace(variant=f'{number}/{len(shared)}')


def own_name(case: Case) -> str:
    """Return the name by which its framework knows a case."""
    return (
        case.name.removesuffix(f' #{case.variant.partition("/")[0]}')
        if case.variant
        else case.name
    )


def chosen_names(job: Job) -> list[str] | None:
    """Return the names that the process must be told; None if it runs all that it has."""
    if job.registration and job.registration.filter is None:
        return None
    return list(dict.fromkeys(map(own_name, job.cases)))
