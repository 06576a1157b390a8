"""Opens a source file in the user's editor."""

import os
import shlex
from collections.abc import Mapping

from gtest_explorer.errors import UsageError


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
