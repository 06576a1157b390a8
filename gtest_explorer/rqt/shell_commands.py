"""Builds and starts the commands for rerunning, debugging and editing a test.

Ids and paths come from a server, so they are always quoted or passed as separate arguments.
"""

import os
import shlex
import shutil
import subprocess
import threading
from collections.abc import Sequence

from gtest_explorer import frameworks
from gtest_explorer.debugging.editors import desktop_editor, editor_command
from gtest_explorer.diagnoses import Diagnosis
from gtest_explorer.errors import UsageError
from gtest_explorer.invocations import PROGRAM, as_pattern, command_line
from gtest_explorer.model import Case, Listing
from gtest_explorer.settings.loading import DEFAULT_FILES

# Terminal programs, each with the option that precedes the command to run.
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
_TERMINAL_EDITORS = frozenset({'hx', 'micro', 'nano', 'nvim', 'vi', 'vim'})
# Keeps the window open after an error, so that it can be read. Ctrl-C reaches only the command.
_HOLD_ON_ERROR = 'trap : INT; "$@"; test $? -le 1 || { echo "Press Enter to close."; read line; }'


def rerun_command(server: str, ids: Sequence[str], *, disabled: bool) -> str:
    """Return the shell command that runs `ids` on `server`; `disabled` adds --run-disabled."""
    flags = ['--server', server, *['--run-disabled'] * disabled]
    return command_line('run', *flags, *map(as_pattern, ids))


def debug_command(case: Case, listing: Listing, debugger: str, *, at_failure: bool) -> list[str]:
    """Return the arguments of a command that debugs `case` and stops at its start or failure."""
    words = [
        PROGRAM,
        'debug',
        as_pattern(case.id),
        '--break-on-failure' if at_failure else '--break',
    ]
    target = next(each for each in listing.targets if each.id == case.target_id)
    words += [f'--debugger={debugger}'] if frameworks.of(target).debugger == 'native' else []
    words += [f'--kind={case.kind or target.kind}']
    for workspace in listing.workspaces:
        words.append(f'--workspace={workspace.path}')
        usual = ('', *(os.path.join(workspace.path, name) for name in DEFAULT_FILES))
        if workspace.settings_file not in usual:
            words.append(f'--config={workspace.settings_file}')
    return words


def flags_after(found: Diagnosis | None) -> list[str]:
    """Return the flags with which `debug` first runs the culprits of a diagnosis."""
    after = [f'--after={as_pattern(each)}' for each in found.debug_after] if found else []
    return [*after, f'--shuffle={found.seed}'] if found and after and found.seed else after


def through_ssh(host: str, command: Sequence[str]) -> str:
    """Return a shell command that runs `command` on `host`.

    It uses an interactive shell there, since people source ROS in their .bashrc.
    """
    remote = shlex.join(['bash', '-ic', shlex.join(command)])
    return shlex.join(['ssh', '-t', '--', host, remote])


def start_in_terminal(command: Sequence[str]) -> None:
    """Run `command` in a new terminal window. Raise UsageError if none can be started."""
    names = [*filter(None, [os.environ.get('TERMINAL')]), *_TERMINALS]
    if not (terminal := next(filter(shutil.which, names), None)):
        raise UsageError('No terminal program was found: set TERMINAL, or run this yourself:')
    option = _TERMINALS.get(os.path.basename(terminal), '-e')
    _start([terminal, option, 'sh', '-c', _HOLD_ON_ERROR, PROGRAM, *command])


def start_editor(file: str, line: int) -> None:
    """Open the user's editor at that line, in a terminal unless it has a window of its own."""
    if os.environ.get('VISUAL', '').strip() or os.environ.get('EDITOR', '').strip():
        command = editor_command(file, line)
        has_window = os.path.basename(command[0]) in _WINDOWED_EDITORS
    elif editor := desktop_editor(file) or next(
        filter(shutil.which, sorted(_WINDOWED_EDITORS)), ''
    ):
        command = editor_command(file, line, {'EDITOR': editor})
        has_window = os.path.basename(command[0]) not in _TERMINAL_EDITORS
    else:
        raise UsageError(
            "No editor was found. Choose one for text files in your desktop's settings."
        )
    (_start if has_window else start_in_terminal)(command)


def _start(command: Sequence[str]) -> None:
    """Start `command` in its own session without waiting. A thread reaps it."""
    try:
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, start_new_session=True)
    except (OSError, ValueError) as error:
        raise UsageError(f'{command[0]} cannot be started: {error}') from None
    threading.Thread(target=process.wait, daemon=True).start()
