"""`run`: once, or again after each build."""

import sys
import threading
import time
from argparse import Namespace
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NoReturn

from gtest_explorer.cli.backend import Backend, LocalBackend, open_backend
from gtest_explorer.cli.following import Reporter, follow
from gtest_explorer.cli.printing import print_problems
from gtest_explorer.cli.requests import options_of, rerun_command, selection_of
from gtest_explorer.errors import ExitCode, Interrupted
from gtest_explorer.events import Event, ProblemFound, RunFinished, RunHandle, RunStarted, Tally
from gtest_explorer.kinds import left_out_text
from gtest_explorer.model import Listing
from gtest_explorer.options import RunOptions, Selection
from gtest_explorer.reporting.console import ConsoleOptions, ConsoleReporter
from gtest_explorer.reporting.json_output import JsonReporter
from gtest_explorer.reporting.junit import JUnitReporter
from gtest_explorer.results import RunState, Summary
from gtest_explorer.selection.selector import EmptySelection
from gtest_explorer.text import printable
from gtest_explorer.workflows.watch import Watcher


def execute(arguments: Namespace) -> ExitCode:
    _claim_report(arguments)
    selection, options = selection_of(arguments), options_of(arguments)
    with open_backend(arguments) as backend:
        start = partial(backend.start, selection, options, refresh=arguments.refresh)
        code = _run_once(arguments, backend, start)
        if isinstance(backend, LocalBackend) and arguments.watch and code != ExitCode.INTERRUPTED:
            _watch(arguments, backend, selection, options)
        return code


def _claim_report(arguments: Namespace) -> None:
    if arguments.junit:
        JUnitReporter(Path(arguments.junit)).claim()


def _run_once(arguments: Namespace, backend: Backend, start: Callable[[], RunHandle]) -> ExitCode:
    reporters: list[Reporter] = [JsonReporter(sys.stdout)] if arguments.json else []
    if arguments.junit:
        reporters.append(JUnitReporter(Path(arguments.junit)))
    try:
        run = start()
    except EmptySelection as empty:
        return _report_nothing(arguments, empty.listing, reporters)
    if not arguments.json:
        console = ConsoleOptions(
            locate=backend.locate,
            rerun=partial(rerun_command, arguments),
            verbose=arguments.verbose,
            live_output=arguments.live_output,
            tally=arguments.until_fail or (arguments.repeat or 1) > 1,
        )
        reporters.append(ConsoleReporter(sys.stdout, console))
    return follow(run, reporters)


def _report_nothing(arguments: Namespace, listing: Listing, reporters: list[Reporter]) -> ExitCode:
    """Scripts still get a whole stream of events, and a report."""
    nothing = Summary('', RunState.FINISHED, time.time(), 0, 0, 0, notes=(listing.advice,))
    tally = Tally(replace(nothing, left_out=listing.left_out))
    events: list[Event] = [RunStarted(tally.summary), *map(ProblemFound, listing.problems)]
    tally.add(events)
    for reporter in reporters:
        reporter.report([*events, RunFinished(tally.summary)])
        reporter.close()
    print_problems(() if arguments.json else listing.problems)
    for line in filter(None, (printable(listing.advice), left_out_text(listing.left_out))):
        print(line, file=sys.stderr)
    return tally.summary.exit_code


def _watch(
    arguments: Namespace, backend: LocalBackend, selection: Selection, options: RunOptions
) -> NoReturn:
    explorer = backend.explorer
    watcher = Watcher(backend.catalog)
    announced = False
    while True:
        if not announced:
            print('Waiting for a build; Ctrl-C stops.', file=sys.stderr, flush=True)
        watcher.wait_for_change(threading.Event())
        catalog = backend.catalog = explorer.rediscover(selection)
        difference = watcher.move_to(catalog)
        broken = {each.subject for each in difference.new_problems if each.is_error}
        narrowed = replace(
            selection, only_targets=frozenset({*difference.changed_targets, *broken})
        )
        listing = explorer.list(catalog, narrowed)
        announced = not (listing.cases or (broken and listing.has_errors))
        if announced:
            print_problems(difference.new_problems)
            continue
        _claim_report(arguments)
        start = partial(explorer.start, catalog, narrowed, options)
        if _run_once(arguments, backend, start) == ExitCode.INTERRUPTED:
            raise Interrupted('interrupted')
