"""`list`: the tree of tests."""

import sys
from argparse import Namespace

from gtest_explorer.cli.printing import print_lines, print_problems
from gtest_explorer.cli.requests import with_saved_runs
from gtest_explorer.cli.services import open_service
from gtest_explorer.errors import ExitCode
from gtest_explorer.kinds import left_out_text
from gtest_explorer.reporting import json_output
from gtest_explorer.reporting.style import Style
from gtest_explorer.reporting.tree import explanation_lines, total_line, tree_lines
from gtest_explorer.selection.grouping import build_tree
from gtest_explorer.text import printable


def execute(arguments: Namespace) -> ExitCode:
    selection = with_saved_runs(arguments)
    with open_service(arguments) as service:
        namespaces = arguments.group_by == 'namespace'
        listing = service.list(
            selection,
            refresh=arguments.refresh,
            namespaces=namespaces,
            failed_only=bool(arguments.failed_only),
        )
    if arguments.json:
        data = json_output.listing_json(listing, explain=arguments.explain)
        sys.stdout.write(json_output.dumps(data))
    else:
        style = Style.of(sys.stdout)
        if arguments.explain:
            print_lines([*explanation_lines(listing, style), ''])
        tree = build_tree(listing, arguments.group_by or '', arguments.nest_by or '')
        print_lines(tree_lines(tree, style))
        print_lines([total_line(listing)] if listing.cases else [])
        print_lines([left_out_text(listing.left_out)] if listing.left_out else [])
        print_problems(listing.problems)
    if not listing.cases:
        print(printable(listing.advice), file=sys.stderr)
    if listing.has_errors:
        return ExitCode.FAILED
    return ExitCode.OK if listing.cases else ExitCode.NOTHING_SELECTED
