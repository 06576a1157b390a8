"""Works out which tests a changed file can reach."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress

from gtest_explorer import frameworks
from gtest_explorer.discovery.builds.records import BuildRecords
from gtest_explorer.errors import UsageError
from gtest_explorer.model import Problem, Severity, Target
from gtest_explorer.packages import Package
from gtest_explorer.plain_data import dataclass, field
from gtest_explorer.system import git
from gtest_explorer.system.files import is_within


@dataclass
class Reach:
    """What some changes can reach. Each value says why, as the predicate of a sentence."""

    records: BuildRecords
    # The packages of which every test is affected, by id.
    packages: dict[str, str] = field(default_factory=dict)
    # The test programs that are affected besides.
    programs: dict[str, str] = field(default_factory=dict)
    # The packages of which only the tests that read source files are affected, by id.
    edited: dict[str, str] = field(default_factory=dict)
    # For targets of no package, which any change may affect.
    anything: str = ''
    problems: list[Problem] = field(default_factory=list)

    def why(self, target: Target) -> str:
        """Return why the target is affected, or nothing."""
        if not (package := self.records.package_of(target)):
            return self.anything
        used = (self.records.program_of(target), *target.command.args)
        reasons = [self.packages.get(package.id), *map(self.programs.get, used)]
        reasons += [] if frameworks.of(target).needs_build else [self.edited.get(package.id)]
        return next(filter(None, reasons), '')

    def add_file(self, path: str) -> None:
        """Add what a real path reaches, whether or not it still exists."""
        records, why = self.records, f'affected by {self.records.shown(path)}'
        owners = records.owners_of(path)
        users = [each for each in records.packages.values() if self._may_use(each, path)]
        self.anything = self.anything or why
        if programs := only_test_programs(path, owners, users, records):
            self.programs = dict.fromkeys(programs, why) | self.programs
            self.edited = dict.fromkeys((each.id for each in owners), why) | self.edited
        else:
            self.add_packages([*users, *(owners or self._packages_around(path, users))], why)

    def add_packages(self, packages: Iterable[Package], why: str) -> None:
        for package in packages:
            if package.id not in self.packages:
                through = f'{why}, through {package.id}'
                self.packages[package.id] = why
                for id_ in self.records.with_dependents([package.id]):
                    self.packages.setdefault(id_, through)

    def _may_use(self, package: Package, path: str) -> bool:
        try:
            graph = self.records.graph(package)
        except OSError:
            return True
        return path in graph.users or path in graph.configure_inputs

    def _packages_around(self, path: str, users: list[Package]) -> list[Package]:
        """Return what a file outside every package may configure: the packages beside it."""
        records = self.records
        sources = {each: records.real(each.source) for each in records.packages.values()}
        if inside := [each for each, source in sources.items() if is_within(source, path)]:
            return inside
        folder, roots = os.path.dirname(path), [each.root for each in records.workspaces.values()]
        if users and all(records.graph(each).is_only_compiled(path) for each in users):
            return []
        while folder not in ('/', *roots):
            if beside := [each for each, source in sources.items() if is_within(source, folder)]:
                return beside
            folder = os.path.dirname(folder)
        return list(sources)


def only_test_programs(
    path: str, owners: list[Package], users: list[Package], records: BuildRecords
) -> set[str]:
    """Return the test programs that a file is compiled into, if it has no other use."""
    programs: set[str] = set()
    with suppress(OSError):
        if any(records.install(each).may_hold(path) for each in owners):
            return set()
        for user in users:
            graph, install = records.graph(user), records.install(user)
            made = graph.artifacts_from(path)
            # A static library that is not installed is only a step on the way to a program.
            final = {each for each in made if not each.endswith('.a')}
            is_for_tests = graph.is_only_compiled(path) and final <= records.test_programs
            if not is_for_tests or any(map(install.may_hold, made)):
                return set()
            programs |= final
        return programs
    return set()


def reach_of_changes(records: BuildRecords, since: str) -> Reach:
    """Return what the uncommitted changes reach, or all since the merge base with `since`."""
    reach = Reach(records)
    repositories: dict[str, list[Package]] = {}
    for settings in records.workspaces.values():
        repositories.setdefault(git.repository_of(settings.root), [])
    for package in records.packages.values():
        repositories.setdefault(git.repository_of(records.real(package.source)), []).append(
            package
        )
    if outside := repositories.pop('', []):
        reach.add_packages(outside, 'affected, as its sources are not in git')
    if outside or not repositories:
        reach.anything = 'affected, as its sources may not be in git'
    faults = {}
    for repository, packages in repositories.items():
        try:
            for path in _changes_in(repository, packages, since, reach):
                # git lists a repository that it does not track as a folder. We ask that itself.
                if not (path.endswith('/') and path.rstrip('/') in repositories):
                    reach.add_file(path.rstrip('/'))
        except git.GitError as error:
            faults[repository] = error
            why = f'affected, as git cannot tell what changed in {records.shown(repository)}'
            reach.anything = why
            reach.add_packages(packages or records.packages.values(), why)
            reach.problems.append(Problem(Severity.WARNING, '', f'all is {why}: {error}'))
    if since and faults and len(faults) == len(repositories):
        raise UsageError(f'--since {since}: {next(iter(faults.values()))}')
    return reach


def _changes_in(
    repository: str, packages: list[Package], since: str, reach: Reach
) -> Iterator[str]:
    """Yield the changed paths that are no output of a build."""
    records = reach.records
    sources = {records.real(each.source): each for each in packages}
    untracked = git.ignored(repository, sources.keys() - {repository})
    reach.add_packages((sources[each] for each in untracked), 'affected, as git ignores it')
    outputs = {
        records.real(folder)
        for each in records.workspaces.values()
        for folder in (each.build_base, each.install_base, f'{each.root}/log')
    } | {records.real(each.build) for each in records.packages.values()}
    prefixes = tuple(f'{each}/' for each in outputs - sources.keys())
    commit = git.merge_base(repository, since) if since else 'HEAD'
    for path in git.changed_files(repository, commit):
        if not path.startswith(prefixes) and '/__pycache__/' not in path:
            yield path
