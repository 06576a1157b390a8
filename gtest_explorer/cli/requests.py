"""Turns parsed arguments into what the engine takes."""

import os
import random
import re
import shlex
import shutil
from argparse import Namespace

from gtest_explorer import frameworks
from gtest_explorer.cli import colcon_packages
from gtest_explorer.cli.arguments import PROGRAM
from gtest_explorer.cli.flags import given, repeated_flags
from gtest_explorer.errors import UsageError
from gtest_explorer.ids import Id
from gtest_explorer.model import Mode
from gtest_explorer.options import MAX_SEED, RANDOM_SEED, RunOptions, Selection
from gtest_explorer.settings.loading import workspace_roots
from gtest_explorer.settings.model import SettingsSource


def source_of(arguments: Namespace) -> SettingsSource:
    return SettingsSource(**given(SettingsSource, arguments))


def selection_of(arguments: Namespace) -> Selection:
    values = given(Selection, arguments)
    if arguments.uses_graph:
        roots = workspace_roots(source_of(arguments))
        values['packages_select'] = tuple(colcon_packages.selected_packages(arguments, roots))
    for name in ('patterns', 'exclude'):
        values[name] = tuple(map(_with_real_path, getattr(arguments, name) or ()))
    return Selection(**values)


def options_of(arguments: Namespace) -> RunOptions:
    values = given(RunOptions, arguments)
    if wrapper := values.get('wrapper'):
        # Each test has a directory and a PATH of its own.
        if not (program := shutil.which(wrapper[0])):
            raise UsageError(f'--wrapper: {wrapper[0]} was not found, or is not executable')
        values['wrapper'] = (os.path.abspath(program), *wrapper[1:])
    if 'mode' in values:
        values['mode'] = Mode(values['mode'])
    if values.get('shuffle_seed') == RANDOM_SEED:
        values['shuffle_seed'] = random.randint(1, MAX_SEED)
    return RunOptions(**values)


def rerun_command(arguments: Namespace, case_id: str) -> str:
    """Return the command that runs one case as this call did."""
    words = [PROGRAM, 'run', case_id, *repeated_flags(arguments)]
    if server := getattr(arguments, 'server', None):
        words[3:3] = ['--server', server]
    if frameworks.is_disabled_by_name(Id.parse(case_id).name):
        words.append('--run-disabled')
    return shlex.join(words)


def _with_real_path(pattern: str) -> str:
    """Make a FILE absolute: only the command line knows the folder that it is relative to."""
    # Any other folder is one only if it matches no id, which the engine finds out.
    if re.match(r'\.\.?(/|$)', pattern) and os.path.isdir(pattern):
        return os.path.realpath(pattern)
    file, line = re.fullmatch(r'(.*?)((?::\d+){0,2}:?)', pattern, re.DOTALL).groups()  # type: ignore[union-attr]
    is_source = os.path.isfile(file) and not (
        os.access(file, os.X_OK) and '.' not in os.path.basename(file)
    )
    return os.path.realpath(file) + line if is_source else pattern
