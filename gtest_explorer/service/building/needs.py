"""Works out which packages have to be built. Only evidence lets one be skipped."""

from collections.abc import Iterable
from dataclasses import dataclass

from gtest_explorer.discovery.builds.records import BuildRecords
from gtest_explorer.packages import Package
from gtest_explorer.selection.affected import only_test_programs
from gtest_explorer.service.building.evidence import Evidence
from gtest_explorer.system.accesses import Access, Record


@dataclass(frozen=True)
class Need:
    """One package has to be built."""

    package: Package
    # As in "src/arm/arm.cpp changed".
    why: str
    # The test programs to build, and the changed files that reach nothing else.
    # With none, it is the whole package, with its installation.
    artifacts: tuple[str, ...] = ()
    changes: tuple[Record, ...] = ()


def needs_of(ids: Iterable[str], records: BuildRecords, evidence: Evidence) -> list[Need]:
    """Return what has to be built for those packages, dependencies first."""
    needs: dict[str, Need] = {}
    for package in records.with_dependencies(ids):
        rebuilt = [each for each in records.direct_dependencies(package.id) if each in needs]
        if rebuilt := [each for each in rebuilt if not needs[each].artifacts]:
            needs[package.id] = Need(package, f'it depends on {rebuilt[0]}')
        elif (changes := evidence.changes(package)) is None:
            needs[package.id] = Need(package, 'no build of it like this one has been observed')
        elif changes:
            paths = sorted({records.real(each.path) for each in changes})
            why = f'{records.shown(next(filter(records.is_source, paths), paths[0]))} changed'
            is_edit = all(each.inode and each.access != Access.LIST for each in changes)
            programs = _programs_made_from(paths, package, records) if is_edit else ()
            needs[package.id] = Need(package, why, programs, tuple(changes))
    return list(needs.values())


def _programs_made_from(
    paths: list[str], package: Package, records: BuildRecords
) -> tuple[str, ...]:
    """Return the test programs that those files are compiled into, if that is all their use."""
    programs, graph = set[str](), records.graph(package)
    for path in paths:
        found = only_test_programs(path, [package], [package], records)
        if not (found and records.is_source(path)) or any(each in graph.users for each in found):
            return ()
        programs |= found
    return () if records.workspaces[package.workspace].build_command else tuple(sorted(programs))
