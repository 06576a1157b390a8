"""Remembers what the last build of each package read and left, to tell if it needs another."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence

from gtest_explorer.discovery.builds.records import BuildRecords
from gtest_explorer.inputs.contents import SMALL_BYTES, Inputs
from gtest_explorer.inputs.memo import Key
from gtest_explorer.inputs.sharing import sees_all_inputs
from gtest_explorer.observations import Observation
from gtest_explorer.packages import Package
from gtest_explorer.system.accesses import Access, Record, changed_records, encoded, records_in
from gtest_explorer.system.observer import outputs_of

# colcon's log of a build's variables, which differs each time.
_LOGGED_ENV = '.sh.env'


class Evidence:
    def __init__(self, records: BuildRecords, envs: Mapping[str, Mapping[str, str]]) -> None:
        """`envs` has the variables of each workspace's builds."""
        self._records = records
        self._envs = envs

    def changes(self, package: Package) -> list[Record] | None:
        """Return what has changed since the package's build; None if none was observed."""
        entry = self._load(package)
        return entry and list(entry[1].changes())

    def sources(self, package: Package) -> set[str]:
        """Return the files that people edit, among those that its build read."""
        return entry[0] if (entry := self._load(package)) else set()

    def forget(self, package: Package) -> None:
        self._records.memos[package.workspace].forget(self._key(package))

    def keep(self, packages: Sequence[Package], seen: Observation, *, is_colcon: bool) -> None:
        """Store a full build of those packages."""
        parts = {folder: self._read_and_left(each) for folder, each in seen.groups.items()}
        common = self._read_and_left(seen)
        for package in packages:
            own = [f for f in parts if not (is_colcon and self._is_anothers(f, package))]
            if all(map(sees_all_inputs, (seen, *(seen.groups[each] for each in own)))):
                found = [record for folder in own for record in parts[folder]]
                found += self._colcons_for(package, common) if is_colcon else common
                self._store(package, self._inputs(set(found)), self._sources_among(found))

    def amend(self, package: Package, seen: Observation, rebuilt_from: Sequence[Record]) -> None:
        """Store a build of some of its programs, after a change to those files alone."""
        if not ((entry := self._load(package)) and sees_all_inputs(seen)):
            return
        (sources, old), written = entry, {each.path for each in seen.writes}
        folders = set(map(os.path.dirname, written))
        outdated = {
            each
            for each in changed_records(old.records)
            if os.path.normpath(each.path) in (folders if each.access == Access.LIST else written)
        }.union(rebuilt_from)
        new = self._read_and_left(seen)
        kept = encoded(set(records_in(old.records)) - outdated)
        added = self._inputs(set(new))
        inputs = Inputs(kept + added.records, {**old.checksums, **added.checksums})
        self._store(package, inputs, sources | self._sources_among(new))

    def _inputs(self, used: set[Record]) -> Inputs:
        """A source counts by its time, which is how people make CMake look for new files."""
        return Inputs.of(encoded(used), lambda f: f.size <= SMALL_BYTES and self._is_built(f.path))

    def _is_built(self, path: str) -> bool:
        return bool(self._records.builder_of(path)) or self._records.is_installed(path)

    def _read_and_left(self, seen: Observation) -> list[Record]:
        owners_of = self._records.owners_of
        outputs = (r for r in outputs_of(seen) if self._is_built(r.path) or owners_of(r.path))
        used = (*records_in(seen.inputs), *outputs)
        kept = (each for each in used if not each.path.endswith(_LOGGED_ENV))
        return [each._replace(group=0) if each.group else each for each in kept]

    def _is_anothers(self, path: str, package: Package) -> bool:
        builder = self._records.builder_of(path)
        owners = [builder] if builder else self._records.owners_of(path)
        return bool(owners) and package not in owners

    def _colcons_for(self, package: Package, used: Iterable[Record]) -> Iterator[Record]:
        """Yield what colcon itself used, except for what it did there for other packages."""
        settings = self._records.workspaces[package.workspace]
        bases = f'{settings.build_base}/', f'{settings.install_base}/'
        for each in used:
            path = f'{each.path}/'
            if base := next(filter(path.startswith, bases), ''):
                is_wanted = f'/{package.name}/' in path[len(base) - 1 :]
            else:
                is_wanted = not self._is_anothers(each.path, package)
            yield from [each] if is_wanted else []

    def _sources_among(self, used: Iterable[Record]) -> set[str]:
        records = self._records
        roots = tuple(f'{each.root}/' for each in records.workspaces.values())
        files = {r.path for r in used if r.inode and r.access != Access.LIST}
        real = (records.real(each) for each in files if each.startswith(roots))
        return {p for p in real if not self._is_built(p)}

    def _load(self, package: Package) -> tuple[set[str], Inputs] | None:
        name = package.workspace
        return self._records.memos[name].load(self._key(package), self._envs[name])

    def _store(self, package: Package, inputs: Inputs, sources: set[str]) -> None:
        name = package.workspace
        self._records.memos[name].store(self._key(package), self._envs[name], sources, inputs)

    def _key(self, package: Package) -> Key:
        settings = self._records.workspaces[package.workspace]
        return 'build', package.build, settings.build_command, settings.build_configuration
