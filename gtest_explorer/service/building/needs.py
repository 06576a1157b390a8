"""Works out which packages have to be built. Only evidence lets one be skipped."""

from collections.abc import Iterable

from gtest_explorer.discovery.builds.records import BuildRecords
from gtest_explorer.packages import Package
from gtest_explorer.plain_data import dataclass
from gtest_explorer.selection.affected import only_test_programs
from gtest_explorer.service.building.evidence import Evidence
from gtest_explorer.system.accesses import Record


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
            needs[package.id] = Need(package, '--build has not built it this way before')
        elif changes:
            paths = sorted({records.real(each.path) for each in changes})
            why = f'{records.shown(next(filter(records.is_source, paths), paths[0]))} changed'
            programs = _programs_made_from(paths, package, records)
            needs[package.id] = Need(package, why, programs, tuple(changes))
    return list(needs.values())


def _programs_made_from(
    paths: list[str], package: Package, records: BuildRecords
) -> tuple[str, ...]:
    """Return the test programs that those files go into, if that is all their use."""
    programs, graph = set[str](), records.graph(package)
    tests = records.test_programs & graph.artifacts.keys()
    for path in paths:
        if records.is_source(path):
            found = only_test_programs(path, [package], [package], records)
        else:  # Someone else has built such a program.
            folder = {t: f'/CMakeFiles/{graph.artifacts[t].cmake_target}.dir/' for t in tests}
            found = {each for each in tests if each == path or folder[each] in path}
        if not found or any(
            p in graph.users or records.install(package).may_hold(p) for p in found
        ):
            return ()
        programs |= found
    return () if records.workspaces[package.workspace].build_command else tuple(sorted(programs))
