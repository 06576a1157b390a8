"""Hands one case to VS Code's debuggers, or to an editor."""

import os
import shlex
from collections.abc import Mapping
from typing import Any

from gtest_explorer.errors import NothingSelected, UsageError
from gtest_explorer.gtest.flags import with_flags
from gtest_explorer.gtest.symbols import body_pattern
from gtest_explorer.model import Case, Listing, Target
from gtest_explorer.options import DebugOptions
from gtest_explorer.running import gdb
from gtest_explorer.running.debugger import debug_flags
from gtest_explorer.running.invocation import environment_of, selection_flags
from gtest_explorer.running.job import Job, Policy

_MOST_LISTED = 30
# These would start something other than the case as it ordinarily runs, or build first.
_PROTECTED = frozenset(
    {'type', 'request', 'program', 'args', 'cwd', 'env', 'environment', 'envFile', 'linux'}
    | {'preLaunchTask', 'postDebugTask', 'cargo', 'coreDumpPath', 'customLaunchSetupCommands'}
    | {'targetCreateCommands', 'processCreateCommands'}
)


def only_case(listing: Listing) -> Case:
    if not listing.cases:
        raise NothingSelected(listing.advice)
    if len(listing.cases) == 1:
        return listing.cases[0]
    ids = [case.id for case in listing.cases[:_MOST_LISTED]]
    ids += ['...'] if len(listing.cases) > _MOST_LISTED else []
    raise UsageError('\n  '.join([f'{len(listing.cases)} cases match; choose one:', *ids]))


def launch_configuration(
    kind: str,
    target: Target,
    case: Case,
    domain: int | None,
    options: DebugOptions,
    properties: Mapping[str, Any],
) -> tuple[dict[str, Any], list[str]]:
    """Return a configuration for `cppdbg` or `lldb`, and warnings about what it leaves out."""
    job = Job(target, (case,), Policy(run_disabled=True))
    filter_, flags = selection_flags(job)
    flags = [f'--gtest_filter={filter_}', *flags, *debug_flags(options)]
    env = gdb.traceable(environment_of(job, domain))
    changed = {name: value for name, value in sorted(env.items()) if os.environ.get(name) != value}
    configuration: dict[str, Any] = {
        'name': case.id,
        'type': kind,
        'request': 'launch',
        'program': target.command.program,
        'args': list(with_flags(target.command.args, flags)),
        'cwd': target.command.cwd,
    }
    if kind == 'cppdbg':
        variables = [{'name': name, 'value': value} for name, value in changed.items()]
        configuration |= {'environment': variables, 'MIMode': 'gdb'}
        commands = [f'rbreak {body_pattern(case)}'] * options.break_at_start
        commands += ['set follow-fork-mode child'] * options.follow_child
        start = {'setupCommands': [{'text': command} for command in commands]}
    else:
        configuration['env'] = changed
        commands = [f"breakpoint set -r '{body_pattern(case)}'"] * options.break_at_start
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


def editor_command(file: str, line: int, env: Mapping[str, str] = os.environ) -> list[str]:
    """Return the command that opens `file` at `line` in $VISUAL or $EDITOR."""
    editor = env.get('VISUAL', '').strip() or env.get('EDITOR', '').strip()
    if not editor:
        raise UsageError('set VISUAL or EDITOR to your editor, or use `open --print`')
    try:
        words = [editor] if os.path.isfile(editor) else shlex.split(editor)
    except ValueError as error:
        raise UsageError(f'the editor command {editor!r} cannot be read: {error}') from None
    name = os.path.basename(words[0])
    file = os.path.abspath(file)  # So that it is never taken for an option or an editor command.
    if name in ('code', 'code-insiders', 'codium', 'cursor'):
        return [*words, '--goto', f'{file}:{line}']
    if name in ('subl', 'hx', 'zed'):
        return [*words, f'{file}:{line}']
    if name in ('kate', 'clion'):
        return [*words, '--line', str(line), file]
    return [*words, f'+{line}', file]
