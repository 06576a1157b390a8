"""`show`: what the history holds."""

import sys
from argparse import Namespace
from collections.abc import Callable
from functools import partial
from itertools import islice

from gtest_explorer.cli.printing import print_lines, print_warnings
from gtest_explorer.cli.requests import reruns_of, source_of
from gtest_explorer.cli.services import open_service
from gtest_explorer.errors import ExitCode, NothingSelected, UsageError
from gtest_explorer.ids import Id
from gtest_explorer.options import Selection
from gtest_explorer.plain_data import replace
from gtest_explorer.reporting import json_output, stored
from gtest_explorer.reporting.console import ConsoleOptions, ConsoleReporter
from gtest_explorer.reporting.excerpts import Excerpts
from gtest_explorer.reporting.files import ReportFiles
from gtest_explorer.reporting.style import Style
from gtest_explorer.results import RunState, StoredRun
from gtest_explorer.selection.patterns import catalog_of
from gtest_explorer.selection.selector import only_case, select
from gtest_explorer.service.protocol import Service
from gtest_explorer.settings.loading import load_settings
from gtest_explorer.settings.model import JUnitStyle

_ALL = 2**31 - 1


def execute(arguments: Namespace) -> ExitCode:
    if not (arguments.case or arguments.runs or arguments.slowest or arguments.flakiest):
        ReportFiles(arguments.junit, arguments.html).claim()
    if arguments.saved:
        return _show_saved(arguments)
    with open_service(arguments) as service:
        try:
            if arguments.case is not None:
                _show_case(arguments, service)
            elif arguments.runs or arguments.slowest or arguments.flakiest:
                _show_overview(arguments, service)
            else:
                _show_run(
                    arguments, _stored_run(arguments, service), service.junit_style, service.locate
                )
        finally:
            print_warnings([service.history_warning()])
    return ExitCode.OK


def _is_wanted(arguments: Namespace, case_id: str) -> bool:
    select, skip = arguments.packages_select or (), arguments.packages_skip or ()
    return Selection(packages_select=select, packages_skip=skip).wants_package(
        Id.parse(case_id).package
    )


def _has_filter(arguments: Namespace) -> bool:
    return bool(arguments.packages_select or arguments.packages_skip)


def _show_case(arguments: Namespace, service: Service) -> None:
    ids = (each for each in service.stored_ids() if _is_wanted(arguments, each))
    listing = select(catalog_of(ids), Selection((arguments.case,)))
    advice = f'No stored case matches {arguments.case!r}.'
    story = service.story(only_case(replace(listing, advice=advice)).id)
    if arguments.json:
        sys.stdout.write(json_output.dumps(json_output.story_json(story)))
    else:
        print_lines(stored.story_lines(story, Style.of(sys.stdout)))


def _show_saved(arguments: Namespace) -> ExitCode:
    """No workspace is needed, but the current workspace's settings apply."""
    from gtest_explorer.history.saved import read_saved
    from gtest_explorer.reporting.merging import gaps_in, merged

    asks_history = arguments.run, arguments.case, arguments.server
    if any((*asks_history, arguments.runs, arguments.slowest, arguments.flakiest)):
        raise UsageError('--from shows saved runs, and cannot be used with what reads the history')
    runs = [read_saved(each, unpacks=True) for each in arguments.saved]
    _show_run(arguments, merged(runs), load_settings(source_of(arguments))[0].junit, lambda _: '')
    is_unfinished = any(each.summary.state is RunState.UNFINISHED for each in runs)
    return ExitCode.FAILED if gaps_in(runs) or is_unfinished else ExitCode.OK


def _stored_run(arguments: Namespace, service: Service) -> StoredRun:
    run = service.stored_run(arguments.run)
    if not run and arguments.run:
        raise UsageError(f'no stored run has the id {arguments.run!r}; `show --runs` lists them')
    if not run:
        raise NothingSelected('No run is stored for this workspace yet.')
    return run


def _show_run(
    arguments: Namespace, run: StoredRun, style: JUnitStyle, locate: Callable[[str], str]
) -> None:
    if _has_filter(arguments):
        run = stored.of_packages(run, partial(_is_wanted, arguments))
    reruns = reruns_of(arguments, run.summary.invocation)
    ReportFiles(arguments.junit, arguments.html, arguments.save, reruns, style).write(run)
    if arguments.json:
        sys.stdout.write(json_output.dumps(json_output.stored_run_json(run)))
        return
    options = ConsoleOptions(
        locate=locate,
        excerpts=Excerpts(run.sources),
        reruns=reruns,
        verbose=arguments.verbose,
        progress=False,
        tally=any(result.round > 1 for result in run.results),
    )
    ConsoleReporter(sys.stdout, options).report(stored.replay(run))


def _show_overview(arguments: Namespace, service: Service) -> None:
    limits = {name: getattr(arguments, name) for name in ('runs', 'slowest', 'flakiest')}
    # A filter comes before the limits.
    overview = service.overview(
        **{name: _ALL if n and _has_filter(arguments) else n for name, n in limits.items()}
    )
    tables = {
        name: [c for c in getattr(overview, name) if _is_wanted(arguments, c.id)][: limits[name]]
        for name in ('slowest', 'flakiest')
    }
    if _has_filter(arguments):
        whole = filter(None, (service.stored_run(each.run_id) for each in overview.runs))
        parts = (stored.of_packages(run, partial(_is_wanted, arguments)) for run in whole)
        overview = replace(
            overview, runs=tuple(islice((p.summary for p in parts if p.results), arguments.runs))
        )
    if arguments.json:
        data = {
            name: list(map(json_output.case_history_json, cases)) for name, cases in tables.items()
        }
        data['runs'] = list(map(json_output.summary_json, overview.runs))
        sys.stdout.write(json_output.dumps(data))
        return
    style = Style.of(sys.stdout)
    if arguments.runs:
        print_lines([*stored.run_lines(overview.runs, style)] or ['No run is stored yet.'])
    for name, cases in tables.items():
        if getattr(arguments, name):
            heading = style.paint(f'The {name} cases, with their verdicts', 'bold')
            print_lines(
                [
                    f'{heading} ({stored.LEGEND})',
                    *([*stored.case_lines(cases, style)] or ['None.']),
                ]
            )
    if tables['flakiest']:
        print_lines(stored.quarantine_lines(tables['flakiest']))
