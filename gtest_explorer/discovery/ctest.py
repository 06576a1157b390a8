"""Asks CTest for a build directory's registrations, without letting it write there."""

import json
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from gtest_explorer.discovery.cache import Cache
from gtest_explorer.discovery.findings import Findings
from gtest_explorer.settings.model import Settings
from gtest_explorer.system.files import text_of
from gtest_explorer.system.supervisor import Supervisor

_MAX_JSON_BYTES = 256 * 1024 * 1024
_ARGUMENT = r'(?:\[=+\[(.*?)\]=+\]|"((?:[^"\\]|\\.)*)"|([^\s()]+))'
_REFERENCE = re.compile(rf'^\s*(subdirs|include)\(\s*{_ARGUMENT}', re.MULTILINE)
_ADD_TEST = re.compile(rf'^\s*add_test\(\s*{_ARGUMENT}\s+{_ARGUMENT}', re.MULTILINE)


@dataclass(frozen=True)
class CTestEntry:
    """One test, as CTest describes it."""

    name: str
    command: tuple[str, ...]
    properties: Mapping[str, Any]
    # False when CTest could not find the program; the command is then the program alone, if known.
    resolved: bool = True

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
    def __init__(
        self, settings: Settings, env: Mapping[str, str], supervisor: Supervisor, cache: Cache
    ) -> None:
        self._settings = settings
        self._env = env
        self._supervisor = supervisor
        self._cache = cache

    def registrations(
        self, build: str, configuration: str, subject: str, findings: Findings
    ) -> list[CTestEntry]:
        files = _TestFiles()
        _read_test_files(f'{build}/CTestTestfile.cmake', configuration, files, subject, findings)
        key = ('ctest', build, configuration, self._settings.ctest_path)
        tests = self._cache.get(key)
        if tests is None:
            tests = self._ask(build, configuration, files, subject, findings)
            # An included script can compute anything, and an unbuilt program can appear.
            if tests and not files.includes and all('command' in test for test in tests):
                programs = [test['command'][0] for test in tests]
                findings.depend_on(*programs)
                stamps = {path: findings.inputs[path] for path in (*files.texts, *programs)}
                self._cache.put(key, tests, stamps)
        missing = {} if all('command' in test for test in tests) else files.programs()
        return [
            CTestEntry(
                test['name'],
                tuple(test.get('command') or [missing.get(test['name'], '')]),
                {each['name']: each['value'] for each in test.get('properties', ())},
                resolved='command' in test,
            )
            for test in tests
        ]

    def _ask(
        self, build: str, configuration: str, files: _TestFiles, subject: str, findings: Findings
    ) -> list[Any]:
        """Return CTest's tests, without any PRE_TEST discovery that fails and spoils them."""
        ctest = self._settings.ctest_path
        argv = [ctest, '--show-only=json-v1', *(['-C', configuration] if configuration else [])]
        skipped: list[str] = []
        while True:
            with self._supervisor.scratch() as folder:
                (folder / 'CTestTestfile.cmake').write_bytes(os.fsencode(_script(build, skipped)))
                answer = folder / 'tests.json'
                with answer.open('wb') as stdout:
                    result = self._supervisor.capture(
                        argv,
                        str(folder),
                        self._env,
                        self._settings.discovery_timeout,
                        stdout=stdout,
                    )
                if result.code == 0:
                    return _parse(answer, subject, findings)
            said = ' '.join(result.output.split())
            culprits = [path for path in files.includes if path in said and path not in skipped]
            where = culprits[0] if culprits else f'{build}/CTestTestfile.cmake'
            findings.error(subject, f'reading {where}, {ctest} {result.ending}', result.output)
            if not culprits:
                return []
            skipped.append(culprits[0])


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
        return list(json.loads(text[text.rfind('\n{\n') + 1 :])['tests'])
    except (ValueError, KeyError, TypeError) as error:
        findings.error(subject, f"CTest's answer cannot be read: {error}")
        return []


def _read_test_files(
    path: str, configuration: str, files: _TestFiles, subject: str, findings: Findings
) -> None:
    findings.depend_on(path)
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
