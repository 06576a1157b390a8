"""Opens a source file in the user's editor."""

import os
import re
import shlex
import subprocess
from collections.abc import Mapping
from contextlib import suppress

from gtest_explorer.errors import UsageError
from gtest_explorer.system.files import text_of


def desktop_editor(file: str) -> str:
    """Return the command of the program that the desktop opens such a file with, or nothing."""
    home = os.environ.get('XDG_DATA_HOME') or os.path.expanduser('~/.local/share')
    folders = home, *(os.environ.get('XDG_DATA_DIRS') or '/usr/local/share:/usr/share').split(':')
    for type_ in ('text/x-python' if file.endswith('.py') else 'text/x-c++src', 'text/plain'):
        with suppress(OSError, subprocess.SubprocessError):
            name = subprocess.check_output(
                ['xdg-mime', 'query', 'default', type_], text=True, timeout=5
            ).strip()
            entries = (text_of(f'{each}/applications/{name}') for each in folders if name)
            if command := re.search(r'^Exec=(.*)', ''.join(entries), re.MULTILINE):
                return re.sub(r' *%[a-zA-Z]', '', command[1])
    return ''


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
    if name in ('kate', 'kwrite', 'clion', 'mousepad'):
        return [*words, '--line', str(line), file]
    return [*words, f'+{line}', file]
