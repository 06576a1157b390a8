"""Reads colcon's own configuration: its defaults files, and the metadata of packages."""

import glob
import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from gtest_explorer.errors import UsageError
from gtest_explorer.system.files import text_of

DEFAULTS_FILE = 'colcon_defaults.yaml'
_HONOURED = ('packages-skip', 'packages-ignore')
# Any other key of `test` that starts like this would change what runs, or its verdict.
_WEIGHTY = ('packages-', 'retest-', 'mixin', 'paths', 'pytest-args', 'python-', 'unittest-')


@dataclass(frozen=True)
class Defaults:
    """What colcon's defaults files say that bears on tests."""

    files: tuple[str, ...] = ()
    # Our settings that they stand in for.
    settings: dict[str, Any] = field(default_factory=dict)
    ctest_arguments: tuple[str, ...] = ()
    skipped_packages: tuple[str, ...] = ()
    meta_files: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    # The options for which they give `colcon build` a value.
    build_keys: tuple[str, ...] = ()


@dataclass(frozen=True)
class Extras:
    """What colcon's metadata says about one package."""

    # The name under which colcon builds it.
    name: str
    ctest_arguments: tuple[str, ...] = ()
    cmake_arguments: tuple[str, ...] = ()
    dependencies: tuple[str, ...] = ()


def read_defaults(root: str) -> Defaults:
    home = os.environ.get('COLCON_HOME') or os.path.expanduser('~/.colcon')
    users = os.path.abspath(os.environ.get('COLCON_DEFAULTS_FILE') or f'{home}/defaults.yaml')
    files = users, f'{root}/{DEFAULTS_FILE}'
    build: dict[str, Any] = {}
    test: dict[str, Any] = {}
    warnings = []
    for file in files:
        try:
            content = read_mapping(file)
        except (UsageError, OSError) as error:
            warnings.append(f"colcon's defaults are not honoured: {error}")
            continue
        build |= _mapping(content.get('build'))
        test |= _mapping(content.get('test'))
    both = build | test
    settings: dict[str, Any] = {
        key.replace('-', '_'): both[key]
        for key in ('build-base', 'install-base')
        if isinstance(both.get(key), str)
    }
    if roots := words(both.get('base-paths')):
        settings['source_roots'] = list(roots)
    if ignored := [key for key in test if key.startswith(_WEIGHTY) and key not in _HONOURED]:
        warnings.append(
            f"these of colcon's defaults for `test` are not honoured: {', '.join(ignored)}"
        )
    metas = [os.path.join(root, each) for each in words(test.get('metas', ['colcon.meta']))]
    metas = [f'{each}/colcon.meta' if os.path.isdir(each) else each for each in metas]
    if not test.get('ignore-user-meta'):
        metas[:0] = sorted(glob.glob(f'{glob.escape(home)}/metadata/**/*.meta', recursive=True))
    skipped = tuple(name for key in _HONOURED for name in words(test.get(key)))
    return Defaults(
        files,
        settings,
        words(test.get('ctest-args')),
        skipped,
        tuple(metas),
        tuple(warnings),
        tuple(build),
    )


class Metadata:
    """What colcon.pkg and the .meta files say about packages."""

    def __init__(self) -> None:
        self._by_name: list[tuple[str, Any]] = []
        self._by_path: list[tuple[str, Any]] = []

    def add_file(self, file: str) -> None:
        content = read_mapping(file)
        self._by_name += _mapping(content.get('names')).items()
        for path, entry in _mapping(content.get('paths')).items():
            self._by_path.append(
                (os.path.realpath(os.path.join(os.path.dirname(file), path)), entry)
            )

    def of(self, folder: str, name: str) -> Extras:
        real = os.path.realpath(folder)
        entries = [read_mapping(f'{folder}/colcon.pkg'), *_entries(self._by_path, real)]
        name = next((str(each['name']) for each in entries if each.get('name')), name)
        entries += _entries(self._by_name, name)

        def joined(*keys: str) -> tuple[str, ...]:
            return tuple(word for each in entries for key in keys for word in words(each.get(key)))

        needed = joined(*(f'{kind}dependencies' for kind in ('', 'build-', 'run-', 'test-')))
        return Extras(name, joined('ctest-args'), joined('cmake-args'), needed)


def read_mapping(file: str) -> dict[str, Any]:
    """Return the mapping in a YAML or JSON file; an empty one if there is no such file."""
    if not (text := text_of(file)):
        return {}
    import yaml  # Slow to import, and most workspaces have none of these files.

    try:
        return _mapping(yaml.safe_load(os.fsencode(text)))
    except (yaml.YAMLError, RecursionError) as error:
        raise UsageError(f'{file} is not valid YAML: {" ".join(str(error).split())}') from None


def words(value: Any) -> tuple[str, ...]:
    return tuple(map(str, value)) if isinstance(value, list) else ()


def _entries(pairs: Iterable[tuple[str, Any]], key: str) -> list[dict[str, Any]]:
    return [_mapping(entry) for each, entry in pairs if each == key]


def _mapping(value: Any) -> dict[str, Any]:
    return {str(key): each for key, each in value.items()} if isinstance(value, dict) else {}
