"""A workspace's settings, with every path made absolute."""

from collections.abc import Mapping
from datetime import date
from typing import Any, NamedTuple

from gtest_explorer.kinds import KINDS
from gtest_explorer.model import Grouping, Mode
from gtest_explorer.options import (
    EVERY_COMMAND,
    MAX_CONCURRENCY,
    check_bounds,
    declared_in,
    option,
)
from gtest_explorer.plain_data import dataclass, field
from gtest_explorer.settings.colcon_files import Defaults

_EVERYWHERE = {'commands': f'{EVERY_COMMAND} serve', 'in_rerun': True}


def _for_colcon(flag: str, text: str, metavar: str) -> tuple[str, ...]:
    help_text, commands = f'{text}, as for `colcon test`', 'list run debug diagnose open'
    return option((), flag, help_text, metavar, commands=commands, in_rerun=True, is_colcons=True)


@dataclass(frozen=True)
class Executable:
    """An explicit entry. None inherits from the registration of the same binary, if any."""

    id: str
    path: str
    group: str | None = None
    package: str | None = None
    args: tuple[str, ...] | None = None
    cwd: str | None = None
    env: Mapping[str, str | None] = field(default_factory=dict)
    timeout: float | None = None
    grouping: Grouping = field(default_factory=Grouping)


@dataclass(frozen=True)
class Override:
    """Settings for the cases that match a pattern. None leaves a setting as it is."""

    match: str
    mode: Mode | None = None
    timeout: float | None = None
    retries: int | None = None
    lock: str | None = None
    ros_isolation: bool | None = None
    resource: str | None = None
    cache: bool | None = None
    # The reason, and its last day.
    quarantine: str | None = None
    until: date | None = None
    # `fail` or `pass`.
    expect: str | None = None


class JUnitStyle(NamedTuple):
    # `ids`, or `colcon`.
    class_names: str = 'ids'
    # `jenkins`, or `googletest` for a file, a line and properties on each case itself.
    schema: str = 'jenkins'


@dataclass(frozen=True)
class Settings:
    root: str
    source_roots: tuple[str, ...]
    build_base: str
    install_base: str
    build_directories: tuple[str, ...]
    # The build folders of CMake's presets, which need not exist.
    preset_directories: tuple[str, ...] = ()
    colcon: Defaults = field(default_factory=Defaults)
    # Empty when there is no settings file.
    file: str = ''
    # Every file whose appearance or change would alter these settings.
    candidate_files: tuple[str, ...] = ()
    # What may hide tests, and what cannot.
    errors: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    # The words of our command line that are for `colcon test`.
    colcon_arguments: tuple[str, ...] = ()
    # The --ctest-args among them, which also apply to projects that colcon did not build.
    ctest_arguments: tuple[str, ...] = ()
    build_configuration: str = ''
    ctest_path: str = 'ctest'
    build_command: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    executables: tuple[Executable, ...] = ()
    setup_scripts: tuple[str, ...] = ()
    # None gives a colcon package the environment that colcon gives it.
    source_workspace: bool | None = None
    allow_stale: bool = False
    env: Mapping[str, str | None] = field(default_factory=dict)
    # A number, or `auto`.
    concurrency: int | str = 'auto'
    cache: bool = False
    # A folder or a URL.
    shared_cache: str = ''
    cache_ignores: tuple[str, ...] = ()
    cache_megabytes: float = 500
    launcher: str = 'auto'
    cluster_timeout: float = 30.0
    mode: Mode = Mode.AUTO
    kinds: tuple[str, ...] = KINDS
    run_disabled: bool = False
    timeout: float | None = None
    discovery_timeout: float = 30.0
    ros_isolation: bool | None = None
    overrides: tuple[Override, ...] = ()
    grouping: Grouping = field(default_factory=Grouping)
    source_map: Mapping[str, str] = field(default_factory=dict)
    debugger: str = 'gdb'
    junit: JUnitStyle = field(default_factory=JUnitStyle)
    launch_properties: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)


@dataclass(frozen=True)
class SettingsSource:
    """Where settings come from, and the flags that win over them."""

    workspaces: tuple[str, ...] = option(
        (),
        '--workspace',
        'repeatable (default: this folder, or the workspace above it)',
        'DIR',
        **_EVERYWHERE,
    )
    config: str | None = option(
        None, '--config', 'the settings (default: gtest_explorer.yaml)', 'FILE', **_EVERYWHERE
    )
    build_base: str | None = option(
        None, '--build-base', "colcon's build folder (default: build)", 'DIR', **_EVERYWHERE
    )
    install_base: str | None = option(
        None, '--install-base', "colcon's install folder (default: install)", 'DIR', **_EVERYWHERE
    )
    concurrency: int | str | None = option(
        None,
        '-j --jobs',
        'processes at once; by default auto, which goes by the CPU time that they need',
        'N',
        (0, MAX_CONCURRENCY),
    )
    no_ros_isolation: bool = option(
        False,
        '--no-ros-isolation',
        "stay in the caller's ROS domain",
        commands='run debug diagnose',
        in_rerun=True,
    )
    pytest_args: tuple[str, ...] = _for_colcon('--pytest-args', 'arguments for pytest', 'ARG')
    unittest_args: tuple[str, ...] = _for_colcon('--unittest-args', 'the same for unittest', 'ARG')
    ctest_args: tuple[str, ...] = _for_colcon('--ctest-args', 'the same for CTest', 'ARG')
    python_testing: tuple[str, ...] = _for_colcon('--python-testing', "a package's runner", 'NAME')
    mixin: tuple[str, ...] = _for_colcon('--mixin', 'mixins', 'NAME')
    # The node's parameter. The command line has `Selection.kinds` instead.
    kinds: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        check_bounds(self)

    @property
    def colcon_arguments(self) -> tuple[str, ...]:
        """The options that are for `colcon test`. A space keeps a value from being an option."""
        given = ((o.flag, getattr(self, f.name)) for f, o in declared_in(self) if o.is_colcons)
        return tuple(
            word
            for flag, values in given
            if values
            for word in (flag, *(' ' * each.startswith('-') + each for each in values))
        )
