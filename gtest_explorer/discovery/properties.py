"""Reads the CTest properties of a registration."""

import os
import re
from functools import cache

from gtest_explorer.conditions import Change, Rules
from gtest_explorer.discovery import resource_groups
from gtest_explorer.discovery.ctest import CTestEntry
from gtest_explorer.inputs.environments import OPERATIONS


class BadProperty(Exception):
    pass


def rules_of(registration: CTestEntry, cwd: str) -> Rules:
    get, strings = registration.properties.get, registration.strings
    return Rules(
        locks=frozenset((*strings('RESOURCE_LOCK'), *resource_groups.locks(registration))),
        serial=bool(get('RUN_SERIAL')),
        processors=max(1, get('PROCESSORS', 1)),
        depends=frozenset(strings('DEPENDS')),
        fixtures_setup=frozenset(strings('FIXTURES_SETUP')),
        fixtures_cleanup=frozenset(strings('FIXTURES_CLEANUP')),
        fixtures_required=frozenset(strings('FIXTURES_REQUIRED')),
        required_files=tuple(os.path.join(cwd, file) for file in strings('REQUIRED_FILES')),
        retries=registration.options.retries,
        repeats=registration.options.repeats,
        will_fail=bool(get('WILL_FAIL')),
        skip_code=get('SKIP_RETURN_CODE'),
        pass_expressions=_expressions(registration, 'PASS_REGULAR_EXPRESSION'),
        fail_expressions=_expressions(registration, 'FAIL_REGULAR_EXPRESSION'),
        skip_expressions=_expressions(registration, 'SKIP_REGULAR_EXPRESSION'),
    )


def changes_of(registration: CTestEntry) -> tuple[Change, ...]:
    changes = []
    for entry in registration.strings('ENVIRONMENT'):
        name, equals, value = entry.partition('=')
        if name and equals:
            changes.append(Change('base', name, value))
    for entry in registration.strings('ENVIRONMENT_MODIFICATION'):
        name, _, action = entry.partition('=')
        operation, colon, value = action.partition(':')
        if not (name and colon and operation in OPERATIONS):
            raise BadProperty(f'ENVIRONMENT_MODIFICATION {entry!r} is not NAME=OPERATION:VALUE')
        changes.append(Change(operation, name, value))
    try:
        return (*changes, *resource_groups.variables(registration))
    except ValueError as error:
        raise BadProperty(f'RESOURCE_GROUPS: {error}') from None


def _expressions(registration: CTestEntry, name: str) -> tuple[str, ...]:
    expressions = tuple(map(_in_python_syntax, registration.strings(name)))
    for expression in expressions:
        try:
            re.compile(expression)
        except re.error as error:
            raise BadProperty(f'{name} {expression!r} cannot be used: {error}') from None
    return expressions


@cache
def _in_python_syntax(expression: str) -> str:
    """Translate from CMake, where braces, escaped letters and bracketed `\\` are literal."""

    def translate(match: re.Match[str]) -> str:
        token = match[0]
        if token[0] == '[':
            return '[' + re.sub(r'[\\[&~|]', r'\\\g<0>', token[1:])
        return re.escape(token[-1])

    return re.sub(r'\\.|[{}]|\[\^?\]?[^]]*\]', translate, expression, flags=re.DOTALL)
