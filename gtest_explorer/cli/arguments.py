"""The commands, with the flags that concern only the command line. flags.py adds the others."""

import argparse
import itertools
import re
from collections.abc import Callable, Sequence
from typing import Any

from gtest_explorer.cli import colcon_packages
from gtest_explorer.cli.completion import complete_cases
from gtest_explorer.cli.flags import add_declared_flags, group_named
from gtest_explorer.invocations import PROGRAM
from gtest_explorer.options import DEFAULT_BUDGET, RunOptions, declared_in
from gtest_explorer.selection.grouping import GROUP_BY, NEST_BY
from gtest_explorer.settings.model import SettingsSource

_COMMANDS = {
    'list': 'show the tests as a tree (the default)',
    'run': 'run tests',
    'debug': 'run one case under gdb, lldb or pdb',
    'diagnose': 'find out why one case fails',
    'open': "open a case's source in your editor",
    'show': 'show a stored run, or the slowest or flakiest cases',
    'serve': 'answer an editor, in JSON-RPC',
}
_OPERANDS = {'diagnose': 'PATTERN', 'open': 'PATTERN', 'show': '[RUN]', 'serve': '--stdio'}
# Without this, `--fail-fast PATTERN` would take the pattern for the number.
_OPTIONAL_NUMBERS = dict.fromkeys(('--slowest', '--flakiest', '--runs'), 20) | {
    option.flag: option.bare for _, option in declared_in(RunOptions) if option.bare is not None
}
_PATTERN_HELP = 'an id, FILE or FILE:LINE, a glob, a part of an id, or a folder'


class _ShowVersion(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        from importlib.metadata import version  # Slow to import.

        print(PROGRAM, version('gtest_explorer'))
        parser.exit()


def make_parser(
    only: str = '',
) -> tuple[argparse.ArgumentParser, dict[str, argparse.ArgumentParser]]:
    parser = argparse.ArgumentParser(
        PROGRAM,
        description='Find, run and debug the tests of a built workspace.',
        epilog=f'Options follow the command: see `{PROGRAM} COMMAND --help`.',
    )
    parser.add_argument('--version', action=_ShowVersion, nargs=0, help='print the version')
    return parser, add_commands(parser, only)


def add_commands(parser: Any, only: str = '') -> dict[str, argparse.ArgumentParser]:
    """Add every command with its options, or `only` one."""
    subparsers = parser.add_subparsers(dest='command', metavar='COMMAND')
    commands = {
        name: subparsers.add_parser(
            name, help=text, description=text, allow_abbrev=False, conflict_handler='resolve'
        )
        for name, text in _COMMANDS.items()
        if only in ('', name)
    }
    for name, add in (
        ('list', _list),
        ('run', _run),
        ('debug', _debug),
        ('diagnose', _diagnose),
        ('open', _open),
        ('show', _show),
        ('serve', _serve),
    ):
        if name not in commands:
            continue
        add(commands[name])
        # argparse would list every option here, and spend time on that at each start.
        commands[name].usage = f'{PROGRAM} {name} [options] {_OPERANDS.get(name, "[PATTERN ...]")}'
        add_declared_flags(commands[name], name)
        if name in ('list', 'run', 'diagnose', 'show'):
            commands[name].add_argument('--json', action='store_true', help='print JSON')
            commands[name].add_argument(
                '--server', metavar='NAME', help='work through this ROS node'
            )
    return commands


def parse(words: Sequence[str], *, in_colcon: bool) -> argparse.Namespace:
    words = list(words)
    if words[:1] in (['-h'], ['--help'], ['--version']):
        make_parser()[0].parse_args(words[:1])
    name = words.pop(0) if words and words[0] in _COMMANDS else 'list'
    _, commands = make_parser(only=name)
    words = _with_colcons_words_joined(words, commands[name])
    trailing: list[str] = []
    if '--' in words:
        words, trailing = words[: words.index('--')], words[words.index('--') + 1 :]
    for index, word in enumerate(words):
        if word in _OPTIONAL_NUMBERS and not re.fullmatch(
            r'-?\d+', ''.join(words[index + 1 :][:1])
        ):
            words[index] = f'{word}={_OPTIONAL_NUMBERS[word]}'
        elif word in ('--gtest-filter', '--regex', '--test-arg') and index + 1 < len(words):
            words[index : index + 2] = [f'{word}={words[index + 1]}']  # It may start with a dash.
    uses_graph = in_colcon and colcon_packages.needs_graph(words)
    if uses_graph:
        colcon_packages.add_graph_options(commands[name])
    arguments = commands[name].parse_intermixed_args(words)
    arguments.command, arguments.uses_graph, arguments.trailing = name, uses_graph, trailing
    if trailing and name != 'debug':
        arguments.patterns = [*getattr(arguments, 'patterns', ()), *trailing]
    return arguments


def _with_colcons_words_joined(words: list[str], parser: argparse.ArgumentParser) -> list[str]:
    """Turn `--pytest-args -k a` into `--pytest-args=-k --pytest-args=a`, up to our next option."""
    flags = {option.flag for _, option in declared_in(SettingsSource) if option.is_colcons}
    ours = {each for each in parser._option_string_actions if each.startswith('--')}
    joined, taker = [], ''
    for word in words:
        if word.partition('=')[0] in ours or word == '--' or colcon_packages.needs_graph([word]):
            taker = word if word in flags else ''
            joined += [] if taker else [word]
        else:
            joined.append(f'{taker}={word.lstrip()}' if taker else word)
    return joined


def report_named_in(words: Sequence[str], flag: str) -> str:
    """Return the file that `run` names after that flag, even among words that cannot be parsed."""
    split = [part for word in words for part in re.split(f'(?<=^{flag})=', word)]
    files = [after for word, after in itertools.pairwise(split) if word == flag]
    return files[-1] if files and 'run' in words and not files[-1].startswith('-') else ''


def _patterns(parser: argparse.ArgumentParser, count: str) -> None:
    patterns: Any = parser.add_argument(
        'patterns', nargs=count, metavar='PATTERN', help=_PATTERN_HELP
    )
    patterns.completer = complete_cases
    parser.add_argument('--refresh', action='store_true', help='list every binary again')


def _list(parser: argparse.ArgumentParser) -> None:
    _patterns(parser, '*')
    _from(parser, 'take --failed or the durations for --partition from this saved run')
    add = parser.add_argument
    add('--group-by', type=str.lower, choices=GROUP_BY, help='the top levels')
    add('--nest-by', type=str.lower, choices=NEST_BY, help='the levels below those')
    add('--explain', action='store_true', help='say what was found or left out, and why')


def _run(parser: argparse.ArgumentParser) -> None:
    _patterns(parser, '*')
    _from(
        group_named(parser, 'CI'),
        'take --failed or the durations for --partition from this saved run',
    )
    group_named(parser, 'the daily loop').add_argument(
        '--watch',
        action='store_true',
        help='run again after each build; with --build, after each save',
    )
    add = parser.add_argument_group('reporting').add_argument
    add('-v', '--verbose', action='store_true', help='name passed and skipped cases too')
    add('--live-output', action='store_true', help='show all output as it is printed')
    _reports(add)
    add('--github', action='store_true', help='write annotations and a summary for GitHub Actions')


def _reports(add: Callable[..., Any]) -> None:
    add('--junit', metavar='FILE', help='write a JUnit XML report')
    add('--html', metavar='FILE', help='write a page that opens offline')
    add('--save', metavar='FILE', help='write the run as one file, with output and artifacts')


def _from(parser: argparse.ArgumentParser, text: str) -> None:
    parser.add_argument(
        '--from', dest='saved', action='append', metavar='FILE', help=f'{text}; repeatable'
    )


def _diagnose(parser: argparse.ArgumentParser) -> None:
    _patterns(parser, '+')
    _from(parser, 'start from how it failed in this saved run')
    parser.add_argument(
        '--budget',
        type=_count,
        default=DEFAULT_BUDGET,
        metavar='SECONDS',
        help='stop after that long (default: %(default)s)',
    )


def _debug(parser: argparse.ArgumentParser) -> None:
    parser.epilog = 'Words after -- go to the debugger.'
    _patterns(parser, '*')
    parser.add_argument(
        '--after',
        action='append',
        default=[],
        metavar='PATTERN',
        help='first run these cases in the same process; repeatable',
    )
    add = parser.add_mutually_exclusive_group().add_argument
    add('--debugger', help='gdb or lldb, by name or path (default: from the settings, or gdb)')
    add('--gdbserver', action='store_true', help="speak gdb's protocol on stdin and stdout")
    add('--launch-json', choices=('cppdbg', 'lldb'), help='print a VS Code launch configuration')


def _open(parser: argparse.ArgumentParser) -> None:
    _patterns(parser, '+')
    parser.add_argument('--print', action='store_true', help='print file:line instead')


def _show(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        'run',
        nargs='?',
        default='',
        metavar='RUN',
        help='the start of its id (default: the latest)',
    )
    parser.add_argument('-v', '--verbose', action='store_true', help='name every case')
    parser.add_argument('--case', metavar='PATTERN', help="one case's verdicts over time")
    parser.add_argument(
        '--from',
        dest='saved',
        action='extend',
        nargs='+',
        metavar='FILE',
        help='show saved runs, as one',
    )
    _reports(parser.add_argument)
    for name, text in (
        ('runs', 'the latest runs'),
        ('slowest', 'the slowest cases'),
        ('flakiest', 'the flakiest cases'),
    ):
        parser.add_argument(
            f'--{name}', type=_count, nargs='?', default=0, metavar='N', help=f'list {text}'
        )


def _serve(parser: argparse.ArgumentParser) -> None:
    parser.add_argument('--stdio', action='store_true', required=True, help='on stdin and stdout')


def _count(text: str) -> int:
    if not (text.isdecimal() and 0 < int(text) < 2**31):
        raise argparse.ArgumentTypeError(f'expected a positive number, not {text!r}')
    return int(text)
