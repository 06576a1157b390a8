"""The commands that build packages in the way in which they were built before."""

import ast
import itertools
import os
import re
import shlex
from collections.abc import Iterator, Sequence

from gtest_explorer.discovery.builds.installs import is_linked_python
from gtest_explorer.discovery.builds.records import DEPENDENCIES_SCRIPT, BuildRecords
from gtest_explorer.discovery.packages import read_cmake_cache
from gtest_explorer.errors import ExplorerError
from gtest_explorer.expressions import expression
from gtest_explorer.packages import Package
from gtest_explorer.plain_data import dataclass
from gtest_explorer.service.building.needs import Need
from gtest_explorer.settings.model import Settings
from gtest_explorer.system.files import is_within, text_of
from gtest_explorer.system.limits import usable_cpus

_SYMLINKS = '-DAMENT_CMAKE_SYMLINK_INSTALL=1'
_TEST_RESULTS = '-DAMENT_TEST_RESULTS_DIR='
_UNDERLAY = expression(r'^COLCON_CURRENT_PREFIX="(/.*)"$', re.MULTILINE)
# What CMake's own makefiles ask of a target, in two calls, as the first may add rules.
_MAKE_GOALS = 'depend', 'build'
_HANDLER_GROUP = 'colcon_core.event_handler'
_HANDLERS = (
    *('console_direct+', 'console_start_end+', 'console_stderr-', 'console_cohesion-'),
    *('status-', 'summary-', 'desktop_notification-', 'terminal_title-'),
)


@dataclass(frozen=True)
class Step:
    """One command, which meets some needs. It runs in the workspace's folder."""

    needs: tuple[Need, ...]
    argv: tuple[str, ...]
    settings: Settings
    # To source first.
    scripts: tuple[str, ...]
    is_colcon: bool = False

    @property
    def is_partial(self) -> bool:
        """Whether it builds only some test programs of a package."""
        return bool(self.needs and self.needs[0].artifacts)


def steps_for(needs: Sequence[Need], records: BuildRecords) -> Iterator[Step]:
    """Yield the steps in order. Packages that colcon builds alike share one."""

    def way(need: Need) -> tuple[object, ...]:
        package = need.package
        if records.workspaces[package.workspace].build_command:
            return (package.workspace,)
        if need.artifacts or not package.is_colcons:
            return (package.workspace, package.id)
        return (package.workspace, _choices_for(package, records))

    for _, group in itertools.groupby(needs, way):
        alike = tuple(group)
        package = alike[0].package
        settings = records.workspaces[package.workspace]
        if settings.build_command:
            yield own_command(alike, settings)
        elif alike[0].artifacts or not package.is_colcons:
            yield from _cmake(alike[0], settings, records)
        else:
            argv = (*_colcon(alike, settings, records), *_choices_for(package, records))
            yield Step(alike, argv, settings, underlays(settings), is_colcon=True)


def own_command(needs: tuple[Need, ...], settings: Settings) -> Step:
    """Return the step for the `build_command` setting."""
    names = [need.package.name for need in needs]
    argv = (
        n for word in settings.build_command for n in (names if word == '{packages}' else [word])
    )
    return Step(needs, tuple(argv), settings, underlays(settings))


def _cmake(need: Need, settings: Settings, records: BuildRecords) -> Iterator[Step]:
    package, graph = need.package, records.graph(need.package)
    cache = read_cmake_cache(package.build)
    cmake = cache.get('CMAKE_COMMAND', '')
    argv = [cmake if os.path.isfile(cmake) else 'cmake', '--build', package.build]
    level = os.environ.get('CMAKE_BUILD_PARALLEL_LEVEL')
    is_chosen = level is not None or 'MAKEFLAGS' in os.environ
    argv += [] if is_chosen else ['--parallel', str(usable_cpus())]
    script = f'{package.build}/{DEPENDENCIES_SCRIPT}'
    scripts = (*underlays(settings), *filter(os.path.isfile, [script]))
    if folder := _lone_make_folder(need, records):
        make = [cache.get('CMAKE_MAKE_PROGRAM', 'make'), '-s', '-C', package.build]
        make += ['-f', f'{folder}/build.make']
        make += [f'-j{level or usable_cpus()}'] if level or 'MAKEFLAGS' not in os.environ else []
        script = ' && '.join(shlex.join([*make, f'{folder}/{goal}']) for goal in _MAKE_GOALS)
        yield Step((need,), ('sh', '-c', script), settings, scripts)
        return
    artifacts = [graph.artifacts[each] for each in need.artifacts or graph.expected_artifacts()]
    for configuration in sorted({each.configuration for each in artifacts}) or [
        settings.build_configuration
    ]:
        names = [each.cmake_target for each in artifacts if each.configuration == configuration]
        words = ['--config', configuration] if configuration else []
        words += ['--target', *names] if need.artifacts else []
        yield Step((need,), (*argv, *words), settings, scripts)


def _lone_make_folder(need: Need, records: BuildRecords) -> str:
    """Return the folder with Make's rules for one program, if no other rule has anything to do.

    `cmake --build` would start a dozen programs to find that out again.
    """
    if len(need.artifacts) != 1:
        return ''
    (program,), graph = need.artifacts, records.graph(need.package)
    scripts = [each for each in graph.inputs[program] if each.endswith('.dir/link.txt')]
    if len(scripts) != 1:
        return ''
    folder = os.path.dirname(scripts[0])
    users = {
        user for each in need.changes for user in graph.users.get(records.real(each.path), ())
    }
    if not all(each == program or is_within(each, folder) for each in users):
        return ''
    folder = os.path.relpath(folder, records.real(need.package.build))
    # Make would spell any other path in its own way, or take it for an assignment.
    return folder if re.fullmatch(r'\w[\w./+-]*', folder) else ''


def _colcon(needs: Sequence[Need], settings: Settings, records: BuildRecords) -> list[str]:
    packages = [need.package for need in needs]
    # colcon alone knows what a package without a package.xml needs, until it has built it.
    is_known = all(each.is_ros or os.path.isdir(each.build) for each in packages)
    layout = text_of(f'{settings.install_base}/.colcon_install_layout').strip()
    roots = [each for each in settings.source_roots if os.path.isdir(each)]
    return [
        *('colcon', 'build', '--continue-on-error'),
        *('--build-base', settings.build_base, '--install-base', settings.install_base),
        *(['--merge-install'] if layout == 'merged' else []),
        *(['--base-paths', *roots] if roots else []),
        *('--event-handlers', *_usable_handlers()),
        *('--packages-select' if is_known else '--packages-up-to', *(p.name for p in packages)),
    ]


def _usable_handlers() -> list[str]:
    from importlib.metadata import entry_points  # Slow to import.

    installed = entry_points(group=_HANDLER_GROUP).names
    blocked = os.environ.get('COLCON_EXTENSION_BLOCKLIST', '').split(os.pathsep)
    usable = set() if _HANDLER_GROUP in blocked else installed
    return [
        each
        for each in _HANDLERS
        if each[:-1] in usable and f'{_HANDLER_GROUP}.{each[:-1]}' not in blocked
    ]


def _choices_for(package: Package, records: BuildRecords) -> tuple[str, ...]:
    """Return the options of the package's last build. A new one is linked if others are."""
    others = (each for each in records.packages.values() if each.workspace == package.workspace)
    built = [each for each in (package, *others) if os.path.isdir(each.build)]
    # Only these two kinds show whether symbolic links were asked for.
    telling = (each for each in built if each.build_type == 'ament_cmake' or not each.uses_cmake)
    linked = next((is_linked_python(p) or _SYMLINKS in _last_arguments(p) for p in telling), False)
    words = ['--symlink-install'] if linked else []
    if os.path.isfile(f'{package.build}/cmake_args.last'):
        words += _cmake_options(package, records.workspaces[package.workspace])
    return tuple(words)


def _cmake_options(package: Package, settings: Settings) -> list[str]:
    """Return the options with which colcon arrives at its last CMake arguments again.

    It joins --cmake-args, the package's metadata, ament's own two, and --ament-cmake-args.
    """
    last = _last_arguments(package)
    is_ament = package.build_type == 'ament_cmake'
    own = [n for n, w in enumerate(last) if is_ament and w.startswith((_TEST_RESULTS, _SYMLINKS))]
    general, after = (last[: own[0]], last[own[-1] + 1 :]) if own else (last, [])
    if (added := list(package.cmake_arguments)) and general[-len(added) :] == added:
        general = general[: -len(added)]
    # A space keeps colcon from taking an argument for an option of its own.
    words = ['--cmake-args', *(f' {word}' for word in general)]
    if text_of(f'{package.build}/cmake_args.last') == 'None':  # To colcon, [] is a change.
        words *= 'cmake-args' in settings.colcon.build_keys
    if after or 'ament-cmake-args' in settings.colcon.build_keys:
        words += ['--ament-cmake-args', *(f' {word}' for word in after)]
    for results in (last[n] for n in own if last[n] != _SYMLINKS):
        words += ['--test-result-base', results.removeprefix(_TEST_RESULTS)]
    # What a mixin gave to CMake is among the last arguments.
    return words + (['--mixin'] if 'mixin' in settings.colcon.build_keys else [])


def _last_arguments(package: Package) -> list[str]:
    file = f'{package.build}/cmake_args.last'
    try:
        return list(map(str, ast.literal_eval(text_of(file) or 'None') or ()))
    except (ValueError, SyntaxError, TypeError):
        raise ExplorerError(f'{file} is damaged; run `colcon build` once') from None


def underlays(settings: Settings) -> tuple[str, ...]:
    """Return the scripts that were sourced for the last build, without the workspace's own."""
    prefixes = _UNDERLAY.findall(text_of(f'{settings.install_base}/setup.bash'))
    scripts = (f'{prefix}/local_setup.bash' for prefix in prefixes)
    return (*settings.setup_scripts, *filter(os.path.isfile, scripts))
