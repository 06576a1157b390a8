"""Starts a test under gdb or gdbserver with the test's own environment."""

import json
import os
import shlex
import sys
from collections.abc import Mapping
from pathlib import Path

from gtest_explorer.model import Command
from gtest_explorer.system import exec_with_environment

# Google Test would otherwise catch an exception before the debugger sees it.
DEBUG_FLAGS = ('--gtest_catch_exceptions=0',)


def traceable(env: Mapping[str, str]) -> dict[str, str]:
    """LeakSanitizer fails under ptrace. AddressSanitizer reads this variable too, and last."""
    options = [*filter(None, [env.get('LSAN_OPTIONS')]), 'detect_leaks=0']
    return {**env, 'LSAN_OPTIONS': ':'.join(options)}


def environment_wrapper(command: Command, folder: Path) -> list[str]:
    file = folder / 'command.json'
    argv = [command.program, *command.args]
    file.write_text(json.dumps({'argv': argv, 'cwd': command.cwd, 'env': traceable(command.env)}))
    return [sys.executable, '-I', '-S', exec_with_environment.__file__, str(file)]


def gdb_environment() -> dict[str, str]:
    """gdb quotes arguments for a POSIX shell, whatever the user's own shell is."""
    return {**os.environ, 'SHELL': '/bin/sh'}


def start_commands(command: Command, folder: Path) -> list[str]:
    return [
        'set startup-with-shell on',
        f'set exec-wrapper {shlex.join(environment_wrapper(command, folder))}',
    ]


def as_options(commands: list[str], option: str = '-ex') -> list[str]:
    return [word for command in commands for word in (option, command)]
