"""The entry point of `ros2 run gtest_explorer gui`."""

import argparse
import os
import sys

from gtest_explorer.errors import ExitCode
from gtest_explorer.system.domains.environment import discovery_variables
from gtest_explorer.text import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the panels' options, which the `gui` command and the plugins both parse."""
    add = parser.add_argument_group('Options for the test panels').add_argument
    add('--server', metavar='NAME', help='connect to this node (default: the last one, or any)')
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
    if arguments.workspace:
        # Keep discovery on this machine. That must be set before ROS starts.
        os.environ.update(discovery_variables(os.environ, remote=False))
    # RQt caches its list of plugins for a day, and would miss a package that was just built.
    argv = [sys.argv[0], '--force-discover', *sys.argv[1:]]
    plugin = f'gtest_explorer.rqt.plugins.{"TestRuns" if arguments.runs else "TestExplorer"}'
    return int(Main().main(argv, standalone=plugin, plugin_argument_provider=add_arguments) or 0)
