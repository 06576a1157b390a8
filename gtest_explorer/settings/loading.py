"""Finds each workspace and its settings file, and applies the flags."""

import json
import os
import shlex
from datetime import date
from pathlib import Path
from typing import Any

from gtest_explorer.errors import UsageError
from gtest_explorer.kinds import KINDS, kinds_named
from gtest_explorer.model import Grouping, Mode
from gtest_explorer.options import check_store
from gtest_explorer.plain_data import replace
from gtest_explorer.settings import presets, vscode
from gtest_explorer.settings.colcon_files import DEFAULTS_FILE, read_defaults
from gtest_explorer.settings.model import (
    Executable,
    JUnitStyle,
    Override,
    Settings,
    SettingsSource,
)
from gtest_explorer.settings.split_by import cutter
from gtest_explorer.settings.validation import MAX_BYTES, validate
from gtest_explorer.system.files import exists

FILE_NAME = 'gtest_explorer.yaml'
DEFAULT_FILES = (FILE_NAME, '.vscode/settings.json')
_WORKSPACE_MARKS = (
    FILE_NAME,
    'build/.built_by',
    'build/CMakeCache.txt',
    'install/.colcon_install_layout',
    DEFAULTS_FILE,
)
_PLAIN_KEYS = (
    'build_configuration',
    'source_workspace',
    'allow_stale',
    'concurrency',
    'cache',
    'cache_megabytes',
    'run_disabled',
    'timeout',
    'discovery_timeout',
    'cluster_timeout',
    'ros_isolation',
)


def workspace_roots(source: SettingsSource) -> list[str]:
    for folder in source.workspaces:
        if not os.path.isdir(folder):
            raise UsageError(f'the workspace {folder} is not a folder')
    folders = source.workspaces or (_enclosing_workspace(),)
    return list(dict.fromkeys(map(os.path.realpath, folders)))


def load_settings(source: SettingsSource) -> list[Settings]:
    try:
        roots = workspace_roots(source)
        return [_apply_flags(_load(root, source), source) for root in roots]
    except OSError as error:
        raise UsageError(f'{error.filename}: cannot be read: {error.strerror}') from None


def _enclosing_workspace() -> str:
    try:
        here = os.getcwd()
    except OSError:
        raise UsageError('the current directory is gone; change to the workspace') from None
    # The shell's spelling comes first: a package linked into src lies elsewhere on disk.
    logical = os.environ.get('PWD', here)
    starts = [Path(start) for start in (logical, here) if os.path.realpath(start) == here]
    # A package inside a workspace may have presets too, so those count only outside any.
    for marks in (_WORKSPACE_MARKS, presets.FILES):
        for folder in (each for start in starts for each in (start, *start.parents)):
            if any(os.path.exists(folder / mark) for mark in marks):
                return str(folder)
    return here


def _load(root: str, source: SettingsSource) -> Settings:
    config = source.config
    own, theirs = (os.path.join(root, name) for name in DEFAULT_FILES)
    candidates = (os.path.abspath(config),) if config else (own, theirs)
    file = ''
    data: Any = {}
    warnings: list[str] = []
    if config or os.path.lexists(own):
        from gtest_explorer.settings.yaml_file import parse_yaml

        file = candidates[0]
        data = parse_yaml(_read(file), file)
        validate(data, file)
    elif exists(theirs) and vscode.has_keys(content := _read(theirs)):
        file = theirs
        data, warnings = vscode.parse_vscode(content, file)
        validate(data, file, vscode.spell)
    elif os.path.isfile(misnamed := own.removesuffix('yaml') + 'yml'):
        raise UsageError(f'{misnamed}: rename it to {FILE_NAME}, or pass it with --config')
    colcon = read_defaults(root)
    flags = {
        'build_base': source.build_base,
        'install_base': source.install_base,
        'kinds': source.kinds,
    }
    data = colcon.settings | data | {key: value for key, value in flags.items() if value}
    folders: list[str] = []
    errors: list[str] = []
    if 'build_directories' not in data and not source.build_base:
        folders, errors = presets.build_folders(root)
    elif source.build_base and data.get('build_directories', ['build']) == ['build']:
        # A plain CMake project has no packages, and there the flag means its build directory.
        data['build_directories'] = [source.build_base]
    return replace(
        _Builder(root, file).settings(data),
        preset_directories=tuple(folders),
        colcon=colcon,
        candidate_files=(*candidates, *colcon.files, *(f'{root}/{n}' for n in presets.FILES)),
        colcon_arguments=source.colcon_arguments,
        ctest_arguments=source.ctest_args,
        errors=(*errors, *colcon.errors),
        warnings=(*warnings, *colcon.warnings),
    )


def _callers_launcher() -> str:
    if (name := os.environ.get('GTEST_EXPLORER_LAUNCHER') or 'auto') not in (
        'auto',
        'exec',
        'fork',
    ):
        raise UsageError(f'GTEST_EXPLORER_LAUNCHER must be auto, exec or fork, not {name!r}')
    return name


def _read(file: str) -> bytes:
    try:
        with open(file, 'rb') as stream:
            content = stream.read(MAX_BYTES + 1)
    except OSError as error:
        raise UsageError(f'{file}: cannot be read: {error.strerror}') from None
    if len(content) > MAX_BYTES:
        raise UsageError(f'{file}: larger than the limit of {MAX_BYTES >> 20} MiB')
    return content


def _apply_flags(settings: Settings, source: SettingsSource) -> Settings:
    if source.concurrency is not None:
        settings = replace(settings, concurrency=source.concurrency)
    if source.no_ros_isolation:
        overrides = tuple(replace(each, ros_isolation=None) for each in settings.overrides)
        settings = replace(settings, ros_isolation=False, overrides=overrides)
    return settings


class _Builder:
    """Turns validated data into Settings."""

    def __init__(self, root: str, file: str) -> None:
        self._root = root
        self._file = file

    def expand(self, text: str) -> str:
        return text.replace('${workspaceFolder}', self._root)

    def path(self, text: str) -> str:
        return os.path.normpath(os.path.join(self._root, os.path.expanduser(self.expand(text))))

    def settings(self, data: dict[str, Any]) -> Settings:
        grouping = self._grouping(data, Grouping())
        debug = dict(data.get('debug', {}))
        build_base = self.path(data.get('build_base', 'build'))
        # colcon builds whatever lies below the folder that it runs in, in src or not.
        usual_root = '.' if os.path.exists(f'{build_base}/.built_by') else 'src'
        return Settings(
            root=self._root,
            file=self._file,
            source_roots=self._paths(data.get('source_roots', [usual_root])),
            build_base=build_base,
            install_base=self.path(data.get('install_base', 'install')),
            build_directories=self._paths(data.get('build_directories', ['build'])),
            ctest_path=self._program(data.get('ctest_path', 'ctest')),
            build_command=self._command(data.get('build_command', ())),
            exclude=tuple(map(self._glob, data.get('exclude', ()))),
            executables=self._executables(data.get('executables', []), grouping),
            setup_scripts=self._paths(data.get('setup_scripts', [])),
            env=self._env(data),
            shared_cache=self._store(data.get('shared_cache', '')),
            cache_ignores=tuple(data.get('cache_ignores', ())),
            launcher=data.get('launcher') or _callers_launcher(),
            mode=Mode(data.get('mode', 'auto')),
            kinds=kinds_named(data.get('kinds', ())) or KINDS,
            overrides=tuple(map(self._override, data.get('overrides', ()))),
            grouping=grouping,
            source_map={
                os.path.normpath(self.expand(old)): self.path(new)
                for old, new in data.get('source_map', {}).items()
            },
            debugger=self._program(debug.pop('debugger', 'gdb')),
            launch_properties=debug,
            junit=JUnitStyle(**data.get('junit', {})),
            **{key: data[key] for key in _PLAIN_KEYS if key in data},
        )

    def _paths(self, texts: list[str]) -> tuple[str, ...]:
        return tuple(map(self.path, texts))

    def _glob(self, text: str) -> str:
        """Keep a glob relative, since the workspace's own path may hold wildcard characters."""
        return os.path.relpath(self.path(text), self._root)

    def _store(self, text: str) -> str:
        check_store(text, f'{self._file}: shared_cache')
        return text if '://' in text or not text else self.path(text)

    def _program(self, text: str) -> str:
        return self.path(text) if '/' in text else text

    def _command(self, given: str | list[str]) -> tuple[str, ...]:
        try:
            words = shlex.split(given) if isinstance(given, str) else given
        except ValueError as error:
            raise UsageError(f'{self._file}: build_command: {error}') from None
        return tuple(map(self.expand, words))

    def _env(self, data: dict[str, Any]) -> dict[str, str | None]:
        def text(value: Any) -> str | None:
            if value is None:
                return None
            return self.expand(value) if isinstance(value, str) else json.dumps(value)

        return {name: text(value) for name, value in data.get('env', {}).items()}

    def _override(self, data: dict[str, Any]) -> Override:
        mode = Mode(data['mode']) if 'mode' in data else None
        where = f'{self._file}: the override for {data["match"]!r}'
        if 'until' in data and 'quarantine' not in data:
            raise UsageError(f'{where} has until, so it needs quarantine with a reason')
        try:
            until = date(*map(int, data['until'].split('-'))) if 'until' in data else None
        except ValueError:
            raise UsageError(f'{where}: until: {data["until"]} is no day') from None
        parsed = {'match': self.expand(data['match']), 'mode': mode, 'until': until}
        return Override(**{**data, **parsed})

    def _executables(self, entries: list[Any], grouping: Grouping) -> tuple[Executable, ...]:
        found: dict[str, Executable] = {}
        for index, entry in enumerate(entries):
            if entry['id'] in found:
                raise UsageError(
                    f'{self._file}: executables[{index}].id: duplicate id {entry["id"]!r}; '
                    'give each entry its own'
                )
            found[entry['id']] = Executable(
                id=entry['id'],
                path=self.path(entry['path']),
                group=entry.get('group'),
                package=entry.get('package'),
                args=tuple(map(self.expand, entry['args'])) if 'args' in entry else None,
                cwd=self.path(entry['cwd']) if 'cwd' in entry else None,
                env=self._env(entry),
                timeout=entry.get('timeout'),
                grouping=self._grouping(entry, grouping),
            )
        return tuple(found.values())

    def _grouping(self, data: dict[str, Any], base: Grouping) -> Grouping:
        if 'split_by' in data:
            is_regex = isinstance(data['split_by'], dict)
            text = data['split_by']['regex'] if is_regex else data['split_by']
            base = replace(base, nest_by='split', split_by=text, split_is_regex=is_regex)
            try:
                cutter(text, is_regex)
            except UsageError as error:
                raise UsageError(f'{self._file}: split_by: {error}') from None
        return replace(base, **{key: data[key] for key in ('group_by', 'nest_by') if key in data})
