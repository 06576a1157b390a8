"""Finds a workspace's ROS packages and CMake projects, and their build directories."""

import glob
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from gtest_explorer.discovery.cache import Cache
from gtest_explorer.discovery.findings import Findings
from gtest_explorer.discovery.manifests import BadManifest, read_manifest
from gtest_explorer.discovery.pruning import IGNORE_MARKERS, Pruner
from gtest_explorer.settings.model import Settings
from gtest_explorer.system.files import exists, is_within, text_of

# Pruned folders are searched only to name their packages, and may be huge.
_MAX_PRUNED_DEPTH = 5
_CACHE_ENTRY = re.compile(r'^(CMAKE_\w+|BUILD_TESTING):\w+=(.*)$', re.MULTILINE)


@dataclass(frozen=True)
class Package:
    name: str
    source: str
    build: str
    is_ros: bool
    uses_cmake: bool = True


def read_cmake_cache(build: str) -> dict[str, str]:
    return dict(_CACHE_ENTRY.findall(text_of(f'{build}/CMakeCache.txt')))


class PackageFinder:
    """Searches one workspace. The result is in `packages`."""

    def __init__(self, settings: Settings, prefix: str, cache: Cache, findings: Findings) -> None:
        self._cache = cache
        self._settings = settings
        self._prefix = prefix
        self._findings = findings
        self._visited: set[str] = set()
        self._outputs = {os.path.realpath(settings.build_base), settings.install_base}
        self.pruner = Pruner(settings.root, settings.exclude)
        self.packages: dict[str, Package] = {}
        # Packages that were left out, with the reason.
        self.left_out: dict[str, str] = {}

    def search(self) -> None:
        usual = [os.path.join(self._settings.root, name) for name in ('src', 'build')]
        for folder in (*self._settings.source_roots, *self._settings.build_directories):
            if folder not in usual and not (os.path.exists(folder) or glob.glob(folder)):
                self._findings.warn(self._prefix, f'there is no folder {folder}', unbuilt=True)
        for root in self._settings.source_roots:
            for folder, reason in self._manifest_folders(root):
                self._add_ros_package(folder, reason)
        for name, reason in self.left_out.items():
            if name not in self.packages:
                self.pruner.pruned[os.path.realpath(self._build_of(name))] = reason
        if self._settings.source_roots:
            with self._findings.looking_at(self._prefix):
                self._add_packages_without_manifest()
        for pattern in self._settings.build_directories:
            self._findings.depend_on(os.path.dirname(pattern))
            matches = [] if os.path.exists(pattern) else sorted(glob.glob(pattern))
            for build in matches or [pattern]:
                with self._findings.looking_at(self._prefix):
                    self._add_cmake_project(build)

    def _manifest_folders(self, root: str) -> Iterator[tuple[str, str]]:
        """Yield each folder that holds a package.xml, and why it is left out, if it is."""
        pending = [(root, self._marked_above(root), 0)]
        while pending:
            folder, reason, pruned_depth = pending.pop()
            real = os.path.realpath(folder)
            if real in self._visited or real in self._outputs or pruned_depth > _MAX_PRUNED_DEPTH:
                continue
            if not reason:
                self._findings.depend_on(
                    *(f'{folder}/{n}' for n in (*IGNORE_MARKERS, 'package.xml'))
                )
            try:
                entries = {entry.name: _is_folder(entry) for entry in os.scandir(folder)}
            except OSError as error:
                self._findings.depend_on(folder)
                if not reason and not isinstance(error, (FileNotFoundError, NotADirectoryError)):
                    self._findings.error(self._prefix, f'cannot search {folder}: {error.strerror}')
                continue
            reason = reason or self.pruner.prune(folder, entries)
            if not reason:
                self._visited.add(real)
            if 'package.xml' in entries:
                yield folder, reason
                continue
            if not reason:
                self._findings.depend_on(folder)
            for name in sorted(entries, reverse=True):
                if entries[name] and not name.startswith('.'):
                    pending.append((f'{folder}/{name}', reason, pruned_depth + bool(reason)))

    def _marked_above(self, root: str) -> str:
        """Return why a folder between the workspace and `root` is left out, if one is."""
        for folder in map(str, Path(root).parents):
            if is_within(folder, self._settings.root) and folder != self._settings.root:
                markers = [n for n in IGNORE_MARKERS if os.path.lexists(f'{folder}/{n}')]
                if reason := self.pruner.prune(folder, markers):
                    return reason
        return ''

    def _add_ros_package(self, folder: str, reason: str) -> None:
        manifest = f'{folder}/package.xml'
        try:
            name, build_type = read_manifest(manifest, self._cache)
        except BadManifest as error:
            if not reason:
                self._findings.error(
                    self._prefix + os.path.basename(folder), f'{manifest}: {error}'
                )
            return
        build = self._build_of(name)
        if reason := reason or self.pruner.excluded(build):
            self.left_out[name] = reason
            self._findings.note(self._prefix + name, f'left out: {reason}')
        elif twin := self.packages.get(name):
            self._findings.error(
                self._prefix + name,
                f'two packages have this name: {twin.source}/package.xml and {manifest}; '
                'rename one, or put a COLCON_IGNORE file beside it',
            )
        else:
            uses_cmake = build_type in ('ament_cmake', 'cmake', 'catkin')
            self.packages[name] = Package(name, folder, build, True, uses_cmake)

    def _add_packages_without_manifest(self) -> None:
        """Add the plain CMake packages that colcon has built."""
        base = self._settings.build_base
        self._findings.depend_on(base)
        for name in sorted(os.listdir(base)) if exists(f'{base}/') else ():
            if name in self.packages or name in self.left_out:
                continue
            source = None
            with self._findings.looking_at(self._prefix + name):
                source = read_cmake_cache(self._build_of(name)).get('CMAKE_HOME_DIRECTORY')
            if not source:
                continue
            reason = self.pruner.why_left_out(source) or self.pruner.excluded(self._build_of(name))
            if not reason and os.path.realpath(source) not in self._visited:
                reason = f'its source, {source}, is not a package under source_roots'
            if reason:
                self._findings.note(self._prefix + name, f'left out: {reason}')
            elif not os.path.exists(f'{source}/package.xml'):
                self.packages[name] = Package(name, source, self._build_of(name), False)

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
        self.packages[name] = Package(name, source, build, os.path.exists(f'{source}/package.xml'))

    def _build_of(self, name: str) -> str:
        return os.path.join(self._settings.build_base, name)


def _is_folder(entry: 'os.DirEntry[str]') -> bool:
    """Return whether to search an entry. A link that we may not follow is reported when we do."""
    try:
        return entry.is_dir()
    except OSError as error:
        return isinstance(error, PermissionError)
