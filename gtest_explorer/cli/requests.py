"""Turns parsed arguments into what the engine takes."""

import os
import random
import re
import shlex
import shutil
from argparse import Namespace

from gtest_explorer.cli import colcon_packages
from gtest_explorer.cli.arguments import PROGRAM, RANDOM_SEED
from gtest_explorer.errors import UsageError
from gtest_explorer.model import Mode
from gtest_explorer.options import MAX_SEED, RunOptions, Selection
from gtest_explorer.settings.loading import workspace_roots
from gtest_explorer.settings.model import SettingsSource

_REPEATED_IN_RERUN = ('server', 'config', 'build_base', 'install_base', 'timeout')


def source_of(arguments: Namespace) -> SettingsSource:
    return SettingsSource(
        workspaces=tuple(arguments.workspace or ()),
        config=arguments.config,
        build_base=arguments.build_base,
        install_base=arguments.install_base,
        concurrency=getattr(arguments, 'jobs', None),
        no_ros_isolation=getattr(arguments, 'no_ros_isolation', False),
    )


def selection_of(arguments: Namespace) -> Selection:
    packages = arguments.packages_select or ()
    if arguments.uses_graph:
        roots = workspace_roots(source_of(arguments))
        packages = colcon_packages.selected_packages(arguments, roots)
    return Selection(
        patterns=tuple(map(_with_real_path, arguments.patterns)),
        exclude=tuple(map(_with_real_path, arguments.exclude or ())),
        gtest_filter=arguments.gtest_filter or '',
        labels=tuple(arguments.label or ()),
        packages_select=tuple(packages),
        packages_skip=tuple(arguments.packages_skip or ()),
        partition=getattr(arguments, 'partition', None),
        strict=getattr(arguments, 'strict', False),
    )


def options_of(arguments: Namespace) -> RunOptions:
    wrapper = arguments.wrapper or ()
    if wrapper:
        # Each test has a directory and a PATH of its own.
        if not (program := shutil.which(wrapper[0])):
            raise UsageError(f'--wrapper: {wrapper[0]} was not found, or is not executable')
        wrapper = (os.path.abspath(program), *wrapper[1:])
    seed = arguments.shuffle
    return RunOptions(
        mode=Mode(arguments.mode) if arguments.mode else None,
        timeout=arguments.timeout,
        retries=arguments.retries,
        repeat=arguments.repeat,
        until_fail=arguments.until_fail,
        fail_fast=arguments.fail_fast,
        shuffle_seed=random.randint(1, MAX_SEED) if seed == RANDOM_SEED else seed,
        failed_only=arguments.failed,
        changed_only=arguments.changed,
        failed_first=arguments.watch,
        run_disabled=arguments.run_disabled,
        wrapper=wrapper,
        backtrace=arguments.backtrace,
    )


def rerun_command(arguments: Namespace, case_id: str) -> str:
    """The command that runs one case as this call did."""
    words = [PROGRAM, 'run', case_id]
    for folder in arguments.workspace or ():
        words += ['--workspace', folder]
    for name in _REPEATED_IN_RERUN:
        if (value := getattr(arguments, name, None)) is not None:
            words += [f'--{name.replace("_", "-")}', f'{value:g}' if name == 'timeout' else value]
    if wrapper := getattr(arguments, 'wrapper', None):
        words += ['--wrapper', shlex.join(wrapper)]
    if getattr(arguments, 'no_ros_isolation', False):
        words.append('--no-ros-isolation')
    if re.search('[:./]DISABLED_', case_id):
        words.append('--run-disabled')
    return shlex.join(words)


def _with_real_path(pattern: str) -> str:
    """Only the command line knows the folder that a FILE is relative to."""
    file, line = re.fullmatch(r'(.*?)((?::\d+){0,2}:?)', pattern, re.DOTALL).groups()  # type: ignore[union-attr]
    is_source = os.path.isfile(file) and not (
        os.access(file, os.X_OK) and '.' not in os.path.basename(file)
    )
    return os.path.realpath(file) + line if is_source else pattern
