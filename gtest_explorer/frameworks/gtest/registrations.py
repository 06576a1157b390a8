"""Reads what a registration says to Google Test."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from gtest_explorer.frameworks.gtest.filters import is_single_name
from gtest_explorer.frameworks.gtest.flags import ALSO_RUN_DISABLED, split_arguments
from gtest_explorer.frameworks.protocol import Registered

# gtest_discover_tests adds this. Google Test's own verdict is exact; this could hide a failure.
_SKIP_EXPRESSION = r'\[  SKIPPED \]'


def is_declared(labels: Collection[str], arguments: Sequence[str], result: str) -> bool:
    has_flag = any(argument.startswith('--gtest_') for argument in arguments)
    return has_flag or 'gtest' in labels or 'gmock' in labels or result.endswith('.gtest.xml')


def without_report(arguments: Sequence[str]) -> tuple[str, ...]:
    return tuple(each for each in arguments if not each.startswith('--gtest_output'))


def read_registration(given: Registered) -> Registered:
    arguments, filter_ = split_arguments(given.arguments)
    # The last change counts, and a flag wins over it.
    variables = {each.name: each for each in given.changes}
    if (
        filter_ is None
        and (change := variables.get('GTEST_FILTER'))
        and change.operation in ('base', 'set')
    ):
        filter_ = change.value
    skips = given.rules.skip_expressions
    if given.registration.disabled or _SKIP_EXPRESSION in skips:
        # CMake's Google Test module adds this flag by itself, and disables through CTest.
        arguments = tuple(each for each in arguments if each != ALSO_RUN_DISABLED)
    registration = replace(
        given.registration,
        filter=filter_ and _with_accents_restored(filter_),
        is_one_case=is_single_name(filter_ or ''),
    )
    rules = replace(given.rules, skip_expressions=tuple(e for e in skips if e != _SKIP_EXPRESSION))
    return Registered(registration, arguments, given.changes, rules)


def _with_accents_restored(filter_: str) -> str:
    """Undo CMake 4's reading of Google Test's JSON, which spells each byte as a character."""
    try:
        return filter_.encode('latin-1').decode()
    except UnicodeError:
        return filter_
