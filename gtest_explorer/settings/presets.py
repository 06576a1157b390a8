"""Finds the build folders that a project's CMake presets name."""

import json
import os
from collections.abc import Iterator
from typing import Any

from gtest_explorer.expressions import expression
from gtest_explorer.system.files import text_of

FILES = ('CMakePresets.json', 'CMakeUserPresets.json')
_MACRO = expression(r'\$(env|penv|)\{([^}]*)\}')
_MOST_NESTED_MACROS = 10


def build_folders(root: str) -> tuple[list[str], list[str]]:
    """Return the folders, whether they exist or not, and a warning for each unreadable file."""
    presets: dict[str, Any] = {}
    folders, errors, seen = [], [], set()
    pending = [os.path.join(root, name) for name in FILES]
    for file in pending:
        if file in seen:
            continue
        seen.add(file)
        try:
            content = json.loads(os.fsencode(text_of(file)) or '{}')
            here = {'fileDir': os.path.dirname(file)}
            presets |= {each['name']: each | here for each in content.get('configurePresets', ())}
            included = (_expand(each, here, {}, root) for each in content.get('include', ()))
            pending += [os.path.normpath(os.path.join(here['fileDir'], each)) for each in included]
        except (ValueError, TypeError, KeyError, AttributeError, RecursionError) as error:
            errors.append(f'{file} cannot be read, so its build folders are not searched: {error}')
    for name, preset in presets.items():
        lineage = [*_lineage(name, presets, set())]
        merged = {key: value for each in reversed(lineage) for key, value in each.items()}
        variables = {
            key: value
            for each in reversed(lineage)
            for key, value in each.get('environment', {}).items()
        }
        if isinstance(merged.get('binaryDir'), str) and not preset.get('hidden'):
            folders.append(
                os.path.normpath(
                    os.path.join(root, _expand(merged['binaryDir'], merged, variables, root))
                )
            )
    return list(dict.fromkeys(folders)), errors


def _lineage(name: str, presets: dict[str, Any], seen: set[str]) -> Iterator[Any]:
    """Yield a preset and those that it inherits from, each before those that it overrides."""
    if name in presets and name not in seen:
        seen.add(name)
        yield presets[name]
        parents = presets[name].get('inherits', [])
        for parent in [parents] if isinstance(parents, str) else parents:
            yield from _lineage(parent, presets, seen)


def _expand(text: str, preset: dict[str, Any], variables: dict[str, Any], root: str) -> str:
    macros = {
        'sourceDir': root,
        'sourceParentDir': os.path.dirname(root),
        'sourceDirName': os.path.basename(root),
        'presetName': preset.get('name', ''),
        'generator': preset.get('generator', ''),
        'fileDir': preset['fileDir'],
        'hostSystemName': 'Linux',
        'dollar': '$',
        'pathListSep': ':',
    }
    sources = {'': macros, 'env': {**os.environ, **variables}, 'penv': dict(os.environ)}
    for _ in range(_MOST_NESTED_MACROS):
        text = _MACRO.sub(lambda macro: str(sources[macro[1]].get(macro[2]) or ''), text)
    return text
