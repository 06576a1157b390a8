"""Takes ament's runner off a registered command, keeping what it would have done."""

import os
from collections.abc import Mapping, Sequence

from gtest_explorer.conditions import Change
from gtest_explorer.plain_data import dataclass
from gtest_explorer.system.elf import contains_any

_ISOLATOR = 'lib/rmw_test_fixture_implementation/run_rmw_isolated'


@dataclass(frozen=True)
class AmentTest:
    """What ament's runner is told: the real command, and how to run it."""

    runner: str
    result_file: str
    command: tuple[str, ...]
    changes: tuple[Change, ...]
    skipped: bool
    skip_code: int | None
    needs_report: bool

    @property
    def is_isolated(self) -> bool:
        return self.runner.endswith('/ament_cmake_ros/cmake/run_test_isolated.py')

    @property
    def needs_isolator(self) -> bool:
        return self.is_isolated and contains_any(self.runner, [b'run_rmw_isolated'])

    @property
    def has_own_runner(self) -> bool:
        return not (
            self.is_isolated or self.runner.endswith('/ament_cmake_test/cmake/run_test.py')
        )


def unwrap(command: Sequence[str]) -> AmentTest | None:
    if '--command' not in command[:-1]:
        return None
    split = command.index('--command')
    own, inner = list(command[:split]), tuple(command[split + 1 :])
    if '--package-name' not in own[3:]:
        return None
    runner, result_file = own[own.index('--package-name') - 2 :][:2]
    options: dict[str, list[str]] = {}
    values: list[str] = []
    for token in own:
        if token.startswith('--'):
            values = options.setdefault(token, [])
        else:
            values.append(token)
    skip_code = options.get('--skip-return-code', [''])[0]
    return AmentTest(
        runner=runner,
        result_file=result_file,
        command=inner,
        changes=(
            *_changes('set', options.get('--env', [])),
            *_changes('ament_append', options.get('--append-env', [])),
        ),
        skipped='--skip-test' in options,
        skip_code=int(skip_code) if skip_code.isdecimal() else None,
        needs_report='--generate-result-on-success' not in options,
    )


def find_isolator(env: Mapping[str, str]) -> str:
    prefixes = env.get('AMENT_PREFIX_PATH', '').split(':')
    paths = (os.path.join(prefix, _ISOLATOR) for prefix in prefixes if prefix)
    return next(filter(os.path.isfile, paths), '')


def _changes(operation: str, tokens: list[str]) -> list[Change]:
    changes: list[Change] = []
    for token in tokens:
        name, equals, value = token.partition('=')
        if equals:
            changes.append(Change(operation, name, value))
        elif changes:  # CMake split the value before at a semicolon.
            changes[-1] = changes[-1]._replace(value=f'{changes[-1].value};{token}')
    return changes
