"""Options as text, and back: for a stored run, a command to repeat it, and a ROS request."""

import shlex
from collections.abc import Callable, Iterable, Iterator
from enum import Enum
from typing import Any

from gtest_explorer.errors import UsageError
from gtest_explorer.ids import target_of
from gtest_explorer.model import Mode
from gtest_explorer.options import MAX_SEED, Option, RunOptions, Selection, declared_in
from gtest_explorer.results import Invocation

PROGRAM = 'gtest-explore'
# More than this are stored as their targets.
_MOST_IDS = 50
# The fields of a selection that have no flag, by their names in a request.
ID_SETS = {'only-target': 'only_targets', 'only-case': 'only_cases'}
_PARSERS: dict[Any, Callable[[str], Any]] = {
    bool: lambda text: {'': True, 'true': True, 'false': False}[text.lower()],
    str: str,
    int | None: int,
    float | None: float,
    Mode | None: Mode,
    tuple[str, ...]: lambda text: (text,),
    tuple[int, int] | None: lambda text: tuple(map(int, text.partition('/')[::2])),
}


def invocation_of(selection: Selection, options: RunOptions, source: Any) -> Invocation:
    """`source` has the flags that concern the settings."""
    ids = selection.ids if len(selection.ids) <= _MOST_IDS else {*map(target_of, selection.ids)}
    selected = (*selection.patterns, *sorted(ids), *flags_of(selection, in_rerun=False))
    repeated = (*flags_of(selection, in_rerun=True), *flags_of(options, in_rerun=True))
    others = (*flags_of(options, in_rerun=False), *flags_of(source))
    return Invocation(
        command_line('run', *selected, *repeated, *others),
        selected,
        (*repeated, *['--no-ros-isolation'] * source.no_ros_isolation),
        options.shuffle_seed or 0,
    )


def command_line(command: str, *words: str) -> str:
    return shlex.join((PROGRAM, command, *words))


def as_pattern(id_: str) -> str:
    """Return a pattern that matches the id. A leading dash would read as an option."""
    return f'?{id_[1:]}' if id_.startswith('-') else id_


def pairs_of(values: Any) -> Iterator[tuple[str, str]]:
    """Yield the name and value of each option that is set. Refuse what no request may carry."""
    for option, text in settings_in(values):
        if option.is_local:
            raise UsageError(f'{option.flag} cannot be used with --server')
        yield option.flag.removeprefix('--'), text or ''
    if getattr(values, 'debug', None):
        raise UsageError('a server takes no debugger')
    yield from [('failed-first', '')] * getattr(values, 'failed_first', False)
    for name, field in ID_SETS.items():
        if (ids := getattr(values, field, None)) is not None:
            yield from ((name, each) for each in sorted(ids) or [''])


def from_pairs(pairs: Iterable[tuple[str, str]]) -> tuple[Selection, RunOptions]:
    """Undo `pairs_of`."""
    values: dict[type, dict[str, Any]] = {Selection: {}, RunOptions: {}}
    known = {
        option.flag.removeprefix('--'): (values[kind], field.name, field.type)
        for kind in values
        for field, option in declared_in(kind)
        if not option.is_local
    }
    known['failed-first'] = values[RunOptions], 'failed_first', bool
    sets: dict[str, list[str]] = {}
    for name, text in pairs:
        if name in ID_SETS:
            sets.setdefault(ID_SETS[name], []).append(text)
            continue
        if name not in known:
            raise UsageError(f'a request cannot have the option {name!r}')
        fields, field, type_ = known[name]
        try:
            value = _PARSERS[type_](text)
        except (ValueError, KeyError):
            raise UsageError(f'{text!r} is no value for {name}') from None
        fields[field] = fields.get(field, ()) + value if type_ == tuple[str, ...] else value
    values[Selection] |= {field: frozenset(ids) - {''} for field, ids in sets.items()}
    return Selection(**values[Selection]), RunOptions(**values[RunOptions])


def options_in(command: str) -> RunOptions:
    """Return the options of a stored run's command, for a request that repeats it."""
    declared = {option.flag: (field.type, option) for field, option in declared_in(RunOptions)}
    pairs, words = [], iter(shlex.split(command))
    for flag, is_joined, text in (word.partition('=') for word in words):
        if flag in declared and flag not in ('--failed', '--changed'):
            type_, option = declared[flag]
            if option.is_local:
                raise UsageError(f'Only a terminal can give {flag}. Run this there: {command}')
            pairs.append((flag[2:], text if is_joined or type_ is bool else next(words, '')))
    return from_pairs(pairs)[1]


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
