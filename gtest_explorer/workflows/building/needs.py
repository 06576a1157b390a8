"""Works out the least building that makes some packages fresh."""

import os
from dataclasses import dataclass

from gtest_explorer.discovery.builds.installs import is_linked_python
from gtest_explorer.discovery.builds.records import DEPENDENCIES_SCRIPT, BuildRecords
from gtest_explorer.discovery.builds.staleness import Staleness
from gtest_explorer.packages import Package
from gtest_explorer.system.files import modified, status_of, text_of
from gtest_explorer.workflows.building.scope import Scope


@dataclass(frozen=True)
class Need:
    """One package has to be built."""

    package: Package
    # As in "src/arm/arm.cpp changed".
    why: str
    # The programs and libraries to build; none for the whole package, with its installation.
    artifacts: tuple[str, ...] = ()


def needs_of(scope: Scope, records: BuildRecords) -> list[Need]:
    """Return what has to be built, dependencies first."""
    planner = _Planner(scope, records)
    needs: dict[str, Need] = {}
    for package in records.with_dependencies(scope.packages):
        rebuilt = [each for each in records.direct_dependencies(package.id) if each in needs]
        if rebuilt := [each for each in rebuilt if not needs[each].artifacts]:
            needs[package.id] = Need(package, f'it depends on {rebuilt[0]}')
        elif need := planner.need_of(package):
            needs[package.id] = need
    return list(needs.values())


def note_full_build(package: Package, began: int, ended: int, records: BuildRecords) -> None:
    """Remember when we built a package, which only colcon records by itself."""
    records.caches[package.workspace].put(('built', package.build), (began, ended), {})


def colcon_result(package: Package) -> tuple[str, int]:
    """Return the exit code of colcon's last finished build of the package, and its time."""
    file = f'{package.build}/colcon_build.rc'
    return text_of(file).strip(), modified(file)


class _Planner:
    def __init__(self, scope: Scope, records: BuildRecords) -> None:
        self._scope = scope
        self._records = records
        self._staleness = Staleness(records, as_make=True)

    def need_of(self, package: Package) -> Need | None:
        records = self._records
        if why := self._why_whole(package):
            return Need(package, why)
        graph, install = records.graph(package), records.install(package)
        if package.id in self._scope.packages:
            wanted = {
                *graph.expected_artifacts(),
                *(records.test_programs & graph.artifacts.keys()),
            }
            wanted -= self._scope.unwanted_programs
        else:
            wanted = set(filter(install.may_hold, graph.expected_artifacts()))
        stale = {path: why for path in sorted(wanted) if (why := self._why_stale(path))}
        if not stale:
            return None
        why = next(iter(stale.values()))
        return Need(package, why, () if any(map(install.may_hold, stale)) else tuple(stale))

    def _why_stale(self, artifact: str) -> str:
        if not self._records.modified(artifact):
            return f'{os.path.basename(artifact)} is not built'
        return self._changed(self._staleness.of_file(artifact))

    def _why_whole(self, package: Package) -> str:
        records = self._records
        graph, install = records.graph(package), records.install(package)
        began, ended = self._last_full_build(package)
        if not began:
            return 'it has no finished build'
        if edited := self._staleness.of_configuration(package):
            return self._changed(edited)
        if records.modified(graph.configured) > ended:
            return 'it has been configured since its last build'
        for origin in install.origins.values():
            if records.modified(origin) > install.time:
                return self._changed(origin)
        for path in records.source_files(package):
            # Moving a file, or unpacking it, changes only its ctime.
            is_newer = (status := status_of(path)) and status.st_ctime_ns > began
            if is_newer and not self._is_accounted_for(path, package):
                return self._changed(path)
        return ''

    def _is_accounted_for(self, path: str, package: Package) -> bool:
        """Return whether a change to the file needs no build, or shows in the package's graph."""
        records = self._records
        if is_linked_python(package):
            return path.endswith('.py') and os.path.basename(path) != 'setup.py'
        if records.install(package).may_hold(path):
            return False
        scripts = (t for t in records.catalog.targets if t.package_id == package.id)
        return records.graph(package).is_only_compiled(path) or (
            path.endswith('.py') and any(c.file == path for t in scripts for c in t.cases)
        )

    def _last_full_build(self, package: Package) -> tuple[int, int]:
        """Return when it began and ended; zeros if there was none, or a later one did not end."""
        records = self._records
        graph = records.graph(package)
        began, ended = records.caches[package.workspace].get(('built', package.build)) or (0, 0)
        colcon_began = records.modified(f'{package.build}/{DEPENDENCIES_SCRIPT}')
        if not os.path.isdir(package.build):
            return 0, 0
        if package.is_colcons and colcon_began > ended:
            code, colcon_ended = colcon_result(package)
            is_done = code == '0' and colcon_ended >= colcon_began
            return (colcon_began, colcon_ended) if is_done else (0, 0)
        began = began or records.modified(graph.configured)
        if package.is_colcons and colcon_began > began:
            began = colcon_began  # We ran colcon, which may have waited for other packages.
        return began, max([ended, *map(records.modified, graph.artifacts)])

    def _changed(self, path: str) -> str:
        return path and f'{self._records.shown(path)} changed'
