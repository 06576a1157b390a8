"""The answers that most frameworks give. `Framework` in protocol.py describes each member."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any

from gtest_explorer.frameworks.protocol import Registered
from gtest_explorer.model import Case, Command, Target


class BasicFramework:
    program_signatures: Sequence[bytes] = ()
    library_signatures: Sequence[bytes] = ()
    why_whole = ''
    source_suffixes: tuple[str, ...] = ()
    needs_build = True
    own_functions = ''
    debugger = 'native'
    unsupported_options: tuple[str, ...] = ()

    def is_declared(self, labels: Collection[str], arguments: Sequence[str], result: str) -> bool:
        return False

    def read_registration(self, given: Registered) -> Registered:
        return given

    def without_report(self, arguments: Sequence[str]) -> tuple[str, ...]:
        return tuple(arguments)

    def read_namespaces(self, symbols: Iterable[bytes]) -> Any:
        return {}

    def namespace_of(self, case: Case, namespaces: Any) -> str:
        return ''

    def body_pattern(self, case: Case) -> str:
        return ''

    def server_command(self, command: Command) -> Command | None:
        return command if self.program_signatures else None

    def can_defer(self, target: Target, plain: Command) -> bool:
        return False

    def is_test_file(self, path: str) -> bool:
        return False

    def may_be_empty(self, target: Target) -> bool:
        return False
