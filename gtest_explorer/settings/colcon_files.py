"""Reads where colcon's defaults files put a workspace's folders. colcon itself reads the rest."""

import glob
import os
from collections.abc import Iterator
from typing import Any

from gtest_explorer.plain_data import dataclass, field
from gtest_explorer.system.files import text_of

DEFAULTS_FILE = 'colcon_defaults.yaml'


@dataclass(frozen=True)
class Defaults:
    """What colcon's defaults files say about places."""

    # The files that steer colcon, if they exist.
    files: tuple[str, ...] = ()
    # Our settings that they stand in for.
    settings: dict[str, Any] = field(default_factory=dict)
    # Whether some file may change what `colcon test` does.
    steer_tests: bool = False
    errors: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    # The options for which they give `colcon build` a value.
    build_keys: tuple[str, ...] = ()


def read_defaults(root: str) -> Defaults:
    home = os.environ.get('COLCON_HOME') or os.path.expanduser('~/.colcon')
    users = os.path.abspath(os.environ.get('COLCON_DEFAULTS_FILE') or f'{home}/defaults.yaml')
    files = users, f'{root}/{DEFAULTS_FILE}'
    build: dict[str, Any] = {}
    test: dict[str, Any] = {}
    errors, warnings, has_test = [], [], False
    for file in files:
        try:
            content = _read_yaml(file)
        except (ValueError, OSError) as error:
            errors.append(f"colcon's defaults in {file} cannot be read: {error}")
            continue
        if not isinstance(content, dict | None):
            warnings.append(f'colcon ignores {file}, which is no mapping of verbs to options')
        warnings += (
            f'colcon ignores the key {key!a} in {file}: it holds a space that is easy to miss'
            for key in _keys_in(content)
            if len(key.split()) == 1 and key != key.strip()
        )
        build |= _mapping(_mapping(content).get('build'))
        test |= _mapping(_mapping(content).get('test'))
        has_test |= 'test' in _mapping(content)
    both = build | test
    settings: dict[str, Any] = {
        key.replace('-', '_'): both[key]
        for key in ('build-base', 'install-base')
        if isinstance(both.get(key), str)
    }
    if isinstance(roots := both.get('base-paths'), list) and roots:
        settings['source_roots'] = list(map(str, roots))
    metas = [f'{root}/colcon.meta']
    metas += glob.glob(f'{glob.escape(home)}/metadata/**/*.meta', recursive=True)
    steer_tests = has_test or any(map(os.path.lexists, metas))
    return Defaults(
        (*files, *metas), settings, steer_tests, tuple(errors), tuple(warnings), tuple(build)
    )


def _read_yaml(file: str) -> Any:
    if not (text := text_of(file)):
        return None
    import yaml  # Slow to import, and most workspaces have none of these files.

    try:
        return yaml.safe_load(os.fsencode(text))
    except (yaml.YAMLError, RecursionError) as error:
        raise ValueError(f'it is not valid YAML: {" ".join(str(error).split())}') from None


def _keys_in(content: Any) -> Iterator[str]:
    """Yield the verbs and their options."""
    for verb, options in _mapping(content).items():
        yield from (verb, *_mapping(options))


def _mapping(value: Any) -> dict[str, Any]:
    return {str(key): each for key, each in value.items()} if isinstance(value, dict) else {}
