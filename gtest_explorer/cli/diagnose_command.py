"""`diagnose`: why one case fails."""

import sys
import threading
from argparse import Namespace

from gtest_explorer.cli.following import STOP_SIGNALS, on_signals
from gtest_explorer.cli.printing import print_lines, print_problems
from gtest_explorer.cli.requests import invocation_in, options_of, place_flags, with_saved_runs
from gtest_explorer.cli.services import open_service
from gtest_explorer.errors import ExitCode
from gtest_explorer.invocations import command_line
from gtest_explorer.reporting import json_output
from gtest_explorer.reporting.building import BuildConsole
from gtest_explorer.reporting.style import Style, one_line
from gtest_explorer.selection.selector import only_case
from gtest_explorer.system.limits import usable_cpus


def execute(arguments: Namespace) -> ExitCode:
    flags = [*place_flags(arguments), *invocation_in(arguments).repeated]
    if arguments.server is None:
        arguments.concurrency = max(2, usable_cpus())  # Room for a neighbour.
    stop, selection = threading.Event(), with_saved_runs(arguments)
    with open_service(arguments) as service:
        listing = service.list(selection, refresh=arguments.refresh)
        print_problems(() if listing.cases else listing.problems)
        case, console = only_case(listing), BuildConsole(sys.stderr)
        with on_signals(STOP_SIGNALS, stop.set):
            found = service.diagnose(
                case, selection, options_of(arguments), arguments.budget, console, stop.is_set
            )
    reproduce = command_line('run', *found.reproduce, *flags)
    if arguments.json:
        sys.stdout.write(json_output.dumps(json_output.diagnosis_json(found, reproduce)))
    else:
        label = Style.of(sys.stdout).label
        lines = {found.cause.value: found.sentence, 'Reproduce': reproduce}
        if found.debug_after:
            after = [word for each in found.debug_after for word in ('--after', each)]
            seed = ['--shuffle', str(found.seed)] * bool(found.seed)
            lines['Debug'] = command_line(
                'debug', found.id, *after, *seed, *place_flags(arguments)
            )
        print_lines(f'{label(word, "bold")} {one_line(text)}' for word, text in lines.items())
    return ExitCode.INTERRUPTED if stop.is_set() else ExitCode.OK
