"""The colcon verb. colcon imports this on every call, so it imports almost nothing."""

import argparse
import os
from typing import Any

from colcon_core.plugin_system import satisfies_version
from colcon_core.verb import VerbExtensionPoint


class GtestExploreVerb(VerbExtensionPoint):  # type: ignore[misc]
    """Find, run and debug Google Test cases."""

    def __init__(self) -> None:
        super().__init__()
        satisfies_version(VerbExtensionPoint.EXTENSION_POINT_VERSION, '^1.0')

    def add_arguments(self, *, parser: Any) -> None:
        if '_ARGCOMPLETE' in os.environ:
            from gtest_explorer.cli.arguments import add_commands

            add_commands(parser)
            return
        # No word is an option here, so all reach the parser that the standalone command uses.
        # Options that other extensions add to this parser, such as --mixin, keep their defaults.
        parser._parse_optional = lambda word: None
        parser.add_argument('words', nargs=argparse.REMAINDER)
        # colcon would write a log folder into the workspace, and move log/latest.
        parser.set_defaults(log_base=os.devnull)

    def main(self, *, context: Any) -> int:
        from gtest_explorer.cli.main import main

        return main(context.args.words, in_colcon=True)
