"""`debug`: one case under a debugger, or as a launch configuration for VS Code."""

import json
import signal
import sys
from argparse import Namespace

from gtest_explorer import frameworks
from gtest_explorer.cli.flags import given
from gtest_explorer.cli.following import follow, on_signals
from gtest_explorer.cli.printing import print_lines, print_problems, print_warnings
from gtest_explorer.cli.requests import options_of, reruns_of, selection_of
from gtest_explorer.cli.services import local_service
from gtest_explorer.debugging.session import debugger_kind
from gtest_explorer.errors import ExitCode, UsageError
from gtest_explorer.model import Case, Target
from gtest_explorer.options import DebugOptions, Selection
from gtest_explorer.plain_data import replace
from gtest_explorer.reporting.building import BuildConsole
from gtest_explorer.reporting.console import ConsoleOptions, ConsoleReporter
from gtest_explorer.selection.selector import only_case
from gtest_explorer.service.local import LocalService
from gtest_explorer.system.elf import FileKind, contains_any, file_kind

_NO_SYMBOLS = (
    'it has no debug symbols, so you will see no lines or variables; '
    'build it with `colcon build --cmake-args -DCMAKE_BUILD_TYPE=Debug`'
)


def execute(arguments: Namespace) -> ExitCode:
    if not (arguments.patterns or arguments.failed_only or arguments.regex):
        raise UsageError('name the case to debug with a PATTERN, or give --failed')
    if arguments.gdbserver and (arguments.break_at_start or arguments.follow_child):
        raise UsageError('with --gdbserver, set breakpoints and follow-fork-mode in your own gdb')
    with local_service(arguments) as service:
        if arguments.build:
            _build(service, arguments)
        listing = service.list(
            selection_of(arguments),
            refresh=arguments.refresh,
            failed_only=bool(arguments.failed_only),
        )
        print_problems(() if listing.cases else listing.problems)
        case = only_case(listing)
        target = next(each for each in listing.targets if each.id == case.target_id)
        default = service.debugger_for(target)
        options = DebugOptions(
            debugger='gdbserver' if arguments.gdbserver else arguments.debugger or default,
            arguments=tuple(arguments.trailing),
            case_id=case.id,
            **given(DebugOptions, arguments),
        )
        is_native = _check_kind(target, arguments)
        earlier = _earlier_cases(service, case, arguments)
        if target.command.launcher:
            print_warnings([f'the registered launcher {target.command.launcher[0]} is not used'])
        run_options = options.applied_to(options_of(arguments))
        if arguments.launch_json:
            kind = arguments.launch_json
            configuration, warnings = service.launch_configuration(kind, target, case, run_options)
            print_warnings(warnings)
            print_lines([json.dumps(configuration, indent=2)])
            return ExitCode.OK
        uses_gdb = is_native or options.node
        if uses_gdb and debugger_kind(options.debugger) != 'gdb' and options.node:
            raise UsageError('--node works only with gdb')
        if is_native and not contains_any(
            target.command.program, (b'.debug_info', b'.gnu_debuglink')
        ):
            print_warnings([_NO_SYMBOLS])
        if uses_gdb and not (options.starts_at_once or options.arguments or arguments.gdbserver):
            print('Set your breakpoints, then type `run`.', file=sys.stderr)
        console = ConsoleOptions(service.locate, reruns_of(arguments), verbose=True)
        # gdbserver's protocol has stdout to itself.
        stream = sys.stderr if arguments.gdbserver else sys.stdout
        reporter = ConsoleReporter(stream, replace(console, progress=False))
        # Ctrl-C belongs to the debugger.
        with on_signals([signal.SIGINT], lambda: None):
            run = service.start(Selection(ids=(*earlier, case.id)), run_options)
            return follow(run, [reporter], [signal.SIGTERM, signal.SIGHUP])


def _build(service: LocalService, arguments: Namespace) -> None:
    selection, console = selection_of(arguments), BuildConsole(sys.stderr)
    service.prepare(selection, options_of(arguments), console, refresh=False)
    console.erase_progress()
    if not (listing := service.narrow(selection)).cases:
        print_problems(listing.problems)
        raise UsageError(listing.advice)


def _earlier_cases(service: LocalService, case: Case, arguments: Namespace) -> list[str]:
    """Return the ids of the cases that --after names."""
    if not arguments.after:
        return []
    if arguments.launch_json:
        raise UsageError('--after cannot be used with --launch-json')
    selection = Selection(tuple(arguments.after), only_targets=frozenset([case.target_id]))
    listing = service.narrow(selection)
    if not (ids := [each.id for each in listing.cases if each != case]):
        raise UsageError(f'--after matches no other case of {case.target_id}')
    return ids


def _check_kind(target: Target, arguments: Namespace) -> bool:
    """Refuse what cannot apply to the target. Return whether gdb or lldb will debug it."""
    debugger = frameworks.of(target).debugger
    if arguments.node:
        if debugger not in ('node', 'pdb') or target.binary.why_whole or arguments.launch_json:
            raise UsageError('--node applies only to the cases of a launch test, in a terminal')
        return False
    if debugger == 'node':
        raise UsageError(f'{target.id} is a launch test: choose its node with --node NAME')
    if debugger == 'native' and file_kind(target.command.program) is FileKind.NATIVE:
        return True
    if debugger in ('', 'native'):
        raise UsageError(f'{target.id} cannot be debugged: {target.binary.why_whole}')
    for name in ('debugger', 'gdbserver', 'launch_json', 'follow_child'):
        if getattr(arguments, name):
            flag = f'--{name.replace("_", "-")}'
            raise UsageError(
                f'{flag} does not apply to {target.kind}, which runs under {debugger}'
            )
    return False
