"""The records of every package's build, read when they are first needed."""

import os
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cache, cached_property

from gtest_explorer.discovery.builds.graph import BuildGraph, graph_of
from gtest_explorer.discovery.builds.installs import Install
from gtest_explorer.discovery.builds.rules import reachable
from gtest_explorer.expressions import expression
from gtest_explorer.inputs.memo import Memo
from gtest_explorer.model import Catalog, Target
from gtest_explorer.packages import Package
from gtest_explorer.settings.model import Settings
from gtest_explorer.system.files import is_within, modified, real_path_finder, text_of
from gtest_explorer.system.sources import files_in

# colcon writes this when it begins to build a package. It sources the package's dependencies.
DEPENDENCIES_SCRIPT = 'colcon_command_prefix_build.sh'
# Every build touches one of these, also one that finds nothing to do under Make.
_TOUCHED_BY_BUILDS = ('CMakeFiles', '.ninja_log', 'colcon_build.rc')
_SOURCED_PACKAGE = expression(r'/share/([^/]+)/package\.sh"$', re.MULTILINE)


class BuildRecords:
    """Reads each file once, so make a new one after any build or edit.

    A file that cannot be read raises OSError.
    """

    def __init__(self, catalog: Catalog, workspaces: Mapping[str, Settings]) -> None:
        self.catalog = catalog
        self.packages = catalog.builds
        self.workspaces = workspaces
        self.memos = {name: Memo(settings.root) for name, settings in workspaces.items()}
        self.real = real_path_finder()
        self.is_source = cache(self._is_source)
        self.modified = cache(modified)
        self.graph = cache(self._graph)
        self.install = cache(self._install)
        self.source_files = cache(self._source_files)
        self._build_times = cache(
            lambda id_: [*map(self.last_build, self.with_dependencies([id_]))]
        )
        self.direct_dependencies = cache(self._direct_dependencies)

    def package_of(self, target: Target) -> Package | None:
        """Return the package that registers the target, or else the one that builds it."""
        return self.packages.get(target.package_id) or self.builder_of(self.program_of(target))

    def program_of(self, target: Target) -> str:
        return self.real((target.binary.launched_files or [target.command.program])[-1])

    def builder_of(self, path: str) -> Package | None:
        """Return the package whose build folder holds a real path."""
        while path and path not in self._by_build:
            path = path.rpartition('/')[0]
        return self._by_build.get(path)

    def owners_of(self, path: str) -> list[Package]:
        """Return the packages whose source folder is the nearest above a real path."""
        while path and path not in self._by_source:
            path = path.rpartition('/')[0]
        return self._by_source.get(path, [])

    def _is_source(self, path: str) -> bool:
        """Return whether a real path is one that people edit, and no output of a build."""
        if builder := self.builder_of(path):
            is_in_source = self.real(builder.build) == self.real(builder.source)
            return is_in_source and path not in self.graph(builder).inputs
        roots = (each.root for each in self.workspaces.values())
        is_ours = self.owners_of(path) or any(is_within(path, each) for each in roots)
        return bool(is_ours) and not self.is_installed(path)

    def is_installed(self, path: str) -> bool:
        return path.startswith(self._install_bases)

    def origin_of(self, copy: str) -> tuple[Package, str] | None:
        """Return the package that installed a real path, and the file that it copied."""
        if not self.is_installed(copy):
            return None
        # The folders mostly name the package. Only a library of a merged install has none.
        named = [each for name in copy.split('/') for each in self._by_name.get(name, ())]
        for package in named or self.packages.values():
            if origin := self.install(package).origins.get(copy):
                return package, origin
        return None

    def with_dependencies(self, ids: Iterable[str]) -> list[Package]:
        """Return those packages and all that they need, each after its dependencies."""
        ordered: dict[str, Package] = {}
        seen: set[str] = set()
        pending = [(id_, False) for id_ in sorted(ids, reverse=True)]
        while pending:
            id_, is_ready = pending.pop()
            if is_ready:
                ordered[id_] = self.packages[id_]
            elif id_ not in seen:
                seen.add(id_)
                pending += [
                    (id_, True),
                    *((each, False) for each in self.direct_dependencies(id_)),
                ]
        return list(ordered.values())

    def with_dependents(self, ids: Iterable[str]) -> set[str]:
        return reachable(ids, self._dependents)

    def last_build(self, package: Package) -> int:
        return max(self.modified(f'{package.build}/{name}') for name in _TOUCHED_BY_BUILDS)

    def build_times(self, target: Target) -> list[int]:
        """Return when the target's package, and each that it needs, was last built."""
        with suppress(OSError):
            if package := self.package_of(target):
                return self._build_times(package.id)
        return []

    def shown(self, path: str) -> str:
        """Return a path as people know it: from the workspace, if it lies there."""
        roots = [each.root for each in self.workspaces.values() if is_within(path, each.root)]
        return os.path.relpath(path, roots[0]) if roots and len(self.workspaces) == 1 else path

    @cached_property
    def test_programs(self) -> set[str]:
        return set(map(self.program_of, self.catalog.targets))

    def _graph(self, package: Package) -> BuildGraph:
        return graph_of(package, self.memos[package.workspace])

    def _install(self, package: Package) -> Install:
        return Install(package, self.memos[package.workspace], lambda: self.graph(package).inputs)

    def _source_files(self, package: Package) -> list[str]:
        return list(files_in(self.real(package.source)))

    def _direct_dependencies(self, id_: str) -> list[str]:
        package = self.packages[id_]
        # Only colcon knows what a package without a package.xml needs.
        script = '' if package.is_ros else text_of(f'{package.build}/{DEPENDENCIES_SCRIPT}')
        names = {*package.needs, *_SOURCED_PACKAGE.findall(script)}
        return sorted({each.id for name in names for each in self._by_name.get(name, ())} - {id_})

    @cached_property
    def _dependents(self) -> dict[str, list[str]]:
        dependents: dict[str, list[str]] = {}
        for id_ in self.packages:
            for dependency in self.direct_dependencies(id_):
                dependents.setdefault(dependency, []).append(id_)
        return dependents

    @cached_property
    def _by_name(self) -> dict[str, list[Package]]:
        """The packages of each name, and the members of each group."""
        named: dict[str, list[Package]] = {}
        for package in self.packages.values():
            for name in (package.name, *package.groups):
                named.setdefault(name, []).append(package)
        return named

    @cached_property
    def _by_build(self) -> dict[str, Package]:
        return {self.real(each.build): each for each in self.packages.values()}

    @cached_property
    def _by_source(self) -> dict[str, list[Package]]:
        owners: dict[str, list[Package]] = {}
        for package in self.packages.values():
            owners.setdefault(self.real(package.source), []).append(package)
        return owners

    @cached_property
    def _install_bases(self) -> tuple[str, ...]:
        bases = [each.install_base for each in self.workspaces.values()]
        return tuple({f'{path}/' for path in (*bases, *map(self.real, bases))})
