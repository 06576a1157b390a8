"""Recognises Google Test in a binary, and reads its cases' C++ namespaces from its symbols."""

import re
from collections.abc import Iterable

from gtest_explorer.expressions import expression
from gtest_explorer.model import GLOBAL_NAMESPACE, Case, Command
from gtest_explorer.system.elf import contains_any, linked_libraries

# A message of the library itself, and the two functions that a program calls it through.
LIBRARY_SIGNATURES = (b'Could not write to the test shard status file',)
PROGRAM_SIGNATURES = (
    *LIBRARY_SIGNATURES,
    b'_ZN7testing8internal23MakeAndRegisterTestInfo',
    b'_ZN7testing14InitGoogleTest',
)

_TEST_BODY = expression(r'^[0-9a-f]+ \w (.*)::TestBody\(\)$', re.MULTILINE)
_TYPED_SUITE_NAMESPACE = expression(r'gtest_(?:suite|case)_(.*)_')

_USES_MOCKS = [b'_ZN7testing14InitGoogleMock']
# From Google Test's own main().
STOCK_MAIN_SIGNATURE = b'Running main() from'
# The first two are the factories of TEST and TEST_P.
_HAS_TESTS = [b'15TestFactoryImplI', b'24ParameterizedTestFactoryI', STOCK_MAIN_SIGNATURE]


def only_borrows_mocks(command: Command) -> bool:
    """Return whether a program uses Google Mock without any TEST. It would run if we listed it."""
    if contains_any(command.program, _HAS_TESTS) or not contains_any(command.program, _USES_MOCKS):
        return False
    libraries, has_all = linked_libraries(command.program, command.cwd, command.env)
    return has_all and not any(contains_any(library, _HAS_TESTS) for library in libraries)


def read_namespaces(symbols: Iterable[bytes]) -> dict[str, list[str]]:
    """Return the namespaces of each test class, given the lines of `nm --demangle`."""
    bodies = b''.join(line for line in symbols if b'::TestBody()' in line).decode(errors='replace')
    by_class: dict[str, set[str]] = {}
    for qualified in _TEST_BODY.findall(bodies):
        *scopes, name = qualified.partition('<')[0].split('::')
        # TYPED_TEST_P puts a class named after the test in a namespace named after the suite.
        if scopes and (suite := _TYPED_SUITE_NAMESPACE.fullmatch(scopes[-1])):
            scopes, name = scopes[:-1], f'{suite[1]}_{name}_Test'
        by_class.setdefault(name, set()).add('::'.join(scopes) or GLOBAL_NAMESPACE)
    return {name: sorted(found) for name, found in by_class.items()}


def namespace_of(case: Case, namespaces: dict[str, list[str]]) -> str:
    """Return the case's namespace, or nothing if the symbols name none or several."""
    for name in _class_names(case):
        if found := namespaces.get(name):
            return found[0] if len(found) == 1 else ''
    return ''


def body_pattern(case: Case) -> str:
    """Return a regular expression, in gdb's and lldb's syntax alike, for the case's body.

    It may match other bodies too, but those do not run.
    """
    name = case.name.partition('/')[0]
    # A case made by RegisterTest has no class of its own.
    start = f'{name}[_<].*' if name.isidentifier() else ''
    return f'{start}::TestBody[(][)]$'


def _class_names(case: Case) -> Iterable[str]:
    return [f'{suite}_{case.name.partition("/")[0]}_Test' for suite in _suites(case)]


def _suites(case: Case) -> list[str]:
    """Return the C++ name, which is one part of `Prefix/Suite`, `Suite/0` or `Prefix/Suite/0`."""
    parts = case.suite.split('/')
    if '/' in case.name:
        return parts[-1:]
    return parts[-2:-1] or parts
