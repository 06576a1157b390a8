"""colcon's other --packages-* options, which need its graph of packages."""

import argparse
import copy
import os
from collections.abc import Sequence

from gtest_explorer.errors import NothingSelected, UsageError
from gtest_explorer.packages import OWN_PACKAGE

_OURS = ('--packages-select', '--packages-skip')


def needs_graph(words: Sequence[str]) -> bool:
    options = (word.partition('=')[0] for word in words)
    return any(
        option not in _OURS and option.startswith(('--packages-', '--base-paths', '--paths'))
        for option in options
    )


def add_graph_options(parser: argparse.ArgumentParser) -> None:
    from colcon_core.package_selection import add_arguments

    add_arguments(parser)


def selected_packages(arguments: argparse.Namespace, roots: Sequence[str]) -> list[str]:
    from colcon_core.package_selection import get_packages

    arguments = copy.copy(arguments)
    arguments.build_base = os.path.join(roots[0], arguments.build_base or 'build')
    if getattr(arguments, 'base_paths', None) in (None, '.', ['.']) and not arguments.paths:
        arguments.base_paths = list(roots)
    try:
        names = [each.descriptor.name for each in get_packages(arguments) if each.selected]
    except (RuntimeError, SystemExit) as error:
        raise UsageError(str(error)) from None
    if not any(OWN_PACKAGE in str(v) for k, v in vars(arguments).items() if 'packages_' in k):
        names = [each for each in names if each != OWN_PACKAGE] or names
    if not names:
        raise NothingSelected("colcon's package options select no package.")
    return names
