"""Writes a launch configuration, with which VS Code debugs one case."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from gtest_explorer import frameworks
from gtest_explorer.debugging import gdb, lldb
from gtest_explorer.errors import UsageError
from gtest_explorer.model import Case, Command, Target
from gtest_explorer.options import DebugOptions
from gtest_explorer.system.elf import FileKind, file_kind

# These would start something other than the case as it ordinarily runs, or build first.
_PROTECTED = frozenset(
    {'type', 'request', 'program', 'args', 'cwd', 'env', 'environment', 'envFile', 'linux'}
    | {'preLaunchTask', 'postDebugTask', 'cargo', 'coreDumpPath', 'customLaunchSetupCommands'}
    | {'targetCreateCommands', 'processCreateCommands'}
)


def adapter_for(target: Target, installed: Sequence[str], debugger: str) -> str:
    """Return the type of the debug adapter to use. `debugger` is the settings' choice."""
    kind = frameworks.of(target).debugger
    if kind == 'native' and file_kind(target.command.program) is FileKind.NATIVE:
        wanted = ['lldb'] * ('lldb' in os.path.basename(debugger)) + ['cppdbg', 'lldb', 'gdb']
        needed = 'the C/C++ extension, CodeLLDB, or gdb 14 or later'
    elif kind in ('', 'native') or target.binary.why_whole:
        raise UsageError(f'{target.id} cannot be debugged: {target.binary.why_whole}')
    else:
        wanted, needed = ['debugpy'], 'the Python Debugger extension'
    if not (adapter := next((each for each in wanted if each in installed), '')):
        raise UsageError(f'to debug {target.id}, install {needed}')
    return adapter


def launch_configuration(
    kind: str,
    target: Target,
    case: Case,
    command: Command,
    options: DebugOptions,
    properties: Mapping[str, Any],
) -> tuple[dict[str, Any], list[str]]:
    """Return a configuration for that type of adapter, and warnings about what it leaves out."""
    body = frameworks.of(target).body_pattern(case)
    env = gdb.traceable(command.env)
    changed = {name: value for name, value in sorted(env.items()) if os.environ.get(name) != value}
    configuration: dict[str, Any] = {
        'name': case.id,
        'type': kind,
        'request': 'launch',
        'program': command.program,
        'args': list(command.args),
        'cwd': command.cwd,
    }
    if kind == 'gdb':
        return configuration | {'env': env}, []
    if kind == 'debugpy':
        return _for_python(configuration, command), []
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


def _for_python(configuration: dict[str, Any], command: Command) -> dict[str, Any]:
    place = command.args.index('-m')
    return {name: value for name, value in configuration.items() if name != 'program'} | {
        'python': command.program,
        'pythonArgs': command.args[:place],
        'module': command.args[place + 1],
        'args': command.args[place + 2 :],
        'env': {**dict.fromkeys(os.environ), **command.env},  # null unsets a variable.
        'console': 'internalConsole',
        'justMyCode': False,  # colcon's install folder would count as a library.
    }
