"""Finds a workspace's ROS packages and CMake projects, and their build directories."""

import glob
import os
import re
from collections.abc import Collection
from typing import Any

from gtest_explorer.discovery.colcon.plan import Colcon
from gtest_explorer.discovery.findings import Findings
from gtest_explorer.discovery.manifests import BadManifest, Manifest, read_manifest
from gtest_explorer.discovery.pruning import Pruner
from gtest_explorer.discovery.source_tree import SourceTree
from gtest_explorer.expressions import expression
from gtest_explorer.inputs.memo import Memo
from gtest_explorer.options import Selection
from gtest_explorer.packages import Package
from gtest_explorer.plain_data import replace
from gtest_explorer.settings.model import Settings
from gtest_explorer.system.files import exists, text_of

_PROJECT = expression(r'^\s*project\s*\(\s*"?([\w.-]+)', re.MULTILINE | re.IGNORECASE)
_CACHE_ENTRY = expression(r'^(CMAKE_\w+|BUILD_TESTING):\w+=(.*)$', re.MULTILINE)


def read_cmake_cache(build: str) -> dict[str, str]:
    return dict(_CACHE_ENTRY.findall(text_of(f'{build}/CMakeCache.txt')))


class PackageFinder:
    """Searches one workspace. The result is in `packages`."""

    def __init__(self, settings: Settings, prefix: str, findings: Findings) -> None:
        self._settings = settings
        self._prefix = prefix
        self._findings = findings
        # colcon builds plain CMake and Python projects too, which no package.xml announces.
        self._is_colcons = os.path.exists(f'{settings.build_base}/.built_by')
        self.pruner = Pruner(settings.root, settings.exclude)
        self.packages: dict[str, Package] = {}
        # Whether some package has a colcon.pkg, or is one that only colcon can name.
        self._needs_colcon = False
        # Packages that were left out, with the reason.
        self.left_out: dict[str, str] = {}
        # The name and the folder of each package whose name was taken.
        self._twins: list[tuple[str, str]] = []

    def search(self, colcon: Colcon, selection: Selection) -> None:
        usual = [os.path.join(self._settings.root, name) for name in ('src', 'build')]
        for folder in (*self._settings.source_roots, *self._settings.build_directories):
            if folder not in usual and not (os.path.exists(folder) or glob.glob(folder)):
                self._findings.unbuilt(self._prefix, f'there is no folder {folder}')
        searched = self._search_sources(colcon.memo)
        with self._findings.looking_at(self._prefix):
            if self._has_questions_for_colcon(selection):
                self._follow_colcon(colcon, selection)
        for name, twin in self._twins:
            if name in self.packages:
                self._report_twins(self.packages[name], twin)
        for name, reason in self.left_out.items():
            if name not in self.packages:
                self.pruner.pruned[os.path.realpath(self._build_of(name))] = reason
        if self._settings.source_roots:
            with self._findings.looking_at(self._prefix):
                self._add_other_builds(searched)
        for pattern in (*self._settings.build_directories, *self._settings.preset_directories):
            self._findings.depend_on(os.path.dirname(pattern))
            matches = [] if os.path.exists(pattern) else sorted(glob.glob(pattern))
            for build in matches or [pattern]:
                with self._findings.looking_at(self._prefix):
                    self._add_cmake_project(build)

    def _search_sources(self, memo: Memo) -> Collection[str]:
        """Add the packages in the source folders. Return the real folders that were searched."""
        settings = self._settings

        def walk(findings: Findings) -> tuple[Any, ...]:
            own = PackageFinder(settings, self._prefix, findings)
            tree = SourceTree(settings, own.pruner, self._prefix, findings)
            for root in settings.source_roots:
                for folder, reason in tree.package_folders(root, own._is_package):
                    own._add_package(folder, reason)
            found = own.packages, own.left_out, own.pruner, own._needs_colcon, own._twins
            return found, tree.visited

        where = settings.source_roots, settings.exclude, settings.build_base, settings.install_base
        key = 'packages', self._prefix, where
        (found, searched), _ = self._findings.recall(memo, key, walk, walks_workspace=True)
        self.packages, self.left_out, self.pruner, self._needs_colcon, self._twins = found
        return set(searched)

    def _has_questions_for_colcon(self, selection: Selection) -> bool:
        """Return False if CTest's registrations say all. Asking takes about a second."""
        settings, base = self._settings, self._settings.build_base
        if not settings.source_roots or not (self._is_colcons or self.packages):
            return False
        is_steered = settings.colcon.steer_tests or settings.colcon_arguments
        built = os.listdir(base) if self._is_colcons else ()
        unknown = set(built) - self.packages.keys() - self.left_out.keys()
        return bool(
            is_steered
            or self._needs_colcon
            or any(exists(f'{base}/{name}/colcon_build.rc') for name in unknown)
            or any(
                not p.uses_cmake and selection.wants_package(n) for n, p in self.packages.items()
            )
        )

    def _follow_colcon(self, colcon: Colcon, selection: Selection) -> None:
        """Take colcon's names, arguments and commands, and the packages that only it has found."""
        said = Findings()
        planned = colcon.packages(selection, self._prefix, said)
        ours = [f'{self.pruner.shown(each)}/' for each in self.pruner.pruned]
        said.problems = [p for p in said.problems if not any(f in f'{p.message}/' for f in ours)]
        self._findings.extend(said)
        if planned is None:
            return
        found = {os.path.realpath(each.source): each for each in self.packages.values()}
        self.packages, self._twins = {}, []
        for folder, (package, is_selected) in sorted(planned.items()):
            if known := found.pop(folder, None):
                package = replace(package, groups=known.groups, is_colcons=known.is_colcons)
            reason = self.pruner.why_left_out(package.source)
            self._add(package, reason or ('' if is_selected else "colcon's defaults skip it"))
        for package in found.values():
            self._add(package, "colcon's defaults ignore it" if self._is_colcons else '')

    def _is_package(self, folder: str, files: Collection[str]) -> bool:
        if 'package.xml' in files:
            self._needs_colcon |= 'colcon.pkg' in files
            return True
        self._needs_colcon |= self._is_colcons and ('setup.py' in files or 'colcon.pkg' in files)
        with self._findings.looking_at(self._prefix):
            return (
                self._is_colcons and 'CMakeLists.txt' in files and bool(self._project_name(folder))
            )
        return False

    def _manifest_of(self, folder: str) -> Manifest:
        if os.path.lexists(manifest := f'{folder}/package.xml'):
            return read_manifest(manifest)
        return Manifest(self._project_name(folder), 'cmake')

    def _project_name(self, folder: str) -> str:
        """Return the name of a plain CMake package. The workspace itself is one only if built."""
        project = _PROJECT.search(text_of(f'{folder}/CMakeLists.txt'))
        name = project[1] if project else ''
        return (
            name
            if not name or folder != self._settings.root or exists(self._build_of(name))
            else ''
        )

    def _add_package(self, folder: str, reason: str) -> None:
        manifest = f'{folder}/package.xml'
        is_ros = os.path.lexists(manifest)
        try:
            declared = self._manifest_of(folder)
        except BadManifest as error:
            if not reason:
                self._findings.error(
                    self._prefix + os.path.basename(folder), f'{manifest}: {error}'
                )
            return
        build = self._build_of(declared.name)
        package = Package(
            declared.name,
            folder,
            build,
            is_ros,
            declared.build_type,
            needs=tuple(declared.needs),
            groups=tuple(declared.groups),
            is_colcons=self._is_colcons or not os.path.exists(f'{build}/CMakeCache.txt'),
        )
        self._add(package, reason)

    def _add(self, package: Package, reason: str) -> None:
        """Add a package, unless there is a reason to leave it out."""
        if reason := reason or self.pruner.excluded(package.build):
            self.left_out[package.name] = reason
            self._findings.note(self._prefix + package.name, f'left out: {reason}')
        elif package.name in self.packages:
            self._twins.append((package.name, package.source))
        else:
            self.packages[package.name] = package

    def _report_twins(self, first: Package, folder: str) -> None:
        file = 'package.xml' if os.path.lexists(f'{folder}/package.xml') else 'CMakeLists.txt'
        self._findings.error(
            self._prefix + first.name,
            f'two packages have this name: {first.source} and {folder}/{file}; '
            'rename one, or put a COLCON_IGNORE file beside it',
        )

    def _add_other_builds(self, searched: Collection[str]) -> None:
        """Add the CMake builds whose sources were searched, but gave no package's name."""
        base = self._settings.build_base
        self._findings.depend_on(base)
        sources = [package.source for package in self.packages.values()]
        for name in sorted(os.listdir(base)) if exists(f'{base}/') else ():
            if name in self.packages or name in self.left_out:
                continue
            build, source = self._build_of(name), None
            with self._findings.looking_at(self._prefix + name):
                source = read_cmake_cache(build).get('CMAKE_HOME_DIRECTORY')
            if not source:
                continue
            reason = self.pruner.why_left_out(source) or self.pruner.excluded(build)
            if not reason and os.path.realpath(source) not in searched:
                reason = f'its source, {source}, is not a package under source_roots'
            elif not reason and os.path.realpath(source) in map(os.path.realpath, sources):
                reason = f'its source, {source}, now has another name'
            if reason:
                self._findings.note(self._prefix + name, f'left out: {reason}')
            elif not os.path.exists(f'{source}/package.xml'):
                self.packages[name] = Package(
                    name, source, build, False, is_colcons=self._is_colcons
                )

    def _add_cmake_project(self, build: str) -> None:
        self._findings.depend_on(f'{build}/CMakeCache.txt', f'{build}/CTestTestfile.cmake')
        cache = read_cmake_cache(build)
        if not cache and not exists(f'{build}/CTestTestfile.cmake'):
            return
        if any(
            os.path.realpath(p.build) == os.path.realpath(build) for p in self.packages.values()
        ):
            return
        source = cache.get('CMAKE_HOME_DIRECTORY', self._settings.root)
        name = re.sub('[:/]', '_', cache.get('CMAKE_PROJECT_NAME') or os.path.basename(build))
        if reason := self.pruner.why_left_out(build) or self.pruner.why_left_out(source):
            self.left_out[name] = reason
            self._findings.note(self._prefix + name, f'left out: {reason}')
            return
        if name in self.packages:
            name += '@' + re.sub('[:/]', '_', os.path.relpath(build, self._settings.root))
        self.packages[name] = Package(
            name,
            source,
            build,
            os.path.exists(f'{source}/package.xml'),
            ctest_arguments=self._settings.ctest_arguments,
            is_colcons=False,
        )

    def _build_of(self, name: str) -> str:
        return os.path.join(self._settings.build_base, name)
