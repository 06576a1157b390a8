"""Builds the environment of a test: setup scripts first, then each registered change."""

import os
import shlex
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from gtest_explorer.discovery.findings import Findings
from gtest_explorer.settings.model import Settings
from gtest_explorer.system.files import exists
from gtest_explorer.system.supervisor import Supervisor

_SEPARATORS = {'string': '', 'path_list': ':', 'cmake_list': ';'}
OPERATIONS = frozenset(
    {'set', 'unset', 'reset'}
    | {f'{kind}_{end}' for kind in _SEPARATORS for end in ('append', 'prepend')}
)
# bash sets these for itself.
_SHELL_VARIABLES = ('_', 'SHLVL', 'PWD', 'OLDPWD')
# Sourcing 500 packages takes a while, however short the limit on one listing is.
_MIN_SETUP_SECONDS = 120


class Change(NamedTuple):
    """One of CTest's OPERATIONS, or `base` for its ENVIRONMENT, or `ament_append`."""

    operation: str
    name: str
    value: str = ''


def changes_from(variables: Mapping[str, str | None]) -> tuple[Change, ...]:
    return tuple(
        Change('unset', name) if value is None else Change('set', name, value)
        for name, value in variables.items()
    )


def apply_changes(base: Mapping[str, str], changes: Iterable[Change]) -> dict[str, str]:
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


def workspace_environment(
    settings: Settings, supervisor: Supervisor, subject: str, findings: Findings
) -> dict[str, str]:
    """Source the setup scripts. One that fails is reported, and the rest are sourced again."""
    scripts = list(settings.setup_scripts)
    workspace_script = os.path.join(settings.install_base, 'setup.bash')
    findings.depend_on(*scripts, workspace_script)
    with findings.looking_at(subject):
        if settings.source_workspace and exists(workspace_script):
            scripts.append(workspace_script)
    timeout = settings.discovery_timeout
    while scripts:
        with supervisor.scratch() as folder:
            progress, dump = folder / 'progress', folder / 'environment'
            lines = [
                f'echo {index} >|{shlex.quote(str(progress))}; source {shlex.quote(script)}\n'
                'gtest_explorer_code=$?; ((gtest_explorer_code == 0)) || exit $gtest_explorer_code'
                for index, script in enumerate(scripts)
            ]
            lines.append(f'/usr/bin/env -0 >|{shlex.quote(str(dump))}')
            only_ours = scripts == [workspace_script]
            limit = max(timeout, _MIN_SETUP_SECONDS) if timeout and only_ours else timeout
            bash = ['bash', '--noprofile', '--norc', '-c', '\n'.join(lines)]
            result = supervisor.capture(bash, settings.root, os.environ, limit)
            if result.code == 0 and dump.exists():
                for script in scripts:
                    findings.note(script, 'sourced')
                return _parse_dump(dump.read_bytes())
            reached = progress.read_text().strip() if progress.exists() else ''
        script = scripts.pop(int(reached or 0))
        findings.error(subject, f'the setup script {script} {result.ending}', result.output)
    return dict(os.environ)


def _parse_dump(dump: bytes) -> dict[str, str]:
    pairs = (entry.partition('=') for entry in os.fsdecode(dump).split('\0'))
    env = {name: value for name, _, value in pairs if name and name not in _SHELL_VARIABLES}
    return env | {name: os.environ[name] for name in _SHELL_VARIABLES if name in os.environ}
