"""`open`: a case's source in the user's editor."""

import os
import signal
import subprocess
from argparse import Namespace

from gtest_explorer.cli.following import on_signals
from gtest_explorer.cli.printing import print_lines, print_problems
from gtest_explorer.cli.requests import selection_of
from gtest_explorer.cli.services import local_service
from gtest_explorer.debugging.editors import editor_command
from gtest_explorer.errors import ExitCode, ExplorerError, UsageError
from gtest_explorer.plain_data import replace
from gtest_explorer.reporting.style import one_line
from gtest_explorer.selection.selector import only_case


def execute(arguments: Namespace) -> ExitCode:
    with local_service(arguments) as service:
        listing = service.list(selection_of(arguments), refresh=arguments.refresh)
    print_problems(() if listing.cases else listing.problems)
    # The parameterised or typed cases of one line are as good as one.
    if len({case.location or case.id for case in listing.cases}) == 1:
        listing = replace(listing, cases=listing.cases[:1])
    case = only_case(listing)
    if not case.file:
        raise ExplorerError(
            f'the source of {case.id} is unknown; source_map in the settings may help'
        )
    if arguments.print:
        print_lines([one_line(case.location)])
        return ExitCode.OK
    if not os.path.isfile(case.file):
        raise ExplorerError(f'{case.file} is not on this machine; translate it with source_map')
    command = editor_command(case.file, case.line)
    try:
        with on_signals([signal.SIGINT], lambda: None):
            return ExitCode.FAILED if subprocess.call(command) else ExitCode.OK
    except OSError as error:
        raise UsageError(f'cannot start the editor {command[0]}: {error.strerror}') from None
