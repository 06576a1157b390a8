"""Finds the files that have been edited since something was built from them."""

import os
from collections.abc import Iterable, Iterator
from functools import partial

from gtest_explorer import frameworks
from gtest_explorer.discovery.builds.graph import CODE_SUFFIXES, HEADER_SUFFIXES
from gtest_explorer.discovery.builds.records import BuildRecords
from gtest_explorer.discovery.builds.rules import reachable
from gtest_explorer.discovery.builds.sightings import Sightings
from gtest_explorer.ids import Id
from gtest_explorer.model import Problem, Severity, Target
from gtest_explorer.options import RunOptions, Selection
from gtest_explorer.packages import Package
from gtest_explorer.system.accesses import looking_once
from gtest_explorer.system.files import checksum, is_within
from gtest_explorer.text import some

# These reach a test only through a compiler, whose own records say so.
_FOR_BUILDS = (*HEADER_SUFFIXES, '.a', '.cmake')


def stale_problems(
    staleness: 'Staleness', targets: Iterable[Target], selection: Selection, options: RunOptions
) -> list[Problem]:
    """Return a problem for each package whose tests were built from other sources than these."""
    records = staleness.records
    checks = [(t.package_id, t.name, partial(staleness.of_target, t)) for t in targets]
    # A changed CMake file may add the first test of a package.
    if selection.wants_all_of_packages and selection.chosen_kinds != ('lint',):
        checks += [
            (id_, each.name, partial(staleness.of_configuration, each))
            for id_, each in records.packages.items()
            if each.name in records.catalog.searched and selection.wants_package(each.name)
        ]
    stale: dict[str, dict[str, str]] = {}
    messages = {}
    with looking_once():
        for package, name, check in checks:
            try:
                is_news = name != Id.parse(package).package or package not in stale
                if (file := check()) and is_news:
                    stale.setdefault(package, {})[name] = records.shown(file)
            except OSError as error:
                messages[package] = f'cannot tell whether its build is up to date: {error}'
    staleness.save()
    for package, files in stale.items():
        messages[package] = (
            f'stale build: {some(set(files.values()))} changed after {some(files)} '
            f'{"was" if len(files) == 1 else "were"} built'
        )
    is_allowed = options.allow_stale or all(s.allow_stale for s in records.workspaces.values())
    severity = Severity.WARNING if is_allowed else Severity.ERROR
    advice = '`run --build` builds first' + ', and --allow-stale accepts this' * (not is_allowed)
    return [Problem(severity, package, f'{text}; {advice}') for package, text in messages.items()]


class Staleness:
    """Each method returns an edited file, or nothing if all is fresh."""

    def __init__(self, records: BuildRecords) -> None:
        self.records = records
        self._modified = records.modified
        self._sightings = Sightings(next(iter(records.memos.values())))
        self._edited: dict[str, str] = {}
        self._loaded: dict[tuple[Package, bool], str] = {}
        self._installed: dict[Package, str] = {}
        self._configuration: dict[Package, str] = {}

    def save(self) -> None:
        self._sightings.save()

    def of_target(self, target: Target) -> str:
        records, framework = self.records, frameworks.of(target)
        if not (framework.needs_build and any(c.kind != 'lint' for c in target.cases)):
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
        if not package:
            return ''
        if (package, is_compiled) not in self._loaded:
            installs = map(self._of_install, records.with_dependencies([package.id]))
            self._loaded[package, is_compiled] = (
                self._first(self._may_load(package, is_compiled))
                or self.of_configuration(package)
                or next(filter(None, installs), '')
            )
        return self._loaded[package, is_compiled]

    def _of_install(self, package: Package) -> str:
        """Check the sources of the programs, plugins, modules and data that are installed."""
        if package not in self._installed:
            files = (p for p in self.records.install(package).files if not p.endswith(_FOR_BUILDS))
            self._installed[package] = self._first(map(self.records.real, files))
        return self._installed[package]

    def of_file(self, path: str) -> str:
        """Check the sources of a built or installed file, given its real path."""
        if path not in self._edited:
            self._edited[path] = ''  # For rules that form a cycle.
            try:
                self._edited[path] = self._edited_source_of(path)
            except OSError:
                del self._edited[path]  # The next check must not take it for fresh.
                raise
        return self._edited[path]

    def of_configuration(self, package: Package) -> str:
        """Look for a file that makes CMake configure the package again."""
        if package not in self._configuration:
            configured = self._modified(self.records.graph(package).configured)
            # Most are old files of CMake and ament, which need no closer look.
            suspects = [
                path
                for path in self.records.graph(package).configure_inputs
                if not 0 < self._modified(path) <= configured or self.records.is_source(path)
            ]
            newer = (
                p for p in self._cmake_files(package, suspects) if self._is_newer(p, configured)
            )
            self._configuration[package] = next(newer, '')
        return self._configuration[package]

    def _first(self, paths: Iterable[str]) -> str:
        return next(filter(None, map(self.of_file, paths)), '')

    def _edited_source_of(self, path: str) -> str:
        records = self.records
        if copied := records.origin_of(path):
            installer, origin = copied
            is_newer = self._is_newer(origin, records.install(installer).time)
            # An installation gives no sign of a copy that it finds up to date.
            is_newer = is_newer and checksum(origin) != checksum(path)
            return self.of_file(origin) or (self._newest_source(origin) if is_newer else '')
        if not (package := records.builder_of(path)) or path not in records.graph(package).inputs:
            return ''
        graph, built = records.graph(package), self._modified(path)
        # A custom command may leave its output alone, and objects may have been deleted.
        if not (built and graph.is_compiled(path)):
            built = max(built, records.last_build(package))
        for each in graph.inputs[path]:
            if edited := self.of_file(each):
                return edited
            if self._is_newer(each, built) and not _is_shared(each):
                return self._newest_source(each)
        return self.of_configuration(package) if path in graph.artifacts else ''

    def _is_newer(self, path: str, time: int) -> bool:
        """Return whether a file has changed since that time, or is a source that was deleted."""
        if changed := self._modified(path):
            records = self.records
            if not records.is_source(path):
                return changed > time
            return self._sightings.differs_from(path, changed, time)
        return not self.records.builder_of(path) and bool(self.records.owners_of(path))

    def _newest_source(self, path: str) -> str:
        """Return the most recently edited source of a generated file."""
        records = self.records
        path = copied[1] if (copied := records.origin_of(path)) else path
        if not (package := records.builder_of(path)) or not self._is_output(path, package):
            return path
        behind = reachable([path], records.graph(package).inputs)
        sources = [each for each in behind if not self._is_output(each, package)]
        cmake_files = self._cmake_files(package, records.graph(package).configure_inputs)
        return max(sources or cmake_files, key=self._modified, default=path)

    def _cmake_files(self, package: Package, configure_inputs: Iterable[str]) -> Iterator[str]:
        for path in configure_inputs:
            if not (self._is_output(path, package) or self.records.is_installed(path)):
                yield path

    def _is_output(self, path: str, package: Package) -> bool:
        build = self.records.real(package.build)
        if build == self.records.real(package.source):
            return path in self.records.graph(package).inputs or '/CMakeFiles/' in path
        return is_within(path, build)

    def _may_load(self, package: Package, is_compiled: bool) -> Iterator[str]:
        """Yield what a test may use unseen: plugins, and for a script, any program."""
        graph = self.records.graph(package)
        for path in graph.artifacts.keys() - self.records.test_programs:
            is_plugin = _is_shared(path) and path not in graph.users
            if (is_plugin or not is_compiled) and self._modified(path):
                yield path

    def _without_records(self, target: Target, package: Package | None) -> str:
        """Compare a program of unknown making with its package's files, or with its cases'."""
        built = self._modified(self.records.program_of(target))
        if package:
            files = set(self.records.source_files(package))
            built = max(built, self.records.last_build(package))
        else:
            files = {case.file for case in target.cases if os.path.isabs(case.file)}
        code = (file for file in files if file.endswith(CODE_SUFFIXES))
        return min((f for f in code if self._modified(f) and self._is_newer(f, built)), default='')


def _is_shared(path: str) -> bool:
    return path.endswith('.so') or '.so.' in os.path.basename(path)
