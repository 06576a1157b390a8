"""Finds the files that have been edited since something was built from them."""

import os
from collections.abc import Iterable, Iterator

from gtest_explorer import frameworks
from gtest_explorer.discovery.builds.graph import CODE_SUFFIXES
from gtest_explorer.discovery.builds.records import BuildRecords
from gtest_explorer.discovery.builds.rules import reachable
from gtest_explorer.model import Problem, Severity, Target
from gtest_explorer.packages import Package
from gtest_explorer.system.files import is_within
from gtest_explorer.text import some

# Every build touches one of these, also one that finds nothing to do under Make.
_TOUCHED_BY_BUILDS = ('CMakeFiles', '.ninja_log', 'colcon_build.rc')


def stale_warnings(records: BuildRecords, targets: Iterable[Target]) -> list[Problem]:
    """Return a warning for each package whose targets are older than their sources."""
    staleness = Staleness(records)
    stale: dict[str, dict[str, str]] = {}
    warnings = {}
    for target in targets:
        try:
            if file := staleness.of_target(target):
                stale.setdefault(target.package_id, {})[target.name] = records.shown(file)
        except OSError as error:
            warnings[target.package_id] = f'cannot tell whether its build is up to date: {error}'
    for package, files in stale.items():
        warnings[package] = (
            f'stale build: {some(set(files.values()))} changed after {some(files)} '
            f'{"was" if len(files) == 1 else "were"} built; `run --build` builds first'
        )
    return [Problem(Severity.WARNING, package, text) for package, text in warnings.items()]


class Staleness:
    """Each method returns an edited file, or nothing if all is fresh."""

    def __init__(self, records: BuildRecords, *, as_make: bool = False) -> None:
        """With `as_make`, what links a newer shared library is stale, though it would load it."""
        self._records = records
        self._modified = records.modified
        self._as_make = as_make
        self._edited: dict[str, str] = {}
        self._loaded: dict[tuple[Package, bool], str] = {}
        self._configuration: dict[Package, str] = {}

    def of_target(self, target: Target) -> str:
        records, framework = self._records, frameworks.of(target)
        if not (target.cases and framework.needs_build):
            return ''
        program, package = records.program_of(target), records.package_of(target)
        if edited := self._first(map(records.real, target.binary.files)):
            return edited
        is_compiled = bool(framework.program_signatures)
        builder = records.builder_of(program)
        is_known = records.origin_of(program) or (
            builder and program in records.graph(builder).inputs
        )
        if is_compiled and not is_known and (edited := self._without_records(target, package)):
            return edited
        if package and (package, is_compiled) not in self._loaded:
            self._loaded[package, is_compiled] = self._first(self._may_load(package, is_compiled))
        return self._loaded[package, is_compiled] if package else ''

    def of_file(self, path: str) -> str:
        """Look behind a real path that is built or installed."""
        if path not in self._edited:
            self._edited[path] = ''  # For rules that form a cycle.
            self._edited[path] = self._look_behind(path)
        return self._edited[path]

    def of_configuration(self, package: Package) -> str:
        """Look for a file that makes CMake configure the package again."""
        if package not in self._configuration:
            configured = self._modified(self._records.graph(package).configured)
            newer = (p for p in self._cmake_files(package) if self._is_newer(p, configured))
            self._configuration[package] = next(newer, '')
        return self._configuration[package]

    def _first(self, paths: Iterable[str]) -> str:
        return next(filter(None, map(self.of_file, paths)), '')

    def _look_behind(self, path: str) -> str:
        records = self._records
        if copied := records.origin_of(path):
            installer, origin = copied
            is_newer = self._modified(origin) > records.install(installer).time
            return self.of_file(origin) or (self._newest_source(origin) if is_newer else '')
        if not (package := records.builder_of(path)) or path not in records.graph(package).inputs:
            return ''
        graph, built = records.graph(package), self._modified(path)
        # A custom command may leave its output alone, and objects may have been deleted.
        if not (built and graph.is_compiled(path)):
            built = max(built, self._last_build(package))
        for each in graph.inputs[path]:
            if edited := self.of_file(each):
                return edited
            if self._is_newer(each, built) and (self._as_make or not _is_shared(each)):
                return self._newest_source(each)
        return self.of_configuration(package) if path in graph.artifacts else ''

    def _is_newer(self, path: str, time: int) -> bool:
        """Return whether a file was written after that time, or is a source that was deleted."""
        if changed := self._modified(path):
            return changed > time
        return not self._records.builder_of(path) and bool(self._records.owners_of(path))

    def _newest_source(self, path: str) -> str:
        """Return the file that a person has changed, behind one that the build has written."""
        records = self._records
        path = copied[1] if (copied := records.origin_of(path)) else path
        if not (package := records.builder_of(path)) or not self._is_output(path, package):
            return path
        behind = reachable([path], records.graph(package).inputs)
        sources = [each for each in behind if not self._is_output(each, package)]
        return max(sources or self._cmake_files(package), key=self._modified, default=path)

    def _cmake_files(self, package: Package) -> Iterator[str]:
        for path in self._records.graph(package).configure_inputs:
            if not self._is_output(path, package) and (
                self._as_make or not self._records.is_installed(path)
            ):
                yield path

    def _is_output(self, path: str, package: Package) -> bool:
        build = self._records.real(package.build)
        if build == self._records.real(package.source):
            return path in self._records.graph(package).inputs or '/CMakeFiles/' in path
        return is_within(path, build)

    def _may_load(self, package: Package, is_compiled: bool) -> Iterator[str]:
        """Yield what a test may use unseen: plugins, and for a script, any program."""
        graph = self._records.graph(package)
        for path in graph.artifacts.keys() - self._records.test_programs:
            is_plugin = _is_shared(path) and path not in graph.users
            if (is_plugin or not is_compiled) and self._modified(path):
                yield path

    def _without_records(self, target: Target, package: Package | None) -> str:
        """Compare a program of unknown making with its package's files, or with its cases'."""
        built = self._modified(self._records.program_of(target))
        if package:
            files = set(self._records.source_files(package))
            built = max(built, self._last_build(package))
        else:
            files = {case.file for case in target.cases if os.path.isabs(case.file)}
        code = (file for file in files if file.endswith(CODE_SUFFIXES))
        return min((file for file in code if self._modified(file) > built), default='')

    def _last_build(self, package: Package) -> int:
        return max(self._modified(f'{package.build}/{name}') for name in _TOUCHED_BY_BUILDS)


def _is_shared(path: str) -> bool:
    return path.endswith('.so') or '.so.' in os.path.basename(path)
