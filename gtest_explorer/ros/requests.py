"""Selections and run options, to and from the requests that carry them."""

from typing import Any

from gtest_explorer import msg, srv
from gtest_explorer.errors import UsageError
from gtest_explorer.model import Mode
from gtest_explorer.options import RunOptions, Selection
from gtest_explorer.ros.to_messages import wire, wires

MAX_PATTERNS = 1000
_MODE_CODES = {mode: getattr(srv.Run.Request, f'MODE_{mode.name}') for mode in Mode}
_MODES = {0: None} | {code: mode for mode, code in _MODE_CODES.items()}


def discover_request(selection: Selection, *, refresh: bool, namespaces: bool) -> Any:
    patterns = wires(selection.patterns + selection.ids)
    return srv.Discover.Request(
        patterns=patterns, filter=_filter(selection), refresh=refresh, namespaces=namespaces
    )


def run_request(selection: Selection, options: RunOptions, *, wait: bool) -> Any:
    if options.wrapper or options.backtrace or options.debug:
        raise UsageError('a server takes no wrapper, backtrace or debugger')
    return srv.Run.Request(
        patterns=wires(selection.patterns),
        ids=wires(selection.ids),
        wait=wait,
        filter=_filter(selection),
        mode=_MODE_CODES[options.mode] if options.mode else 0,
        timeout=float(options.timeout or 0),
        no_timeout=options.timeout == 0,
        retries=options.retries or 0,
        no_retries=options.retries == 0,
        repeat=options.repeat or 0,
        until_fail=options.until_fail,
        fail_fast=options.fail_fast or 0,
        shuffle_seed=options.shuffle_seed or 0,
        failed_only=options.failed_only,
        changed_only=options.changed_only,
        run_disabled=options.run_disabled,
    )


def selection_of(request: Any) -> Selection:
    narrowing = request.filter
    if len(request.patterns) + len(narrowing.exclude) > MAX_PATTERNS:
        raise UsageError(f'a request takes at most {MAX_PATTERNS} patterns; use ids for more')
    partition = narrowing.partition_index, narrowing.partition_count
    return Selection(
        patterns=tuple(request.patterns),
        ids=tuple(getattr(request, 'ids', ())),
        exclude=tuple(narrowing.exclude),
        gtest_filter=narrowing.gtest_filter,
        labels=tuple(narrowing.labels),
        packages_select=tuple(narrowing.packages_select),
        packages_skip=tuple(narrowing.packages_skip),
        partition=partition if any(partition) else None,
        strict=narrowing.strict,
    )


def options_of(request: Any) -> RunOptions:
    if request.mode not in _MODES:
        raise UsageError(f'{request.mode} is not one of the MODE constants')
    if (request.no_timeout and request.timeout) or (request.no_retries and request.retries):
        raise UsageError('timeout excludes no_timeout, and retries excludes no_retries')
    return RunOptions(
        mode=_MODES[request.mode],
        timeout=0.0 if request.no_timeout else request.timeout or None,
        retries=0 if request.no_retries else request.retries or None,
        repeat=request.repeat or None,
        until_fail=request.until_fail,
        fail_fast=request.fail_fast or None,
        shuffle_seed=request.shuffle_seed or None,
        failed_only=request.failed_only,
        changed_only=request.changed_only,
        run_disabled=request.run_disabled,
    )


def _filter(selection: Selection) -> Any:
    index, count = selection.partition or (0, 0)
    return msg.Filter(
        exclude=wires(selection.exclude),
        gtest_filter=wire(selection.gtest_filter),
        labels=wires(selection.labels),
        packages_select=wires(selection.packages_select),
        packages_skip=wires(selection.packages_skip),
        partition_index=index,
        partition_count=count,
        strict=selection.strict,
    )
