"""Spells a run as a command line, so that it can be stored and repeated."""

import shlex
from collections.abc import Iterator
from enum import Enum
from typing import Any

from gtest_explorer.ids import target_of
from gtest_explorer.options import MAX_SEED, Option, RunOptions, Selection, declared_in
from gtest_explorer.results import Invocation

PROGRAM = 'gtest-explore'
# More than this are stored as their targets.
_MOST_IDS = 50


def invocation_of(selection: Selection, options: RunOptions, source: Any) -> Invocation:
    """`source` has the flags that concern the settings."""
    ids = selection.ids if len(selection.ids) <= _MOST_IDS else {*map(target_of, selection.ids)}
    selected = (*selection.patterns, *sorted(ids), *flags_of(selection, in_rerun=False))
    repeated = (*flags_of(selection, in_rerun=True), *flags_of(options, in_rerun=True))
    others = (*flags_of(options, in_rerun=False), *flags_of(source))
    return Invocation(
        shlex.join((PROGRAM, 'run', *selected, *repeated, *others)),
        selected,
        (*repeated, *['--no-ros-isolation'] * source.no_ros_isolation),
        options.shuffle_seed or 0,
    )


def seed_in_round(seed: int, round_: int) -> int:
    return (seed + round_ - 2) % MAX_SEED + 1


def flags_of(values: Any, *, in_rerun: bool | None = None) -> Iterator[str]:
    """Yield the words for the options that are set: all, or those that a rerun repeats or not."""
    for option, text in settings_in(values):
        if in_rerun in (None, option.in_rerun):
            is_joined = text is None or text.startswith('-') or option.is_colcons
            yield from (
                ['='.join(filter(None, (option.flag, text)))]
                if is_joined
                else (option.flag, text or '')
            )


def settings_in(values: Any) -> Iterator[tuple[Option, str | None]]:
    """Yield each option that is set, with its value as it would be typed; None for a switch."""
    for field, option in declared_in(values):
        if (value := getattr(values, field.name)) == field.default:
            continue
        if field.name == 'wrapper':
            value = shlex.join(value)
        elif field.name == 'env':  # A value may be a secret.
            value = tuple(each.partition('=')[0] for each in value)
        elif field.name == 'partition':
            value = '/'.join(map(str, value))
        for each in value if isinstance(value, tuple) else [value]:
            yield option, None if each is True else _typed(each)


def _typed(value: object) -> str:
    if isinstance(value, float):
        return repr(value).removesuffix('.0')
    return str(value.value if isinstance(value, Enum) else value)
