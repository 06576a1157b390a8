"""Starts a test under lldb with the test's own arguments, directory and environment."""

import os
import re

from gtest_explorer.debugging.gdb import traceable
from gtest_explorer.errors import UsageError
from gtest_explorer.model import Command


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


def quoted(text: str) -> str:
    """Quote text for lldb, which evaluates backticks even inside quotes."""
    if '\n' in text or '\r' in text:
        raise UsageError(f'lldb cannot pass on the line break in {text[:60]!r}; use gdb')
    return '"' + re.sub(r'["\\`]', r'\\\g<0>', text) + '"'
