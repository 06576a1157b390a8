"""Discovers one workspace: packages, registrations, targets and cases."""

import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

from gtest_explorer.discovery.builds.graph import graph_of
from gtest_explorer.discovery.candidates import Candidate, Classified, merge, with_unique_names
from gtest_explorer.discovery.case_lists import Lister, report_unregistered_cases
from gtest_explorer.discovery.colcon.plan import Colcon
from gtest_explorer.discovery.explicit import DEFAULT_GROUP, with_entries
from gtest_explorer.discovery.findings import Findings
from gtest_explorer.discovery.packages import PackageFinder
from gtest_explorer.discovery.setup_scripts import (
    SetupScripts,
)
from gtest_explorer.discovery.targets import TargetMaker
from gtest_explorer.frameworks import DEFAULT
from gtest_explorer.inputs.environments import Environments
from gtest_explorer.inputs.memo import Memo, NotRemembered, from_memory_only
from gtest_explorer.model import Catalog, Target, TargetState, Workspace
from gtest_explorer.options import Selection
from gtest_explorer.packages import OWN_PACKAGE, Package
from gtest_explorer.plain_data import dataclass, replace
from gtest_explorer.settings.model import Settings
from gtest_explorer.system.files import exists, text_of
from gtest_explorer.system.observer import why_unobservable
from gtest_explorer.system.supervisor import Supervisor

_KINDS_WITHOUT_CMAKE = frozenset({'pytest', 'lint', 'other'})
_Item = TypeVar('_Item')
_Result = TypeVar('_Result')


@dataclass
class WorkspaceDiscovery:
    """One discovery of one workspace."""

    settings: Settings
    name: str
    # What every id starts with: the workspace, where there are several.
    prefix: str
    supervisor: Supervisor
    environments: Environments
    lister: Lister
    memo: Memo
    map_in_parallel: Callable[[Callable[[Any], Any], Iterable[Any]], object]
    tell_progress: Callable[[str], None]

    def __post_init__(self) -> None:
        self._findings = Findings()
        self._finder = PackageFinder(self.settings, self.prefix, self._findings)

    def discover(self, selection: Selection, *, defers: bool) -> Catalog:
        wants_package = selection.wants_package
        self._kinds = selection.chosen_kinds or self.settings.kinds
        settings, findings, finder = self.settings, self._findings, self._finder
        self.tell_progress('looking for packages')
        self._explain_settings()
        self._scripts = SetupScripts(settings, self.environments, self.prefix, findings)
        env = self.environments.resolve(self._scripts.base)
        finder.search(Colcon(settings, env, self.supervisor, self.memo), selection)
        # An explicit entry may inherit from any package's registration.
        packages = [
            package
            for package in finder.packages.values()
            if (wants_package(package.name) or settings.executables)
            and not self._is_unasked_for(package, selection)
        ]
        classified = self._in_parallel(self._classify, packages, 'packages read')
        registered = [test for each in classified for test in merge(self._kept(each.tests))]
        left_out = [pair for each in classified for pair in each.left_out]
        if DEFAULT in self._kinds:
            registered = with_entries(registered, settings, finder, findings)
        else:
            left_out += [
                (e.group or e.package or DEFAULT_GROUP, DEFAULT) for e in settings.executables
            ]
        candidates = with_unique_names(registered)
        maker = TargetMaker(settings, self.name, self.prefix, self.environments, self._scripts)
        targets = self._in_parallel(
            self._list,
            [maker.make(c, findings) for c in candidates if wants_package(c.package.name)],
            'targets listed',
            self._defer if defers else None,
        )
        report_unregistered_cases(targets, findings)
        if unchosen := [(t.package, kind) for t in targets for kind in self._unchosen_kinds(t)]:
            left_out += unchosen
            targets = list(filter(None, map(self._with_chosen_kinds, targets)))
        fixtures = [maker.make(c, findings, ' (fixture)') for s in classified for c in s.fixtures]
        return Catalog(
            workspaces=(Workspace(self.name, settings.root, settings.file),),
            targets=tuple(sorted(targets, key=lambda target: (target.package, target.name))),
            fixtures=tuple(fixtures),
            packages=frozenset(finder.packages) | {each.package.name for each in candidates},
            problems=tuple(dict.fromkeys(findings.problems)),
            notes=tuple(sorted(dict.fromkeys(findings.notes), key=lambda note: note.subject)),
            advice=self._advice(targets, any(each.has_testing_off for each in classified)),
            inputs=frozenset(findings.inputs),
            left_out=tuple(left_out),
            searched=frozenset(each.name for each in packages),
            builds={
                self.prefix + name: replace(package, id=self.prefix + name, workspace=self.name)
                for name, package in finder.packages.items()
            },
        )

    def _is_unasked_for(self, package: Package, selection: Selection) -> bool:
        """Return whether it is our own package, among others, and nobody has named it."""
        is_ours = package.name == OWN_PACKAGE and len(self._finder.packages) > 1
        if is_left_out := is_ours and not selection.names_package(OWN_PACKAGE):
            text = f'left out: `--packages-select {OWN_PACKAGE}` runs our own tests'
            self._findings.note(self.prefix + OWN_PACKAGE, text)
        return is_left_out

    def _unchosen_kinds(self, target: Target) -> set[str]:
        return {each.kind or target.kind for each in target.cases}.difference(self._kinds)

    def _with_chosen_kinds(self, target: Target) -> Target | None:
        """Return the target without its cases of other kinds; None if that leaves none."""
        if not self._unchosen_kinds(target):
            return target
        cases = tuple(c for c in target.cases if (c.kind or target.kind) in self._kinds)
        binary = replace(target.binary, lacks_cases=True)
        return replace(target, cases=cases, binary=binary) if cases else None

    def _in_parallel(
        self,
        work: Callable[[_Item, Findings], _Result],
        items: Sequence[_Item],
        done: str,
        in_pool: Callable[[_Item, Findings], _Result] | None = None,
    ) -> list[_Result]:
        """Do the work for each item, and add the findings in the items' order.

        Only what the memo cannot answer goes to the pool, as threads would slow down the rest.
        `in_pool` takes the place of `work` there.
        """

        answers: dict[int, tuple[_Result, Findings]] = {}

        def answer(work: Callable[[_Item, Findings], _Result], index: int) -> None:
            answers[index] = work(items[index], findings := Findings()), findings
            self.tell_progress(f'{len(answers)} of {len(items)} {done}')

        self.tell_progress(f'0 of {len(items)} {done}')
        with from_memory_only():
            for index in range(len(items)):
                with suppress(NotRemembered):
                    answer(work, index)
        if rest := [index for index in range(len(items)) if index not in answers]:
            self.map_in_parallel(partial(answer, in_pool or work), rest)
        for index in range(len(items)):
            self._findings.extend(answers[index][1])
        return [answers[index][0] for index in range(len(items))]

    def _explain_settings(self) -> None:
        settings = self.settings
        self._findings.depend_on(*settings.candidate_files)
        if why := why_unobservable():
            self._findings.note(settings.root, f'nothing is remembered between runs, as {why}')
        for error in settings.errors:
            self._findings.error(self.prefix, error)
        for warning in settings.warnings:
            self._findings.warn(self.prefix, warning)
        if not settings.file:
            self._findings.note(settings.root, 'no settings file, so the defaults apply')
        elif settings.file.endswith('.vscode/settings.json'):
            self._findings.note(settings.file, 'settings read from its cppTestExplorer.* keys')
        else:
            self._findings.note(settings.file, 'settings read from this file')

    def _classify(self, package: Package, findings: Findings) -> Classified:
        subject, settings = self.prefix + package.name, self.settings
        env = self.environments.resolve(self._scripts.environment_of(package, findings))

        def work(own: Findings) -> Classified:
            from gtest_explorer.discovery.package_tests import PackageTests  # Seldom needed.

            tests = PackageTests(package, subject, self._kinds, env, settings, own)
            return tests.read(self.supervisor, may_matter=self._may_matter(package))

        with findings.looking_at(subject):
            if self._may_matter(package) and _last_build_failed(package.build, findings):
                message = 'its last build failed, so its tests may be missing or out of date'
                findings.unbuilt(subject, message)
        ctest = settings.ctest_path, settings.build_configuration
        key = 'tests', subject, package, self._kinds, ctest
        found, was_remembered = findings.recall(self.memo, key, work, env)
        if found.tests and not (was_remembered or why_unobservable()):
            # The check for stale builds will need it, and has only one thread to read it on.
            with suppress(OSError):
                graph_of(package, self.memo)
        return found

    def _may_matter(self, package: Package) -> bool:
        return package.uses_cmake or not _KINDS_WITHOUT_CMAKE.isdisjoint(self._kinds)

    def _kept(self, tests: list[Candidate]) -> list[Candidate]:
        """Return the tests whose programs no exclude glob matches."""
        reasons = {
            program: self._finder.pruner.excluded(program)
            for program in {test.launch.program for test in tests}
            if os.path.isabs(program)
        }
        for program, reason in reasons.items():
            if reason:
                self._findings.note(program, f'left out: {reason}')
        return [test for test in tests if not reasons.get(test.launch.program)]

    def _list(self, target: Target, findings: Findings) -> Target:
        if os.path.isabs(target.command.program):
            findings.depend_on(target.command.program)
        if target.state is not TargetState.READY:
            return target
        return self.lister.list_cases(target, self.memo, findings)

    def _defer(self, target: Target, findings: Findings) -> Target:
        return self.lister.deferred(target) or self._list(target, findings)

    def _advice(self, targets: list[Target], has_testing_off: bool) -> str:
        root = self.settings.root
        if not self._finder.packages and not targets:
            if os.path.exists(f'{root}/CMakeLists.txt'):
                return (
                    f'{root} is not built yet: run `cmake -B build && cmake --build build`, '
                    'or name its build directory with --build-base.'
                )
            return (
                f'No package or CMake build was found in {root}. '
                "Run this in the workspace's root folder, or name that with --workspace."
            )
        if any(problem.unbuilt for problem in self._findings.problems):
            return 'The tests are not built yet: run `colcon build`, or `cmake --build`.'
        if has_testing_off:
            return 'BUILD_TESTING is off: build again with `--cmake-args -DBUILD_TESTING=ON`.'
        return 'No test was found. `list --explain` says what was left out, and why.'


def _last_build_failed(build: str, findings: Findings) -> bool:
    findings.depend_on(exit_code := f'{build}/colcon_build.rc')
    return exists(exit_code) and text_of(exit_code).strip() != '0'
