"""The entry point of `ros2 run gtest_explorer gui`."""

import argparse
import os
import sys

from gtest_explorer.errors import ExitCode
from gtest_explorer.system.domains.environment import discovery_variables

_PLUGIN = 'gtest_explorer.rqt.plugins.TestExplorer'


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the panels' options, which the `gui` command and the plugins both parse."""
    add = parser.add_argument_group('Options for the test panels').add_argument
    add('--server', metavar='NAME', help='connect to this node (default: the last one, or any)')
    add('--workspace', metavar='DIR', help='start a server for this folder, and stop it on close')


def main() -> int:
    """Start RQt with only the explorer panel, and return its exit code."""
    try:
        from rqt_gui.main import Main
    except ImportError as error:
        print(f'error: the panels need RQt ({error}); rosdep installs it', file=sys.stderr)
        return int(ExitCode.USAGE)
    if any(word.partition('=')[0] == '--workspace' for word in sys.argv):
        # Keep discovery on this machine. That must be set before ROS starts.
        os.environ.update(discovery_variables(os.environ, remote=False))
    # RQt caches its list of plugins for a day, and would miss a package that was just built.
    argv = [sys.argv[0], '--force-discover', *sys.argv[1:]]
    return int(Main().main(argv, standalone=_PLUGIN, plugin_argument_provider=add_arguments) or 0)
