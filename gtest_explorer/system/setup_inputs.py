"""Works out which files a sourced environment came from, by bash's trace of the scripts."""

import glob
import os
import re
import shlex
import shutil
from collections.abc import Iterator
from itertools import pairwise

from gtest_explorer.system.files import text_of

# bash starts each traced command with this, once for each level of nesting.
TRACE_PROMPT = '\x01'
# Assignments hold long lists of folders, and read nothing.
_COMMAND = re.compile(
    r'^\x01+(?!\x01|\w+\+?=|export |eval |local |unset |for |case )(.*)', re.MULTILINE
)
_FILE_TEST = re.compile('-[defhLrswx]')
_BUILT_IN = frozenset({'[', 'test', 'echo', 'printf', 'pwd', 'true', 'false', 'cd', 'type'})
# These programs answer alike each time, or only set up tab completion.
_STEADY = re.compile(r'dirname|basename|uname|register-python-argcomplete3?')
# What a script can learn without a trace of it.
_UNTRACED = re.compile(
    r"""
    \$\(\s*<                                # a file's content
    | (?<!\\)\$\$                           # the process id; colcon's \$$name is not that
    | \$\{?(S?RANDOM|SECONDS|EPOCH|BASHPID)
    | \bset\s+\+\w*x                        # anything, with the trace turned off
    | [\w}")]/[^\s/:]*\*                    # the names in a folder
    """,
    re.VERBOSE,
)
_PREFIX_TOOL = re.compile(r'(.*)/_local_setup_util\w*\.py')


def inputs_of(trace: str, root: str) -> set[str] | None:
    """Return the files and folders that the scripts looked at; None if they used more."""
    inputs: set[str] = set()
    for line in dict.fromkeys(_COMMAND.findall(trace)):
        try:
            command, *words = shlex.split(line) or ['']
        except ValueError:  # A word goes on in the next line.
            command, *words = line.split()
        if command in ('.', 'source'):
            script = os.path.join(root, words[0])
            if not os.path.isfile(script) or _UNTRACED.search(text_of(script)):
                return None
            # Its folder too, as a script may source all that a folder holds.
            inputs |= {script, os.path.dirname(script)}
        elif command in ('[', '[[', 'test'):
            tested = (w for flag, w in pairwise(words) if _FILE_TEST.fullmatch(flag))
            inputs.update(os.path.join(root, each) for each in tested)
        elif words and (tool := _PREFIX_TOOL.fullmatch(words[0])):
            inputs |= {words[0], *_prefix_inputs(tool[1])}
        elif command in ('read', 'mapfile', 'readarray', 'command', 'exec') or _is_unsteady(
            command
        ):
            return None
    return inputs


def _is_unsteady(command: str) -> bool:
    is_program = '/' in command or (command not in _BUILT_IN and shutil.which(command))
    return bool(is_program) and not _STEADY.fullmatch(os.path.basename(command))


def _prefix_inputs(prefix: str) -> Iterator[str]:
    """Yield what the Python tool of colcon or ament reads in an install prefix."""
    yield prefix
    is_isolated = text_of(f'{prefix}/.colcon_install_layout').strip() == 'isolated'
    if is_isolated:
        for name in os.listdir(prefix):
            yield f'{prefix}/{name}/share/colcon-core/packages/{name}'
            yield from _hook_inputs(f'{prefix}/{name}', f'share/{name}/package.dsv')
        return
    for index in ('colcon-core/packages', 'ament_index/resource_index/package_run_dependencies'):
        yield f'{prefix}/share/{index}'
        yield from glob.glob(f'{glob.escape(prefix)}/share/{index}/*')
    yield f'{prefix}/share/ament_index/resource_index/packages'
    for name in glob.glob('*', root_dir=f'{prefix}/share'):
        yield from _hook_inputs(prefix, f'share/{name}/package.dsv')


def _hook_inputs(prefix: str, name: str) -> Iterator[str]:
    """Yield a .dsv file, those that it leads to, and the paths whose presence they ask about."""
    pending, seen = [os.path.join(prefix, name)], set()
    while pending:
        if (file := pending.pop()) in seen:
            continue
        seen.add(file)
        yield file
        for kind, *values in (line.split(';') for line in text_of(file).splitlines()):
            if kind == 'source' and values:
                pending.append(os.path.join(prefix, f'{os.path.splitext(values[0])[0]}.dsv'))
            elif kind.startswith('set') or kind.endswith('if-exists'):
                yield from (os.path.join(prefix, value) for value in values[1:])
