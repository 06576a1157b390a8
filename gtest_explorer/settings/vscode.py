"""Translates the `cppTestExplorer.*` keys of .vscode/settings.json into our settings."""

import json
import re
from typing import Any

from gtest_explorer.errors import UsageError
from gtest_explorer.expressions import expression
from gtest_explorer.settings.validation import MAX_DEPTH, nearest

PREFIX = 'cppTestExplorer.'
_RENAMED = {
    'sourceRoots': 'source_roots',
    'buildBase': 'build_base',
    'buildDirectories': 'build_directories',
    'buildConfiguration': 'build_configuration',
    'ctestPath': 'ctest_path',
    'executables': 'executables',
    'exclude': 'exclude',
    'setupScripts': 'setup_scripts',
    'autoSourceWorkspace': 'source_workspace',
    'env': 'env',
    'concurrency': 'concurrency',
    'parallelMode': 'mode',
    'discoveryTimeout': 'discovery_timeout',
    'timeout': 'timeout',
    'runDisabled': 'run_disabled',
    'testGroupByMode': 'group_by',
}
_ENTRY_KEYS = ('id', 'path', 'group', 'package', 'args', 'cwd', 'env', 'timeout')
_NESTINGS = {
    'groupBySuite': 'suite',
    'groupBySourceFolder': 'folder',
    'groupBySplittedTestName': 'split',
}
_STRING_OR_COMMENT = expression(r'"(?:[^"\\]|\\.)*"|//.*|/\*[\s\S]*?\*/')


def spell(key: str) -> str:
    return PREFIX + next((theirs for theirs, ours in _RENAMED.items() if ours == key), key)


def has_keys(content: bytes) -> bool:
    return PREFIX in _decode(content)


def parse_vscode(content: bytes, file: str) -> tuple[dict[str, Any], list[str]]:
    """Return the settings, and a warning for each key that cannot be honoured."""
    translator = _Translator(file)
    data: dict[str, Any] = {}
    for key, value in _load(content, file).items():
        if key.startswith(PREFIX) and value is not None:
            translator.translate(key.removeprefix(PREFIX), value, data)
    return data, translator.warnings


def _decode(content: bytes) -> str:
    return content.decode(json.detect_encoding(content), errors='replace')


def _load(content: bytes, file: str) -> dict[str, Any]:
    import json5  # Slow to import, and rarely needed.

    text = _decode(content)
    depth = 0
    for bracket in re.findall(r'[][{}]', _STRING_OR_COMMENT.sub('', text)):
        depth += 1 if bracket in '[{' else -1
        if depth > MAX_DEPTH:
            raise UsageError(f'{file}: nested deeper than the limit of {MAX_DEPTH} levels')
    try:
        # Through json, which joins the two escapes of one character; json5 does not.
        data = json.loads(json.dumps(json5.loads(text, parse_constant=str)))
    except ValueError as error:
        reason = str(error).replace('<string>:', 'line ')
        raise UsageError(f'{file}: not valid JSON: {reason}') from None
    if not isinstance(data, dict):
        raise UsageError(f'{file}: expected an object of settings')
    return data


class _Translator:
    def __init__(self, file: str) -> None:
        self._file = file
        self.warnings: list[str] = []

    def translate(self, key: str, value: Any, data: dict[str, Any]) -> None:
        if key == 'testGrouping':
            data.update(self._grouping(value, key))
        elif key == 'debug' and isinstance(value, dict):
            for name, properties in value.items():
                self.translate(f'debug.{name}', properties, data)
        elif key in ('debug.lldb', 'debug.cppdbg'):
            data.setdefault('debug', {})[key.removeprefix('debug.')] = value
        elif key == 'executables' and isinstance(value, list):
            data[key] = [self._entry(each, f'{key}[{index}]') for index, each in enumerate(value)]
        elif key not in _RENAMED:
            self._ignore(key, nearest(key, _RENAMED))
        elif value != '':
            data[_RENAMED[key]] = value

    def _entry(self, entry: Any, where: str) -> Any:
        if not isinstance(entry, dict):
            return entry
        result = {}
        for key, value in entry.items():
            if value is None:
                continue
            if key in _ENTRY_KEYS:
                result[key] = value
            elif key == 'testGroupByMode':
                result['group_by'] = value
            elif key == 'testGrouping':
                result.update(self._grouping(value, f'{where}.{key}'))
            else:
                self._ignore(f'{where}.{key}', nearest(key, _ENTRY_KEYS))
        return result

    def _grouping(self, value: Any, where: str) -> dict[str, Any]:
        chosen = [key for key in _NESTINGS if key in value] if isinstance(value, dict) else None
        if chosen is None or len(chosen) > 1:
            raise UsageError(
                f'{self._file}: {PREFIX}{where}: expected an object with one of '
                + ', '.join(_NESTINGS)
            )
        result: dict[str, Any] = {'nest_by': _NESTINGS[chosen[0]] if chosen else 'suite'}
        for key, options in value.items():
            if key not in _NESTINGS:
                self._ignore(f'{where}.{key}', nearest(key, _NESTINGS))
                continue
            for option, text in options.items() if isinstance(options, dict) else ():
                if option == 'splitBy' and result['nest_by'] == 'split':
                    is_regex = isinstance(text, str) and text.startswith('`')
                    result['split_by'] = {'regex': text[1:]} if is_regex else text
                else:
                    self._ignore(f'{where}.{key}.{option}', '')
        return result

    def _ignore(self, key: str, hint: str) -> None:
        self.warnings.append(f'{self._file}: {PREFIX}{key} is not supported, and is ignored{hint}')
