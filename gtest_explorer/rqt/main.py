"""The entry point of `ros2 run gtest_explorer gui`."""

import argparse
import os
import sys

from gtest_explorer.errors import ExitCode, UsageError
from gtest_explorer.settings.loading import load_settings
from gtest_explorer.settings.model import SettingsSource
from gtest_explorer.system.domains.environment import discovery_variables
from gtest_explorer.text import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the panels' options, which the `gui` command and the plugins both parse."""
    add = parser.add_argument_group('Options for the test panels').add_argument
    add(
        '--server', metavar='NAME', help='connect to this node (outside a workspace: the last one)'
    )
    add('--workspace', metavar='DIR', help='start a server for this folder, and stop it on close')
    add('--runs', action='store_true', help='open Test Runs instead of Test Explorer')


def main() -> int:
    """Start RQt with only one of the panels, and return its exit code."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    add_arguments(parser)
    arguments, _ = parser.parse_known_args()
    if arguments.workspace is not None and not os.path.isdir(arguments.workspace):
        print(
            f'error: the workspace {printable(arguments.workspace)} is not a folder',
            file=sys.stderr,
        )
        return int(ExitCode.USAGE)
    try:
        from rqt_gui.main import Main
    except ImportError as error:
        print(f'error: the panels need RQt ({error}); rosdep installs it', file=sys.stderr)
        return int(ExitCode.USAGE)
    here = [] if arguments.workspace or arguments.server else _flags_for_this_folder()
    if arguments.workspace or here:
        # Keep discovery on this machine. That must be set before ROS starts.
        os.environ.update(discovery_variables(os.environ, remote=False))
    # RQt caches its list of plugins for a day, and would miss a package that was just built.
    argv = [sys.argv[0], '--force-discover', *here, *sys.argv[1:]]
    plugin = f'gtest_explorer.rqt.plugins.{"TestRuns" if arguments.runs else "TestExplorer"}'
    return int(Main().main(argv, standalone=plugin, plugin_argument_provider=add_arguments) or 0)


def _flags_for_this_folder() -> list[str]:
    """Return the arguments that open the current workspace, if it is built."""
    try:
        (settings,) = load_settings(SettingsSource())
    except UsageError:  # Its server will say what is wrong with the settings.
        return ['--workspace', '.']
    is_built = settings.file or os.path.isdir(settings.build_base)
    return ['--workspace', settings.root] if is_built else []
