"""Commands that the panel shows or starts. A server's text is only ever an argument."""

import os
import shlex
import shutil
import subprocess
import threading
from collections.abc import Sequence

from gtest_explorer.debugging import editor_command
from gtest_explorer.errors import UsageError
from gtest_explorer.model import Case, Workspace
from gtest_explorer.settings.loading import DEFAULT_FILES

_PROGRAM = 'gtest-explore'
# Each with the option after which it takes a command as separate words.
_TERMINALS = {
    'x-terminal-emulator': '-e',
    'gnome-terminal': '--',
    'ptyxis': '--',
    'konsole': '-e',
    'xfce4-terminal': '-x',
    'xterm': '-e',
}
_WINDOWED_EDITORS = frozenset(
    {'clion', 'code', 'code-insiders', 'codium', 'cursor', 'gedit', 'gvim', 'kate', 'subl', 'zed'}
)
# Keeps the window open for an error message to be read. Ctrl-C is for the command.
_HOLD_ON_ERROR = 'trap : INT; "$@"; test $? -le 1 || { echo "Press Enter to close."; read line; }'


def rerun_command(server: str, ids: Sequence[str], *, disabled: bool) -> str:
    flags = ['--server', server, *['--run-disabled'] * disabled]
    return shlex.join([_PROGRAM, 'run', *flags, *map(_as_pattern, ids)])


def debug_command(case: Case, workspaces: Sequence[Workspace], debugger: str) -> list[str]:
    words = [_PROGRAM, 'debug', _as_pattern(case.id), '--break', f'--debugger={debugger}']
    for workspace in workspaces:
        words.append(f'--workspace={workspace.path}')
        usual = ('', *(os.path.join(workspace.path, name) for name in DEFAULT_FILES))
        if workspace.settings_file not in usual:
            words.append(f'--config={workspace.settings_file}')
    return words


def through_ssh(host: str, command: Sequence[str]) -> str:
    """An interactive shell, since that is where people source ROS."""
    remote = shlex.join(['bash', '-ic', shlex.join(command)])
    return shlex.join(['ssh', '-t', '--', host, remote])


def start_in_terminal(command: Sequence[str]) -> None:
    names = [*filter(None, [os.environ.get('TERMINAL')]), *_TERMINALS]
    if not (terminal := next(filter(shutil.which, names), None)):
        raise UsageError('No terminal program was found: set TERMINAL, or run this yourself:')
    option = _TERMINALS.get(os.path.basename(terminal), '-e')
    _start([terminal, option, 'sh', '-c', _HOLD_ON_ERROR, _PROGRAM, *command])


def start_editor(file: str, line: int) -> None:
    command = editor_command(file, line)
    (_start if os.path.basename(command[0]) in _WINDOWED_EDITORS else start_in_terminal)(command)


def _start(command: Sequence[str]) -> None:
    try:
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, start_new_session=True)
    except (OSError, ValueError) as error:
        raise UsageError(f'{command[0]} cannot be started: {error}') from None
    threading.Thread(target=process.wait, daemon=True).start()


def _as_pattern(id_: str) -> str:
    """A leading dash would make it an option."""
    return f'?{id_[1:]}' if id_.startswith('-') else id_
