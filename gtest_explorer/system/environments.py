"""Builds the environment of a test: setup scripts first, then each registered change."""

import os
import shlex
import time
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from gtest_explorer.conditions import Change, Environment
from gtest_explorer.errors import ExplorerError
from gtest_explorer.model import Command, Target
from gtest_explorer.system.cache import Cache
from gtest_explorer.system.domains.environment import isolated
from gtest_explorer.system.files import text_of
from gtest_explorer.system.setup_inputs import TRACE_PROMPT, inputs_of
from gtest_explorer.system.supervisor import Captured, Supervisor

_SEPARATORS = {'string': '', 'path_list': ':', 'cmake_list': ';'}
OPERATIONS = frozenset(
    {'set', 'unset', 'reset'}
    | {f'{kind}_{end}' for kind in _SEPARATORS for end in ('append', 'prepend')}
)
# bash sets these for itself.
_SHELL_VARIABLES = ('_', 'SHLVL', 'PWD', 'OLDPWD')
# We set these for the trace.
_TRACE_VARIABLES = ('PS4', 'BASH_XTRACEFD', 'SHELLOPTS')
# Sourcing 500 packages takes a while, however short the limit on one listing is.
SETUP_SECONDS = 120


@dataclass(frozen=True)
class Sourced:
    """The environment after some setup scripts, or the first of them that failed."""

    env: Mapping[str, str]
    failed_script: str = ''
    failure: Captured | None = None


class Environments:
    """Sources each list of scripts once, for discovery and execution alike."""

    def __init__(self, supervisor: Supervisor, unwanted: Collection[str]) -> None:
        """No test inherits the variables in `unwanted`, but a registration may set them."""
        self._unwanted = unwanted
        self._refresh = False
        self._supervisor = supervisor
        self._sourced: dict[tuple[str, tuple[str, ...]], Sourced] = {}

    def source(self, root: str, scripts: tuple[str, ...], timeout: float) -> Sourced:
        """Source the scripts now, and remember the result for `resolve`."""
        sourced = self._cached_or_run(root, scripts, timeout) if scripts else Sourced(os.environ)
        env = {name: value for name, value in sourced.env.items() if name not in self._unwanted}
        self._sourced[root, scripts] = sourced = replace(sourced, env=env)
        return sourced

    def forget(self, *, refresh: bool) -> None:
        """Look at each script again when it is next needed. With `refresh`, ignore the cache."""
        self._sourced, self._refresh = {}, refresh

    def command_of(self, target: Target, domain: int | None = None) -> Command:
        """Return the target's command with its environment, isolated if it is given a domain."""
        env = self.resolve(target.conditions.environment)
        return replace(target.command, env=isolated(env, domain, target.ros.own_variables))

    def sourced(self, root: str, scripts: tuple[str, ...], timeout: float) -> Sourced:
        return self._sourced.get((root, scripts)) or self.source(root, scripts, timeout)

    def resolve(self, environment: Environment) -> dict[str, str]:
        sourced = self.sourced(environment.root, environment.scripts, SETUP_SECONDS)
        if sourced.failure:
            raise ExplorerError(
                f'the setup script {sourced.failed_script} {sourced.failure.ending}'
            )
        return apply_changes(sourced.env, environment.changes)

    def _cached_or_run(self, root: str, scripts: tuple[str, ...], timeout: float) -> Sourced:
        cache, callers = Cache(root, refresh=self._refresh), dict(os.environ)
        steady = sorted(each for each in callers.items() if each[0] not in _SHELL_VARIABLES)
        if changes := cache.get_result(key := ('environment', scripts, steady)):
            return Sourced(apply_changes(callers, changes))
        began = time.time_ns()
        sourced, trace = self._run_scripts(root, scripts, timeout)
        with suppress(OSError):  # What cannot be looked at is not cached.
            if not sourced.failure and (inputs := inputs_of(trace, root)):
                names = {name for name, _ in callers.items() ^ sourced.env.items()}
                changes = changes_from({name: sourced.env.get(name) for name in names})
                cache.prune()
                cache.put_result(key, changes, inputs, began)
        return sourced

    def _run_scripts(
        self, root: str, scripts: tuple[str, ...], timeout: float
    ) -> tuple[Sourced, str]:
        """Return the environment, and bash's trace of the scripts."""
        with self._supervisor.scratch() as folder:
            progress, dump, trace = folder / 'progress', folder / 'environment', folder / 'trace'
            lines = [
                f'echo {index} >|{shlex.quote(str(progress))}; source {shlex.quote(script)}\n'
                'gtest_explorer_code=$?; ((gtest_explorer_code == 0)) || exit $gtest_explorer_code'
                for index, script in enumerate(scripts)
            ]
            lines[:0] = [
                f'exec {{BASH_XTRACEFD}}>|{shlex.quote(str(trace))}; PS4={TRACE_PROMPT}; set -x'
            ]
            lines.append(f'set +x; /usr/bin/env -0 >|{shlex.quote(str(dump))}')
            bash = ['bash', '--noprofile', '--norc', '-c', '\n'.join(lines)]
            result = self._supervisor.capture(bash, root, os.environ, timeout)
            if result.code == 0 and dump.exists():
                return Sourced(_parse_dump(dump.read_bytes())), text_of(str(trace))
            return Sourced({}, scripts[int(text_of(str(progress)).strip() or 0)], result), ''


def changes_from(variables: Mapping[str, str | None]) -> tuple[Change, ...]:
    return tuple(
        Change('unset', name) if value is None else Change('set', name, value)
        for name, value in variables.items()
    )


def apply_changes(base: Mapping[str, str], changes: Iterable[Change]) -> dict[str, str]:
    """Apply CTest's OPERATIONS, `base` for its ENVIRONMENT, and `ament_append` for APPEND_ENV."""
    env = dict(base)
    unmodified = dict(base)
    for operation, name, value in changes:
        old = env.get(name, '')
        if operation == 'base':
            env[name] = unmodified[name] = value
        elif operation == 'set':
            env[name] = value
        elif operation == 'reset' and name in unmodified:
            env[name] = unmodified[name]
        elif operation in ('unset', 'reset'):
            env.pop(name, None)
        elif operation == 'ament_append':
            env[name] = f'{old.removesuffix(":")}:{value}'
        else:
            kind, _, end = operation.rpartition('_')
            separator = _SEPARATORS[kind] if old else ''
            env[name] = separator.join((old, value) if end == 'append' else (value, old))
    return env


def _parse_dump(dump: bytes) -> dict[str, str]:
    pairs = (entry.partition('=') for entry in os.fsdecode(dump).split('\0'))
    ours = _SHELL_VARIABLES + _TRACE_VARIABLES
    env = {name: value for name, _, value in pairs if name and name not in ours}
    return env | {name: os.environ[name] for name in ours if name in os.environ}


def without_profiles(env: Mapping[str, str], folder: Path) -> dict[str, str]:
    """Send coverage and profile data to `folder`, for a program that is only being listed."""
    return {
        **env,
        'GCOV_PREFIX': str(folder),
        'LLVM_PROFILE_FILE': f'{folder}/%p.profraw',
        'GMON_OUT_PREFIX': f'{folder}/gmon',
    }
