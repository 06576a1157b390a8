"""Builds the environment of a test: setup scripts first, then each registered change."""

import os
import shlex
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import cast

from gtest_explorer.conditions import Change, Environment
from gtest_explorer.errors import ExplorerError
from gtest_explorer.expressions import expression
from gtest_explorer.inputs.memo import Answer, Memo
from gtest_explorer.inputs.variables import CREDENTIALS_VARIABLE, steady
from gtest_explorer.model import Command, Target
from gtest_explorer.observations import Observation
from gtest_explorer.plain_data import dataclass, replace
from gtest_explorer.system.accesses import encoded, files_among
from gtest_explorer.system.descendants import MARK_VARIABLE
from gtest_explorer.system.domains.environment import isolated
from gtest_explorer.system.files import text_of
from gtest_explorer.system.observer import outputs_of
from gtest_explorer.system.supervisor import Captured, Supervisor

_SEPARATORS = {'string': '', 'path_list': ':', 'cmake_list': ';'}
OPERATIONS = frozenset(
    {'set', 'unset', 'reset'}
    | {f'{kind}_{end}' for kind in _SEPARATORS for end in ('append', 'prepend')}
)
# bash and we set these for the process that sources the scripts.
_NOT_SOURCED = ('', '_', 'SHLVL', 'PWD', 'OLDPWD', MARK_VARIABLE)
# A script can learn the time or a random number in these ways, without opening a file.
_CHANCE = expression(r'(?<!\\)\$\$|\b(S?RANDOM|SECONDS|EPOCH\w+|BASHPID)\b')
_CHANCE_PROGRAMS = ('/date', '/shuf', '/uuidgen', '/mktemp')
# Without the library path, the loader has no need to search each package's folder for `env`.
_PRINT_VARIABLES = r"""{
[[ -v LD_LIBRARY_PATH && ${LD_LIBRARY_PATH@a} == *x* ]] &&
  builtin printf 'LD_LIBRARY_PATH=%s\0' "$LD_LIBRARY_PATH"
builtin export -n LD_LIBRARY_PATH; /usr/bin/env -0; }"""
# Sourcing 500 packages takes a while, however short the limit on one listing is.
SETUP_SECONDS = 120


@dataclass(frozen=True)
class Sourced:
    """The environment after some setup scripts, or the first of them that failed."""

    env: Mapping[str, str]
    failed_script: str = ''
    failure: Captured | None = None
    # What the scripts read; None if that is unknown.
    inputs: bytes | None = b''


class Environments:
    """Sources each list of scripts once. Each discovery has its own."""

    def __init__(
        self,
        supervisor: Supervisor,
        unwanted: Collection[str],
        *,
        refresh: bool = False,
        base: Mapping[str, str] = os.environ,
    ) -> None:
        """No test inherits the variables in `unwanted`, but a registration may set them."""
        self._unwanted = {*unwanted, CREDENTIALS_VARIABLE}
        self._refresh = refresh
        self._base = dict(base)
        self._volatile = dict(self._base.items() - steady(self._base).items())
        self._supervisor = supervisor
        self._sourced: dict[tuple[str, tuple[str, ...]], Sourced] = {}

    def resolve(self, environment: Environment) -> dict[str, str]:
        if (env := environment.sourced) is None:
            sourced = self.sourced(environment.root, environment.scripts, SETUP_SECONDS)
            if sourced.failure:
                fault = f'{sourced.failed_script} {sourced.failure.ending}'
                raise ExplorerError(f'the setup script {fault}')
            env = sourced.env
        return apply_changes(env, environment.changes)

    def sourced(self, root: str, scripts: tuple[str, ...], timeout: float) -> Sourced:
        if (key := (root, scripts)) not in self._sourced:
            found = self._recall(root, scripts, timeout) if scripts else Sourced(self._base)
            env = {**self._volatile, **found.env}
            env = {name: value for name, value in env.items() if name not in self._unwanted}
            self._sourced[key] = replace(found, env=env)
        return self._sourced[key]

    def _recall(self, root: str, scripts: tuple[str, ...], timeout: float) -> Sourced:
        def work() -> Answer:
            sourced = self._run_scripts(root, scripts, timeout)
            return Answer(sourced, not sourced.failure)

        memo = Memo(root, refresh=self._refresh)
        entry = memo.recall(('environment', scripts), work, self._base, _lasting_inputs)
        return replace(cast(Sourced, entry.value), inputs=entry.inputs)

    def _run_scripts(self, root: str, scripts: tuple[str, ...], timeout: float) -> Sourced:
        with self._supervisor.scratch() as folder:
            progress, dump = folder / 'progress', folder / 'environment'
            lines = [
                f'echo {index} >|{shlex.quote(str(progress))}; source {shlex.quote(script)}\n'
                'gtest_explorer_code=$?; ((gtest_explorer_code == 0)) || exit $gtest_explorer_code'
                for index, script in enumerate(scripts)
            ]
            lines.append(f'{_PRINT_VARIABLES} >|{shlex.quote(str(dump))}')
            for first_line, env in _ways_to_start_bash(steady(self._base)):
                bash = ['bash', '--noprofile', '--norc', '-c', first_line + '\n'.join(lines)]
                result = self._supervisor.capture(bash, root, env, timeout)
                if progress.exists():
                    break
            if result.code != 0 or not dump.exists():
                return Sourced({}, scripts[int(text_of(str(progress)).strip() or 0)], result)
            pairs = (entry.partition('=') for entry in text_of(str(dump)).split('\0'))
            return Sourced({name: value for name, _, value in pairs if name not in _NOT_SOURCED})


def _ways_to_start_bash(env: dict[str, str]) -> Iterator[tuple[str, dict[str, str]]]:
    """Yield a first command and an environment. The quicker way comes first, and may not start."""
    if 'LD_LIBRARY_PATH' in env and 'BASH_ENV' not in env:
        others = dict(env)
        yield f'export LD_LIBRARY_PATH={shlex.quote(others.pop("LD_LIBRARY_PATH"))}; ', others
    yield '', env


def _lasting_inputs(seen: Observation) -> bytes | None:
    """Add what the scripts have written. Return None if they may give other values each time."""
    paths = {each.path for each in files_among(seen.inputs)}
    scripts = (text_of(each) for each in paths if each.endswith(('.sh', '.bash')))
    if any(each.endswith(_CHANCE_PROGRAMS) for each in paths) or any(map(_CHANCE.search, scripts)):
        return None
    return seen.inputs + encoded(outputs_of(seen))


def changes_from(variables: Mapping[str, str | None]) -> tuple[Change, ...]:
    return tuple(
        Change('unset', name) if value is None else Change('set', name, value)
        for name, value in variables.items()
    )


def command_of(
    target: Target, domain: int | None = None, env: Mapping[str, str] | None = None
) -> Command:
    """Return the target's command with its environment, isolated if it is given a domain."""
    given = target.conditions.environment
    env = apply_changes(given.sourced or {}, given.changes) if env is None else env
    return replace(target.command, env=isolated(env, domain, target.ros.own_variables))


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


def for_listing(env: Mapping[str, str], folder: Path) -> dict[str, str]:
    """Return the environment of a listing, whose coverage and profile data go to `folder`."""
    return {
        **steady(env),
        'GCOV_PREFIX': str(folder),
        'LLVM_PROFILE_FILE': f'{folder}/%p.profraw',
        'GMON_OUT_PREFIX': f'{folder}/gmon',
    }
