"""Starts a test under gdb or gdbserver with the test's own environment."""

import json
import os
import shlex
import sys
from collections.abc import Mapping
from pathlib import Path

from gtest_explorer.debugging.stacks import SYSTEM_CODE
from gtest_explorer.model import Case, Command
from gtest_explorer.system import exec_with_environment


def traceable(env: Mapping[str, str]) -> dict[str, str]:
    """Return the environment with leak checks off, as they fail under a debugger."""
    options = [*filter(None, [env.get('LSAN_OPTIONS')]), 'detect_leaks=0']
    return {**env, 'LSAN_OPTIONS': ':'.join(options)}


def environment_wrapper(command: Command, folder: Path) -> list[str]:
    """Return the words that gdb puts before the program, to start it as `command` says."""
    file = folder / 'command.json'
    argv = [command.program, *command.args]
    file.write_text(json.dumps({'argv': argv, 'cwd': command.cwd, 'env': traceable(command.env)}))
    return [sys.executable, '-I', '-S', exec_with_environment.__file__, str(file)]


def gdb_environment() -> dict[str, str]:
    """Return gdb's own environment. It quotes arguments for sh, whatever the user's shell is."""
    return {**os.environ, 'SHELL': '/bin/sh'}


def start_commands(command: Command, folder: Path) -> list[str]:
    return [
        'set startup-with-shell on',
        f'set exec-wrapper {shlex.join(environment_wrapper(command, folder))}',
    ]


def as_options(commands: list[str], option: str = '-ex') -> list[str]:
    return [word for command in commands for word in (option, command)]


def break_command(case: Case, body_pattern: str) -> str:
    """Return the command that stops at the start of a case, or else of the program."""
    if body_pattern:
        return f'rbreak {body_pattern}'
    file = json.dumps(os.path.basename(case.file), ensure_ascii=False)
    return f'break -source {file} -line {case.line + 1}' if case.file else 'break main'


def users_frame_command(own_functions: str, folder: Path) -> str:
    """Return the command after which each trap shows the first frame in the user's code."""
    script = folder / 'users_frame.py'
    source = Path(__file__).with_name('inside') / 'gdb_users_frame.py'
    call = f'show_users_frame_at_traps({own_functions!r}, {SYSTEM_CODE!r})'
    script.write_text(f'{source.read_text()}\n{call}\n')
    return f'source {script}'
