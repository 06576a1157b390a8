"""Honours CTestCustom.cmake: tests to ignore, and commands to run before and after all tests."""

import shlex
from pathlib import Path
from typing import Any

from gtest_explorer.system.files import exists, text_of

IGNORED, BEFORE, AFTER = (
    'CTEST_CUSTOM_TESTS_IGNORE',
    'CTEST_CUSTOM_PRE_TEST',
    'CTEST_CUSTOM_POST_TEST',
)
_FIXTURE = 'CTestCustom.cmake'


def custom_file(build: str) -> str:
    """Return the file that CTest would read there. It need not exist."""
    usual, old = f'{build}/CTestCustom.cmake', f'{build}/CTestCustom.ctest'
    return old if exists(old) and not exists(usual) else usual


def prepare(build: str, folder: Path) -> None:
    """Make a CTest that starts in `folder` read the build's file, and write down what it set."""
    if exists(file := custom_file(build)):
        lines = [f'set(CTEST_BINARY_DIRECTORY [===[{build}]===])', f'include([===[{file}]===])']
        lines += [
            f'file(WRITE [===[{folder}/{n}]===] "${{{n}}}")' for n in (IGNORED, BEFORE, AFTER)
        ]
        (folder / 'CTestCustom.cmake').write_text('\n'.join(lines), errors='surrogateescape')


def collect(folder: Path) -> dict[str, list[str]]:
    """Return the lists that CTest has written down, by the variable's name."""
    return {
        name: [*filter(None, text_of(f'{folder}/{name}').split(';'))]
        for name in (IGNORED, BEFORE, AFTER)
    }


def with_commands(tests: list[Any], custom: dict[str, list[str]], build: str) -> list[Any]:
    """Return CTest's tests, with the commands around them as a fixture that they all require."""
    if not (custom[BEFORE] or custom[AFTER]):
        return tests
    for test in tests:
        test['properties']['FIXTURES_REQUIRED'] = [
            *test['properties'].get('FIXTURES_REQUIRED', ()),
            _FIXTURE,
        ]

    def as_tests(variable: str, role: str) -> list[Any]:
        return [
            {
                'name': f'{variable} {number}',
                'command': shlex.split(command),
                'is_custom_command': True,
                'properties': {
                    role: [_FIXTURE],
                    'DEPENDS': [f'{variable} {number - 1}'],
                    'WORKING_DIRECTORY': build,
                },
            }
            for number, command in enumerate(filter(str.strip, custom[variable]), 1)
        ]

    return [*as_tests(BEFORE, 'FIXTURES_SETUP'), *tests, *as_tests(AFTER, 'FIXTURES_CLEANUP')]
