"""`run`: once, or again after each build."""

import sys
import time
from argparse import Namespace
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from gtest_explorer.cli.backend import Backend, LocalBackend, open_backend
from gtest_explorer.cli.following import Reporter, follow
from gtest_explorer.cli.printing import print_problems
from gtest_explorer.cli.requests import options_of, rerun_command, selection_of
from gtest_explorer.errors import ExitCode
from gtest_explorer.events import Event, ProblemFound, RunFinished, RunHandle, RunStarted, Tally
from gtest_explorer.kinds import left_out_text
from gtest_explorer.model import Catalog, Listing
from gtest_explorer.options import RunOptions, Selection
from gtest_explorer.reporting.console import ConsoleOptions, ConsoleReporter
from gtest_explorer.reporting.json_output import JsonReporter
from gtest_explorer.reporting.junit import JUnitReporter
from gtest_explorer.results import RunState, Summary
from gtest_explorer.selection.selector import EmptySelection
from gtest_explorer.text import printable


def execute(arguments: Namespace) -> ExitCode:
    _claim_report(arguments)
    selection, options = selection_of(arguments), options_of(arguments)
    with open_backend(arguments) as backend:
        start: Callable[[], RunHandle]
        start = partial(backend.start, selection, options, refresh=arguments.refresh)
        if isinstance(backend, LocalBackend) and arguments.watch:
            return _watch(arguments, backend, selection, options)
        if isinstance(backend, LocalBackend) and options.build:
            _build(arguments, backend, selection)
            start = partial(backend.explorer.start, backend.catalog, selection, options)
        return _run_once(arguments, backend, start)


def _build(arguments: Namespace, backend: LocalBackend, selection: Selection) -> None:
    # Here, as most runs build nothing.
    from gtest_explorer.reporting.building import BuildConsole
    from gtest_explorer.workflows.build.builder import Builder

    console = BuildConsole(sys.stderr if arguments.json else sys.stdout)
    catalog = backend.explorer.discover(selection, refresh=arguments.refresh)
    try:
        backend.catalog = Builder(backend.explorer, console).build(selection, catalog)
    finally:
        console.erase_progress()


def _watch(
    arguments: Namespace, backend: LocalBackend, selection: Selection, options: RunOptions
) -> ExitCode:
    from gtest_explorer.cli.watching import WatchTerminal
    from gtest_explorer.workflows.watch_loop import WatchLoop

    def run(
        catalog: Catalog, start: Callable[[], RunHandle], should_cancel: Callable[[], bool]
    ) -> ExitCode:
        backend.catalog = catalog
        _claim_report(arguments)
        return _run_once(arguments, backend, start, should_cancel)

    face = WatchTerminal(sys.stderr if arguments.json else sys.stdout, run, builds=options.build)
    catalog = backend.explorer.discover(selection, refresh=arguments.refresh)
    with face.reading_keys():
        return WatchLoop(backend.explorer, selection, options, face).run(catalog)


def _claim_report(arguments: Namespace) -> None:
    if arguments.junit:
        JUnitReporter(Path(arguments.junit)).claim()


def _run_once(
    arguments: Namespace,
    backend: Backend,
    start: Callable[[], RunHandle],
    should_cancel: Callable[[], bool] = lambda: False,
) -> ExitCode:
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
    return follow(run, reporters, should_cancel=should_cancel)


def _report_nothing(arguments: Namespace, listing: Listing, reporters: list[Reporter]) -> ExitCode:
    """Scripts still get a whole stream of events, and a report."""
    nothing = Summary('', RunState.FINISHED, time.time(), 0, 0, 0, notes=(listing.advice,))
    tally = Tally(
        replace(nothing, left_out=listing.left_out, allow_empty=bool(arguments.allow_empty))
    )
    events: list[Event] = [RunStarted(tally.summary), *map(ProblemFound, listing.problems)]
    tally.add(events)
    for reporter in reporters:
        reporter.report([*events, RunFinished(tally.summary)])
        reporter.close()
    print_problems(() if arguments.json else listing.problems)
    for line in filter(None, (printable(listing.advice), left_out_text(listing.left_out))):
        print(line, file=sys.stderr)
    return tally.summary.exit_code
