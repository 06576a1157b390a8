"""Writes a launch configuration, with which VS Code debugs one case."""

import os
from collections.abc import Mapping
from typing import Any

from gtest_explorer import frameworks
from gtest_explorer.debugging import gdb, lldb
from gtest_explorer.jobs import Job, Policy
from gtest_explorer.model import Case, Command, Target
from gtest_explorer.options import DebugOptions

# These would start something other than the case as it ordinarily runs, or build first.
_PROTECTED = frozenset(
    {'type', 'request', 'program', 'args', 'cwd', 'env', 'environment', 'envFile', 'linux'}
    | {'preLaunchTask', 'postDebugTask', 'cargo', 'coreDumpPath', 'customLaunchSetupCommands'}
    | {'targetCreateCommands', 'processCreateCommands'}
)


def launch_configuration(
    kind: str,
    target: Target,
    case: Case,
    plain: Command,
    options: DebugOptions,
    properties: Mapping[str, Any],
) -> tuple[dict[str, Any], list[str]]:
    """Return a configuration for `cppdbg` or `lldb`, and warnings about what it leaves out."""
    job = Job(target, (case,), Policy(run_disabled=True))
    framework = frameworks.of(target)
    command, body = (
        framework.debug_command(job, plain, options, None),
        framework.body_pattern(case),
    )
    env = gdb.traceable(command.env)
    changed = {name: value for name, value in sorted(env.items()) if os.environ.get(name) != value}
    configuration: dict[str, Any] = {
        'name': case.id,
        'type': kind,
        'request': 'launch',
        'program': target.command.program,
        'args': list(command.args),
        'cwd': target.command.cwd,
    }
    if kind == 'cppdbg':
        variables = [{'name': name, 'value': value} for name, value in changed.items()]
        configuration |= {'environment': variables, 'MIMode': 'gdb'}
        commands = [gdb.break_command(case, body)] * options.break_at_start
        commands += ['set follow-fork-mode child'] * options.follow_child
        start = {'setupCommands': [{'text': command} for command in commands]}
    else:
        configuration['env'] = changed
        commands = [lldb.break_command(case, body)] * options.break_at_start
        commands += ['settings set target.process.follow-fork-mode child'] * options.follow_child
        start = {'preRunCommands': commands}  # type: ignore[dict-item]
    configuration |= {key: value for key, value in properties.items() if key not in _PROTECTED}
    for key, value in start.items():
        if value:
            configuration[key] = [*configuration.get(key, ()), *value]
    warnings = [f'debug.{kind}.{key} is ignored' for key in properties if key in _PROTECTED]
    if removed := sorted(os.environ.keys() - env.keys()):
        warnings.append(f'a run also unsets {", ".join(removed)}, which VS Code cannot do')
    return configuration, warnings
