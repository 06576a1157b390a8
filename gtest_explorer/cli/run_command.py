"""`run`: once, or again after each build."""

import sys
from argparse import Namespace
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import cast

from gtest_explorer.cli.following import Reporter, follow
from gtest_explorer.cli.printing import print_lines, print_problems
from gtest_explorer.cli.requests import options_of, reruns_of, with_saved_runs
from gtest_explorer.cli.services import open_service
from gtest_explorer.errors import ExitCode, UsageError
from gtest_explorer.events import (
    RunFinished,
    RunHandle,
    events_of_nothing,
)
from gtest_explorer.kinds import left_out_text
from gtest_explorer.model import Listing
from gtest_explorer.options import RunOptions, Selection
from gtest_explorer.plain_data import replace
from gtest_explorer.reporting.building import BuildConsole
from gtest_explorer.reporting.console import ConsoleOptions, ConsoleReporter
from gtest_explorer.reporting.files import Collector, ReportFiles
from gtest_explorer.reporting.json_output import JsonReporter
from gtest_explorer.results import StoredRun
from gtest_explorer.selection.selector import EmptySelection
from gtest_explorer.service.protocol import Service
from gtest_explorer.text import printable

_CLASHES = (
    *(('github', other) for other in ('json', 'watch')),
    *(('cluster', other) for other in ('coverage', 'watch', 'concurrency')),
    ('coverage', 'watch'),
)


def execute(arguments: Namespace) -> ExitCode:
    try:
        selection = with_saved_runs(arguments)  # First, since --save may name the same file.
    finally:
        _report_files(arguments).claim()
    for one, other in _CLASHES:
        if getattr(arguments, one) and getattr(arguments, other) not in (None, False):
            flag = '-j' if other == 'concurrency' else f'--{other}'
            raise UsageError(f'{flag} cannot be used with --{one}')
    if not arguments.github:
        return _execute(arguments, selection, lambda run: None)
    from gtest_explorer.reporting import github

    runs: list[StoredRun] = []
    with github.commands_stopped(sys.stdout):
        code = _execute(arguments, selection, runs.append)
    for run in runs:
        print_lines(github.annotations(run))
        github.append_summary(run, reruns_of(arguments))
    return code


def _report_files(arguments: Namespace) -> ReportFiles:
    return ReportFiles(arguments.junit, arguments.html, arguments.save)


def _execute(
    arguments: Namespace, selection: Selection, keep: Callable[[StoredRun], None]
) -> ExitCode:
    options = options_of(arguments)
    console = BuildConsole(sys.stderr if arguments.json else sys.stdout)
    with open_service(arguments) as service, ExitStack() as stack:
        if arguments.watch:
            return _watch(arguments, service, selection, options)
        stack.callback(console.erase_progress)
        # The first line of JSON has the run's total.
        service.prepare(
            selection, options, console, refresh=arguments.refresh, needs_cases=arguments.json
        )
        if options.coverage:
            show = partial(console.coverage, options.coverage)
            options = stack.enter_context(service.measuring(selection, options, show))

        def start() -> RunHandle:
            try:
                return service.start(selection, options)
            finally:
                console.erase_progress()

        return _run_once(arguments, service, start, keep=keep)


def _watch(
    arguments: Namespace, service: Service, selection: Selection, options: RunOptions
) -> ExitCode:
    from gtest_explorer.cli.watching import WatchTerminal

    def run(start: Callable[[], RunHandle], should_cancel: Callable[[], bool]) -> ExitCode:
        _report_files(arguments).claim()
        return _run_once(arguments, service, start, should_cancel)

    face = WatchTerminal(sys.stderr if arguments.json else sys.stdout, run, builds=options.build)
    with face.reading_keys():
        return service.watch(selection, options, face, refresh=arguments.refresh)


def _run_once(
    arguments: Namespace,
    service: Service,
    start: Callable[[], RunHandle],
    should_cancel: Callable[[], bool] = lambda: False,
    keep: Callable[[StoredRun], None] = lambda run: None,
) -> ExitCode:
    reruns = reruns_of(arguments)

    def write_reports(run: StoredRun) -> None:
        keep(run)
        replace(_report_files(arguments), reruns=reruns, junit_style=service.junit_style).write(
            run
        )

    reporters: list[Reporter] = [JsonReporter(sys.stdout)] if arguments.json else []
    if arguments.junit or arguments.html or arguments.save or arguments.github:
        reporters.append(Collector(service.cases, write_reports))
    try:
        run = start()
    except EmptySelection as empty:
        return _report_nothing(arguments, empty.listing, reporters)
    if not arguments.json:
        console = ConsoleOptions(
            service.locate,
            reruns,
            verbose=arguments.verbose,
            live_output=arguments.live_output,
            tally=arguments.until_fail or (arguments.repeat or 1) > 1,
        )
        reporters.append(ConsoleReporter(sys.stdout, console))
    return follow(run, reporters, should_cancel=should_cancel)


def _report_nothing(arguments: Namespace, listing: Listing, reporters: list[Reporter]) -> ExitCode:
    """Report an empty selection. Scripts still get the usual events and report files."""
    events = events_of_nothing(listing, allow_empty=bool(arguments.allow_empty))
    for reporter in reporters:
        reporter.report(events)
        reporter.close()
    print_problems(() if arguments.json else listing.problems)
    for line in filter(None, (printable(listing.advice), left_out_text(listing.left_out))):
        print(line, file=sys.stderr)
    return cast(RunFinished, events[-1]).summary.exit_code
