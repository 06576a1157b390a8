"""Asks CTest for a build directory's registrations, without letting it write there."""

import json
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from gtest_explorer.conditions import Timeout
from gtest_explorer.discovery import ctest_custom
from gtest_explorer.discovery.ctest_options import CTestOptions
from gtest_explorer.discovery.findings import Findings
from gtest_explorer.expressions import expression
from gtest_explorer.inputs.environments import for_listing
from gtest_explorer.plain_data import dataclass, field, replace
from gtest_explorer.settings.model import Settings
from gtest_explorer.system.elf import without_library_path
from gtest_explorer.system.files import text_of
from gtest_explorer.system.supervisor import Supervisor

_MAX_JSON_BYTES = 256 * 1024 * 1024
_ARGUMENT = r'(?:\[=+\[(.*?)\]=+\]|"((?:[^"\\]|\\.)*)"|([^\s()]+))'
_REFERENCE = expression(rf'^\s*(subdirs|include)\(\s*{_ARGUMENT}', re.MULTILINE)
_RESOURCE_FILE = expression(r'^set\(CTEST_RESOURCE_SPEC_FILE "(.+)"\)', re.MULTILINE)
_ADD_TEST = expression(rf'^\s*add_test\(\s*{_ARGUMENT}\s+{_ARGUMENT}', re.MULTILINE)


@dataclass(frozen=True)
class CTestEntry:
    """One test, as CTest describes it."""

    name: str
    command: tuple[str, ...]
    properties: Mapping[str, Any]
    # False when CTest could not find the program; the command is then the program alone, if known.
    resolved: bool
    position: int
    timeout: Timeout
    # Whether it is a command from CTestCustom.cmake, and no test.
    is_custom_command: bool
    options: CTestOptions

    def strings(self, name: str) -> tuple[str, ...]:
        value = self.properties.get(name, ())
        return (value,) if isinstance(value, str) else tuple(value)


@dataclass
class _TestFiles:
    """The scripts that CTest will read."""

    texts: dict[str, str] = field(default_factory=dict)
    includes: list[str] = field(default_factory=list)

    def programs(self) -> dict[str, str]:
        pairs = (
            (''.join(groups[:3]), ''.join(groups[3:]))
            for text in self.texts.values()
            for groups in _ADD_TEST.findall(text)
        )
        return {name: program for name, program in pairs if program != 'NOT_AVAILABLE'}


class CTest:
    def __init__(self, settings: Settings, env: Mapping[str, str], supervisor: Supervisor) -> None:
        self._settings = settings
        self._env = env
        self._supervisor = supervisor

    def registrations(
        self, build: str, options: CTestOptions, subject: str, findings: Findings
    ) -> list[CTestEntry]:
        """Return the tests that CTest would run there, in its order."""
        files = _TestFiles()
        for file in (f'{build}/CTestTestfile.cmake', ctest_custom.custom_file(build)):
            _read_test_files(file, options.configuration, files, subject, findings)
        answer = self._ask(build, options, files, subject, findings)
        tests, custom = answer['tests'], answer['custom']
        for named in _RESOURCE_FILE.findall(files.texts[f'{build}/CTestTestfile.cmake']):
            options = replace(
                options, resource_file=options.resource_file or os.path.join(build, named)
            )
        for name in custom[ctest_custom.IGNORED]:
            findings.note(f'{subject}/{name}', 'left out: CTestCustom.cmake ignores it')
        missing = {} if all('command' in test for test in tests) else files.programs()
        try:
            tests = ctest_custom.with_commands(tests, custom, build)
        except ValueError as error:
            findings.error(subject, f'a command in CTestCustom.cmake cannot be read: {error}')
        return [
            CTestEntry(
                test['name'],
                tuple(test.get('command') or [missing.get(test['name'], '')]),
                test['properties'],
                resolved='command' in test,
                position=position,
                timeout=_timeout_of(test, options),
                is_custom_command='is_custom_command' in test,
                options=options,
            )
            for position, test in enumerate(tests)
        ]

    def _ask(
        self,
        build: str,
        options: CTestOptions,
        files: _TestFiles,
        subject: str,
        findings: Findings,
    ) -> dict[str, Any]:
        """Return CTest's tests. One failing PRE_TEST discovery would hide all, so skip it."""
        ctest = self._settings.ctest_path
        arguments = ['--show-only=json-v1', '-C', options.configuration, *options.selecting]
        # CTest has dozens of libraries, and the loader would look for each in every package.
        quick_start = without_library_path(ctest, self._env)
        skipped: list[str] = []
        while True:
            with self._supervisor.scratch() as folder:
                (folder / 'CTestTestfile.cmake').write_bytes(os.fsencode(_script(build, skipped)))
                ctest_custom.prepare(build, folder)
                answer = folder / 'tests.json'
                with answer.open('wb') as stdout:
                    result = self._supervisor.capture(
                        [*(quick_start or [ctest]), *arguments],
                        str(folder),
                        for_listing(self._env, folder),
                        self._settings.discovery_timeout,
                        stdout=stdout,
                    )
                custom = ctest_custom.collect(folder)
                if result.code == 0:
                    return {'tests': _parse(answer, subject, findings), 'custom': custom}
            if quick_start and result.code is not None:
                quick_start = []
                continue
            said = ' '.join(result.output.split())
            culprits = [path for path in files.includes if path in said and path not in skipped]
            where = culprits[0] if culprits else f'{build}/CTestTestfile.cmake'
            findings.error(subject, f'reading {where}, {ctest} {result.ending}', result.output)
            if not culprits:
                return {'tests': [], 'custom': custom}
            skipped.append(culprits[0])


def _timeout_of(test: Any, options: CTestOptions) -> Timeout:
    seconds = test['properties'].get('TIMEOUT')
    return (
        options.timeout
        if seconds is None
        else Timeout(float(seconds), "the registration's TIMEOUT", True)
    )


def _script(build: str, skipped: list[str]) -> str:
    """Return a test file that leads to `build`. CTest overwrites LastTest.log where it starts."""
    script = f'subdirs([===[{build}]===])\n'
    if not skipped:
        return script
    unwanted = ' OR '.join(f'"${{ARGV0}}" STREQUAL [===[{path}]===]' for path in skipped)
    guard = f'macro(include)\nif(NOT ({unwanted}))\n_include(${{ARGV}})\nendif()\nendmacro()\n'
    return guard + script


def _parse(answer: Path, subject: str, findings: Findings) -> list[Any]:
    try:
        if answer.stat().st_size > _MAX_JSON_BYTES:
            raise ValueError(f'it is larger than the limit of {_MAX_JSON_BYTES >> 20} MiB')
        text = os.fsdecode(answer.read_bytes())
        # An included script may print messages before the JSON.
        tests = list(json.loads(text[text.rfind('\n{\n') + 1 :])['tests'])
        for test in tests:
            test['properties'] = {
                each['name']: each['value'] for each in test.get('properties', ())
            }
        return tests
    except (ValueError, KeyError, TypeError) as error:
        findings.error(subject, f"CTest's answer cannot be read: {error}")
        return []


def _read_test_files(
    path: str, configuration: str, files: _TestFiles, subject: str, findings: Findings
) -> None:
    if path in files.texts:
        return
    files.texts[path] = ''
    # CTest passes over a file that it cannot read, without a word.
    with findings.looking_at(subject):
        files.texts[path] = text_of(path)
    folder = os.path.dirname(path)
    for command, *forms in _REFERENCE.findall(files.texts[path]):
        name = ''.join(forms).replace('${CTEST_CONFIGURATION_TYPE}', configuration)
        other = os.path.normpath(os.path.join(folder, name))
        if command == 'subdirs':
            other += '/CTestTestfile.cmake'
        else:
            files.includes.append(other)
            if '/Modules/' in other:
                continue
        _read_test_files(other, configuration, files, subject, findings)
