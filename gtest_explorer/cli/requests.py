"""Turns parsed arguments into what the engine takes."""

import os
import random
import re
import shutil
from argparse import Namespace

from gtest_explorer.cli import colcon_packages
from gtest_explorer.cli.flags import given
from gtest_explorer.errors import UsageError
from gtest_explorer.invocations import flags_of, invocation_of
from gtest_explorer.model import Mode
from gtest_explorer.options import MAX_SEED, RANDOM_SEED, RunOptions, Selection
from gtest_explorer.plain_data import replace
from gtest_explorer.reporting.reruns import Reruns
from gtest_explorer.results import Invocation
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
        values[name] = tuple(map(_with_real_path, getattr(arguments, name, None) or ()))
    if 'covering' in values:
        values['covering'] = _with_real_path(values['covering'])
    return Selection(**values)


def with_saved_runs(arguments: Namespace) -> Selection:
    """Return the selection with the runs that --from names."""
    selection = selection_of(arguments)
    if not arguments.saved:
        return selection
    if arguments.server is not None:
        raise UsageError('--from cannot be used with --server')
    if not (arguments.command == 'diagnose' or arguments.failed_only or selection.partition):
        raise UsageError('--from needs --failed or --partition')
    from gtest_explorer.history.saved import read_saved

    return replace(selection, saved=tuple(map(read_saved, arguments.saved)))


def options_of(arguments: Namespace) -> RunOptions:
    values = given(RunOptions, arguments)
    if wrapper := values.get('wrapper'):
        # Each test has a directory and a PATH of its own.
        if not (program := shutil.which(wrapper[0])):
            raise UsageError(f'--wrapper: {wrapper[0]} was not found, or is not executable')
        values['wrapper'] = (os.path.abspath(program), *wrapper[1:])
    if 'env' in values:
        values['env'] = tuple(map(_with_value, values['env']))
    if '://' not in (store := values.get('shared_cache') or '://'):
        values['shared_cache'] = os.path.abspath(store)
    if 'mode' in values:
        values['mode'] = Mode(values['mode'])
    if values.get('shuffle_seed') == RANDOM_SEED:
        values['shuffle_seed'] = arguments.shuffle_seed = random.randint(1, MAX_SEED)
    return RunOptions(**values)


def invocation_in(arguments: Namespace) -> Invocation:
    return invocation_of(selection_of(arguments), options_of(arguments), source_of(arguments))


def place_flags(arguments: Namespace) -> list[str]:
    """Return the words that lead another command to the same workspace or server."""
    source = replace(source_of(arguments), concurrency=None, no_ros_isolation=False)
    server = getattr(arguments, 'server', None)
    return [*flags_of(source), *(['--server', server] if server else [])]


def reruns_of(arguments: Namespace, invocation: Invocation | None = None) -> Reruns:
    """Without `invocation`, the run is the one that the arguments ask for."""
    return Reruns(invocation or invocation_in(arguments), tuple(place_flags(arguments)))


def _with_value(variable: str) -> str:
    if '=' in variable or not variable:
        return variable
    if variable not in os.environ:
        raise UsageError(f'--env {variable}: it is not set here, so give {variable}=VALUE')
    return f'{variable}={os.environ[variable]}'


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
