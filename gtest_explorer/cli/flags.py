"""Turns the declared options into flags, and parsed flags back into options."""

import argparse
import re
import shlex
from typing import Any

from gtest_explorer.cli.completion import complete_packages
from gtest_explorer.model import Mode
from gtest_explorer.options import DebugOptions, RunOptions, Selection, declared_in
from gtest_explorer.settings.model import SettingsSource

# The classes that declare options, under their headings in the help.
GROUPS = {
    'selection': Selection,
    'running': RunOptions,
    'debugging': DebugOptions,
    'workspace': SettingsSource,
}
# `run` has many options, so its help has them by the job that they are for.
_JOBS = {
    'the daily loop': 'build allow_stale failed_only changed_only affected since fail_fast',
    'the result cache': 'cache no_cache explain shared_cache publish',
    'flaky tests': 'retries repeat until_fail shuffle_seed busy_cpus',
    'ROS tests and crashes': 'no_ros_isolation record backtrace timeout wrapper',
    'CI': 'partition strict allow_empty cluster coverage',
}


def group_named(parser: argparse.ArgumentParser, heading: str) -> Any:
    found = (each for each in parser._action_groups if each.title == heading)
    return next(found, None) or parser.add_argument_group(heading)


def add_declared_flags(parser: argparse.ArgumentParser, command: str) -> None:
    jobs = {
        name: job for job, names in _JOBS.items() for name in names.split() if command == 'run'
    }
    for heading, kind in GROUPS.items():
        for field, option in declared_in(kind):
            if command not in option.commands.split():
                continue
            details = {'dest': field.name, 'help': option.help, 'default': None}
            details |= _BY_NAME.get(field.name) or _BY_TYPE[field.type]
            details |= {'action': 'extend', 'nargs': '*'} if option.is_colcons else {}
            details |= {'metavar': option.metavar} if option.metavar else {}
            details |= {} if option.bare is None else {'nargs': '?'}
            group = group_named(parser, jobs.get(field.name, heading))
            action: Any = group.add_argument(*option.flags.split(), **details)
            if field.name.startswith('packages_'):
                action.completer = complete_packages


def given(kind: type, arguments: argparse.Namespace) -> dict[str, Any]:
    """Return the options of that class that the user has set, by field."""
    values = {field.name: getattr(arguments, field.name, None) for field, _ in declared_in(kind)}
    return {
        name: tuple(value) if isinstance(value, list) else value
        for name, value in values.items()
        if value is not None
    }


def _partition(text: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r'(\d+)/(\d+)', text)):
        raise argparse.ArgumentTypeError(f'expected I/N, such as 2/4, not {text!r}')
    return int(match[1]), int(match[2])


def _number_or_auto(text: str) -> int | str:
    try:
        return 'auto' if text.lower() == 'auto' else int(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f'expected a number or auto, not {text!r}') from None


def _words(text: str) -> tuple[str, ...]:
    try:
        return tuple(shlex.split(text))
    except ValueError as error:
        raise argparse.ArgumentTypeError(f'{text!r}: {error}') from None


_BY_TYPE: dict[Any, dict[str, Any]] = {
    bool: {'action': 'store_true'},
    str: {},
    str | None: {},
    int | None: {'type': int},
    float | None: {'type': float},
    Mode | None: {'type': str.lower, 'choices': [mode.value for mode in Mode]},
    tuple[str, ...]: {'action': 'append'},
}
# The few whose spelling does not follow from their type.
_BY_NAME: dict[str, dict[str, Any]] = {
    'packages_select': {'action': 'extend', 'nargs': '+'},
    'packages_skip': {'action': 'extend', 'nargs': '+'},
    'concurrency': {'type': _number_or_auto},
    'partition': {'type': _partition},
    'wrapper': {'type': _words},
}
