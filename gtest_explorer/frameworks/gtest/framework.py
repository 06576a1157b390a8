"""Google Test, as the explorer sees it. `Framework` in protocol.py describes each member."""

from collections.abc import Sequence

from gtest_explorer.frameworks.basic import BasicFramework
from gtest_explorer.frameworks.gtest import (
    case_list,
    invocation,
    registered_cases,
    registrations,
    symbols,
)


class GoogleTest(BasicFramework):
    name = 'gtest'
    own_functions = r'^([\w:]+ )?testing::|^RUN_ALL_TESTS'
    program_signatures: Sequence[bytes] = symbols.PROGRAM_SIGNATURES
    library_signatures: Sequence[bytes] = symbols.LIBRARY_SIGNATURES

    is_declared = staticmethod(registrations.is_declared)
    read_registration = staticmethod(registrations.read_registration)
    without_report = staticmethod(registrations.without_report)
    list_cases = staticmethod(case_list.list_cases)
    can_defer = staticmethod(case_list.can_defer)
    with_cases = staticmethod(registered_cases.with_cases)
    read_namespaces = staticmethod(symbols.read_namespaces)
    namespace_of = staticmethod(symbols.namespace_of)
    monitor = staticmethod(invocation.Monitor)
    debug_command = staticmethod(invocation.debug_command)
    body_pattern = staticmethod(symbols.body_pattern)
