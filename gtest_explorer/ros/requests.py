"""Selections and run options, to and from the requests that carry them.

A request carries an option in the field of the same name. For the others, see named_options.py.
"""

from dataclasses import replace
from typing import Any

import gtest_explorer.msg as msg
import gtest_explorer.srv as srv
from gtest_explorer.errors import UsageError
from gtest_explorer.model import Mode
from gtest_explorer.options import RunOptions, Selection, declared_in
from gtest_explorer.ros.to_messages import wire, wires

MAX_PATTERNS = 1000
# Modes count from 1. The last has no constant in Run.srv, as a released type must not change.
_MODE_CODES = {mode: code for code, mode in enumerate(Mode, 1)}
_MODES = {code: mode for mode, code in _MODE_CODES.items()}
_TO_FIELD: dict[type, Any] = {Mode: _MODE_CODES.get, tuple: wires, str: wire}


class NoField(Exception):
    """An option needs one of the newer services."""


def discover_request(selection: Selection, *, refresh: bool, namespaces: bool) -> Any:
    patterns = wires(selection.patterns + selection.ids)
    return srv.Discover.Request(
        patterns=patterns, filter=_filter(selection), refresh=refresh, namespaces=namespaces
    )


def run_request(selection: Selection, options: RunOptions, *, wait: bool) -> Any:
    if options.debug:
        raise UsageError('a server takes no debugger')
    request = srv.Run.Request(
        patterns=wires(selection.patterns),
        ids=wires(selection.ids),
        wait=wait,
        filter=_filter(selection),
    )
    # The command line itself decides what an empty selection means.
    _write_options(replace(options, allow_empty=False), request)
    return request


def check_size(count: int) -> None:
    if count > MAX_PATTERNS:
        raise UsageError(f'a request takes at most {MAX_PATTERNS} patterns; use ids for more')


def selection_of(request: Any) -> Selection:
    narrowing = request.filter
    check_size(len(request.patterns) + len(narrowing.exclude))
    partition = narrowing.partition_index, narrowing.partition_count
    return Selection(
        patterns=tuple(request.patterns),
        ids=tuple(getattr(request, 'ids', ())),
        partition=partition if any(partition) else None,
        **_read_options(Selection, narrowing),
    )


def options_of(request: Any) -> RunOptions:
    values = _read_options(RunOptions, request)
    if request.mode:
        if request.mode not in _MODES:
            raise UsageError(f'{request.mode} is not one of the MODE constants')
        values['mode'] = _MODES[request.mode]
    return RunOptions(**values)


def _filter(selection: Selection) -> Any:
    index, count = selection.partition or (0, 0)
    message = msg.Filter(partition_index=index, partition_count=count)
    _write_options(replace(selection, partition=None), message)
    return message


def _write_options(values: Any, message: Any) -> None:
    """Copy the options that are set. A field's 0 means unset, so a real 0 goes in `no_NAME`."""
    for field, option in declared_in(values):
        value = getattr(values, field.name)
        if value == field.default:
            continue
        if not hasattr(message, field.name):
            raise NoField(option.flag)
        if value == 0:
            setattr(message, f'no_{field.name}', True)
        else:
            convert = _TO_FIELD.get(type(value), type(getattr(message, field.name)))
            setattr(message, field.name, convert(value))


def _read_options(kind: type, message: Any) -> dict[str, Any]:
    values = {}
    for name in (field.name for field, _ in declared_in(kind)):
        value, is_zero = getattr(message, name, None), getattr(message, f'no_{name}', False)
        if value and is_zero:
            raise UsageError(f'{name} excludes no_{name}')
        if value or is_zero:
            values[name] = tuple(value) if isinstance(value, list) else value
    return values
