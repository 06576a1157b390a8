"""Starts a test under lldb with the test's own arguments, directory and environment."""

import os
import re

from gtest_explorer.debugging.gdb import traceable
from gtest_explorer.debugging.stacks import SYSTEM_CODE
from gtest_explorer.errors import UsageError
from gtest_explorer.model import Case, Command


def start_commands(command: Command) -> list[str]:
    """Return the lldb commands that set the arguments, folder and environment of `command`."""
    env = traceable(command.env)
    changed = [f'{name}={value}' for name, value in env.items() if os.environ.get(name) != value]
    removed = sorted(os.environ.keys() - env.keys())
    settings = {'env-vars': changed, 'unset-env-vars': removed, 'run-args': command.args}
    return [
        # An ordinary run has it on, and containers refuse to turn it off.
        'settings set target.disable-aslr false',
        'settings set target.inherit-env true',
        *(
            f'settings set -- target.{name} {" ".join(map(quoted, words))}'
            for name, words in settings.items()
            if words
        ),
        f'platform settings --working-dir {quoted(command.cwd)}',
    ]


def failure_commands(own_functions: str) -> list[str]:
    """Return the commands that select the user's frame, once a failure has stopped the test."""
    users = (
        'f for f in lldb.thread if f.line_entry.IsValid() and '
        f'not re.search({own_functions + "|raise$|pthread_kill"!r}, f.name or "") and '
        f'not re.search({SYSTEM_CODE!r}, f.line_entry.file.fullpath)'
    )
    select = f'import re; lldb.thread.SetSelectedFrame(next(({users}), lldb.frame).idx)'
    return [f'script {select}', 'frame select']


def quoted(text: str) -> str:
    """Quote text for lldb, which evaluates backticks even inside quotes."""
    if '\n' in text or '\r' in text:
        raise UsageError(f'lldb cannot pass on the line break in {text[:60]!r}; use gdb')
    return '"' + re.sub(r'["\\`]', r'\\\g<0>', text) + '"'


def break_command(case: Case, body_pattern: str) -> str:
    """Return the command that stops at the start of a case, or else of the program."""
    if body_pattern:
        return f'breakpoint set --func-regex {quoted(body_pattern)}'
    place = f'--file {quoted(os.path.basename(case.file))} --line {case.line + 1}'
    return f'breakpoint set {place if case.file else "--name main"}'
