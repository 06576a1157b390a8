"""Reads what a registration says to Google Test."""

from collections.abc import Collection, Iterable, Sequence

from gtest_explorer.conditions import Change
from gtest_explorer.frameworks.gtest.filters import is_single_name
from gtest_explorer.frameworks.gtest.flags import ALSO_RUN_DISABLED, OUTPUT_SETTINGS, setting_of
from gtest_explorer.frameworks.protocol import Registered
from gtest_explorer.inputs.environments import apply_changes
from gtest_explorer.plain_data import replace

# gtest_discover_tests adds this. Google Test's own verdict is exact; this could hide a failure.
_SKIP_EXPRESSION = r'\[  SKIPPED \]'
# Registrations that differ only in these are of one target.
_PER_PROCESS = ('filter', 'output', *OUTPUT_SETTINGS)


def is_declared(labels: Collection[str], arguments: Sequence[str], result: str) -> bool:
    has_label = 'gtest' in labels or 'gmock' in labels
    return has_label or any(map(setting_of, arguments)) or result.endswith('.gtest.xml')


def without_report(arguments: Sequence[str]) -> tuple[str, ...]:
    return tuple(each for each in arguments if setting_of(each) != 'output')


def read_registration(given: Registered) -> Registered:
    filters = [each.partition('=')[2] for each in given.arguments if setting_of(each) == 'filter']
    variables = registered_variables(given.changes)
    filter_ = (
        filters[-1]
        if filters
        else variables.get('GTEST_FILTER', variables.get('TESTBRIDGE_TEST_ONLY'))
    )
    shared = tuple(each for each in given.arguments if setting_of(each) not in _PER_PROCESS)
    skips = given.rules.skip_expressions
    if given.registration.disabled or _SKIP_EXPRESSION in skips:
        # CMake's Google Test module adds this flag by itself, and disables through CTest.
        shared = tuple(each for each in shared if each != ALSO_RUN_DISABLED)
    registration = replace(
        given.registration,
        filter=filter_ and _with_accents_restored(filter_),
        is_one_case=is_single_name(filter_ or ''),
        arguments=given.arguments,
    )
    rules = replace(given.rules, skip_expressions=tuple(e for e in skips if e != _SKIP_EXPRESSION))
    return Registered(registration, shared, given.changes, rules)


def registered_variables(changes: Iterable[Change]) -> dict[str, str]:
    """Return what a registration sets. Google Test's variables are never inherited."""
    return apply_changes({}, changes)


def _with_accents_restored(filter_: str) -> str:
    """Undo CMake 4's reading of Google Test's JSON, which spells each byte as a character."""
    try:
        return filter_.encode('latin-1').decode()
    except UnicodeError:
        return filter_
