"""Which file of a package's build is made from which."""

import functools
import os
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple, cast

from gtest_explorer.discovery.builds.rules import Rules, reachable
from gtest_explorer.inputs.memo import Answer, Memo
from gtest_explorer.packages import Package
from gtest_explorer.plain_data import dataclass, field
from gtest_explorer.system.files import exists, is_within, real_path_finder
from gtest_explorer.system.sources import files_in

HEADER_SUFFIXES = ('.h', '.hh', '.hpp', '.hxx', '.inl', '.ipp', '.tpp', '.cuh')
CODE_SUFFIXES = (*HEADER_SUFFIXES, '.c', '.cc', '.cpp', '.cxx', '.cu', '.cmake', '/CMakeLists.txt')
# Nobody edits these, and they are nine tenths of what a compiler reads.
_SYSTEM_FOLDERS = ('/usr/include/', '/usr/lib', '/usr/share/', '/lib/', '/opt/ros/')


class Artifact(NamedTuple):
    """A program or a library."""

    cmake_target: str
    # Empty unless the build has several.
    configuration: str
    # Whether a build makes it when it is given no target.
    is_default: bool


@dataclass(frozen=True)
class BuildGraph:
    """All paths are absolute, and free of symbolic links. Without build files it is empty."""

    # The file that CMake writes whenever it configures, and the files that it reads for that.
    configured: str = ''
    configure_inputs: Sequence[str] = ()
    inputs: Mapping[str, Sequence[str]] = field(default_factory=dict)
    artifacts: Mapping[str, Artifact] = field(default_factory=dict)

    @cached_property
    def users(self) -> dict[str, list[str]]:
        """The outputs that are made directly from each file."""
        users: dict[str, list[str]] = {}
        for output, inputs in self.inputs.items():
            for each in inputs:
                users.setdefault(each, []).append(output)
        return users

    def is_compiled(self, output: str) -> bool:
        """Return whether a compiler or linker makes it, and no custom command."""
        return output in self.artifacts or output.endswith('.o')

    def artifacts_from(self, file: str) -> set[str]:
        return reachable([file], self.users) & self.artifacts.keys()

    def is_only_compiled(self, file: str) -> bool:
        """Return whether the build uses the file, and only as a source or header."""
        users = self.users.get(file, ())
        is_compiled = bool(users) and all(each.endswith('.o') for each in users)
        return is_compiled and file not in self.configure_inputs

    def expected_artifacts(self) -> Iterator[str]:
        """Yield what a full build makes, in the configurations that have been built."""
        built = {each.configuration for path, each in self.artifacts.items() if exists(path)}
        for path, each in self.artifacts.items():
            if each.is_default and each.configuration in ('', *built):
                yield path


def graph_of(package: Package, memo: Memo) -> BuildGraph:
    if not package.uses_cmake:
        return BuildGraph()
    entry = memo.recall(('graph', package.build), lambda: Answer(_read(package, memo.root)))
    return cast(BuildGraph, entry.value)


def _read(package: Package, root: str) -> BuildGraph:
    from gtest_explorer.discovery.builds import makefiles, ninja  # Needed only after a build.

    rules = Rules(package.build)
    for generator in (makefiles, ninja):
        if exists(f'{package.build}/{generator.MAIN_FILE}'):
            generator.read_rules(rules)
            break

    real_path = real_path_finder()

    # Most names recur hundreds of times.
    @functools.cache
    def real(name: str) -> str:
        return real_path(name if name[:1] == '/' else f'{package.build}/{name}')

    def own(names: Sequence[str]) -> set[str]:
        return {real(n) for n in names if not n.startswith(_SYSTEM_FOLDERS) or is_within(n, root)}

    @functools.cache
    def all_headers() -> set[str]:
        return own([each for each in files_in(package.source) if each.endswith(HEADER_SUFFIXES)])

    inputs: dict[str, set[str]] = {}
    for output, names in rules.inputs.items():
        lacks_headers = output.endswith('.o') and output not in rules.with_headers
        found = own(names) | (all_headers() if lacks_headers else set())
        inputs.setdefault(real(output), set()).update(found - {real(output)})
    return BuildGraph(
        rules.configured and os.path.join(package.build, rules.configured),
        sorted(own(rules.configure_inputs)),
        {output: sorted(each) for output, each in inputs.items()},
        {real(n): Artifact(*rest, n in rules.by_default) for n, rest in rules.linked.items()},
    )
