"""Gives each target a text that changes only when a build has changed what it may use."""

import os
import re
from collections.abc import Iterable, Iterator
from functools import cached_property

from gtest_explorer.discovery.builds.installs import is_linked_python
from gtest_explorer.discovery.builds.records import BuildRecords
from gtest_explorer.model import Target
from gtest_explorer.packages import Package
from gtest_explorer.system.files import checksum, digest, stamp

_CONTENTS = ('contents',)
# These reach a test only as a part of some other file.
_INTERMEDIATE = ('.o', '.a', '.gch', '.cmake')
# colcon and setuptools write these anew in each build, and not always alike.
_BOOKKEEPING = re.compile(r'\.egg-info/|/package\.dsv$')


class Fingerprints:
    """Knows installed and generated files by their content, as an idle build touches them."""

    def __init__(self, records: BuildRecords) -> None:
        self._records = records
        self._cache = next(iter(records.caches.values()))
        self._parts: dict[tuple[str, str], str] = {}
        self._has_learned = False
        # The stamps of the files behind the fingerprints.
        self.stamps: dict[str, str] = {}

    def of(self, targets: Iterable[Target]) -> dict[str, str]:
        """Return the fingerprints by target id."""
        fingerprints = {target.id: self._of_target(target) for target in targets}
        if self._has_learned:
            kept = {path: each for path, each in self._contents.items() if os.path.exists(path)}
            self._cache.put(_CONTENTS, kept, {})
        return fingerprints

    def _of_target(self, target: Target) -> str:
        records = self._records
        own = [
            (path, self._content(path) if records.is_installed(path) else self._stamp(path))
            for path in target.binary.files
        ]
        try:
            package = records.package_of(target)
            around = self._of_package(package) if package else ''
        except OSError:  # What cannot be read counts as changed.
            around = os.urandom(8).hex()
        return digest(target.settings_fingerprint, target.binary.cases_digest, own, around)

    def _of_package(self, package: Package) -> str:
        if (key := (package.id, 'built')) not in self._parts:
            needed = self._records.with_dependencies([package.id])
            self._parts[key] = digest(
                list(self._built(package)), list(map(self._installed, needed))
            )
        return self._parts[key]

    def _built(self, package: Package) -> Iterator[tuple[str, str]]:
        """Yield the package's plugins, helper programs and generated files."""
        graph = self._records.graph(package)
        for path in sorted(graph.inputs.keys() - self._records.test_programs):
            if not path.endswith(_INTERMEDIATE):
                yield path, self._stamp(path) if path in graph.artifacts else self._content(path)

    def _installed(self, package: Package) -> str:
        if (key := (package.id, 'installed')) not in self._parts:
            records = self._records
            is_linked = is_linked_python(package)
            files = records.source_files(package) if is_linked else records.install(package).files
            self._parts[key] = digest(
                [(path, self._content(path)) for path in files if not _BOOKKEEPING.search(path)]
            )
        return self._parts[key]

    def _stamp(self, path: str) -> str:
        if path not in self.stamps:
            self.stamps[path] = stamp(path)
        return self.stamps[path]

    def _content(self, path: str) -> str:
        now = self._stamp(path)
        if (known := self._contents.get(path)) and known[0] == now:
            return known[1]
        if not (content := checksum(path)):
            return now
        self._contents[path], self._has_learned = (now, content), True
        return self._contents[path][1]

    @cached_property
    def _contents(self) -> dict[str, tuple[str, str]]:
        """The last stamp and checksum of each file."""
        return dict(self._cache.get(_CONTENTS) or {})
