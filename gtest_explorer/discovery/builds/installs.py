"""What a package has installed, and where each copy came from."""

import os
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property, partial
from itertools import takewhile

from gtest_explorer.inputs.memo import Answer, Memo
from gtest_explorer.packages import Package
from gtest_explorer.plain_data import dataclass
from gtest_explorer.system.files import modified, text_of
from gtest_explorer.system.sources import files_in

# The lists of installed files that CMake, ament's symlink install and setuptools write.
_MANIFESTS = ('install_manifest.txt', 'symlink_install_manifest.txt', 'install.log')


@dataclass
class Install:
    """The last installation of one package."""

    package: Package
    memo: Memo
    # Returns all that the package builds.
    built: Callable[[], Iterable[str]]

    @cached_property
    def files(self) -> list[str]:
        return self._read_manifests()

    def _read_manifests(self) -> list[str]:
        lines = (line for each in self._manifests for line in text_of(each).splitlines())
        return sorted({line for line in lines if line and not line.endswith('.pyc')})

    @cached_property
    def time(self) -> int:
        return max(map(modified, self._manifests))

    def may_hold(self, path: str) -> bool:
        """Return whether a file of that name is installed."""
        return os.path.basename(path) in self._names

    @cached_property
    def origins(self) -> Mapping[str, str]:
        """Each installed file's original: the namesake whose path ends most like the copy's."""
        if not self.files:
            return {}
        key = 'origins', self.package.build, self.package.source, (built := list(self.built()))
        return dict(self.memo.recall(key, lambda: Answer(self._find_origins(built))).value)

    def _find_origins(self, built: list[str]) -> dict[str, str]:
        by_name: dict[str, list[str]] = {}
        for path in (*built, *files_in(os.path.realpath(self.package.source))):
            by_name.setdefault(os.path.basename(path), []).append(path)
        return {
            os.path.realpath(copy): max(namesakes, key=partial(_common_ending, copy))
            for copy in self._read_manifests()
            if (namesakes := by_name.get(os.path.basename(copy))) and not os.path.islink(copy)
        }

    @cached_property
    def _names(self) -> set[str]:
        return set(map(os.path.basename, self.files))

    @property
    def _manifests(self) -> list[str]:
        return [f'{self.package.build}/{name}' for name in _MANIFESTS]


def is_linked_python(package: Package) -> bool:
    """Return whether colcon has installed a Python package as a link to its sources."""
    return not package.uses_cmake and os.path.islink(f'{package.build}/setup.py')


def _common_ending(one: str, other: str) -> int:
    """Count the last parts that two paths share."""
    pairs = zip(reversed(one.split('/')), reversed(other.split('/')), strict=False)
    return len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))
