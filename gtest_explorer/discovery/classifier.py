"""Sorts a package's CTest entries into tests, each of some framework, and fixtures."""

import os
import re
import shutil
from collections.abc import Collection, Mapping

from gtest_explorer import frameworks
from gtest_explorer.conditions import Timeout
from gtest_explorer.discovery import ament
from gtest_explorer.discovery.candidates import Candidate, Classified, Launch
from gtest_explorer.discovery.ctest import CTestEntry
from gtest_explorer.discovery.findings import Findings
from gtest_explorer.discovery.probe import holds, settled_kind
from gtest_explorer.discovery.properties import (
    BadProperty,
    changes_of,
    rules_of,
)
from gtest_explorer.expressions import expression
from gtest_explorer.frameworks import DEFAULT, FALLBACK, PYTEST, is_disabled_by_name, named
from gtest_explorer.frameworks.protocol import Framework
from gtest_explorer.inputs.environments import apply_changes, changes_from
from gtest_explorer.model import Registration, TargetState
from gtest_explorer.packages import Package
from gtest_explorer.plain_data import replace
from gtest_explorer.system.elf import FileKind, file_kind
from gtest_explorer.system.files import exists

# These labels say enough, so the program is not searched for a framework.
_BENCHMARK_LABELS = frozenset({'google_benchmark', 'performance'})
# These run their argument and pass on what follows it. Any other program might do anything.
_LAUNCHER = expression(r'(env|valgrind|nice|taskset|timeout|setarch|stdbuf|xvfb-run|qemu-.*)')


class Classifier:
    """Collects the tests and fixtures of one package, without running any program."""

    def __init__(
        self,
        package: Package,
        subject: str,
        kinds: Collection[str],
        env: Mapping[str, str],
        findings: Findings,
    ) -> None:
        self._package = package
        self._subject = subject
        self._chosen_kinds = kinds
        self._env = env
        self._findings = findings
        # Thousands of entries can share one program.
        self._kinds: dict[str, FileKind] = {}
        self._holds: dict[tuple[str, str], bool | None] = {}
        self.found = Classified()

    def add_package_tests(self, root: str) -> None:
        """Add what colcon runs to test a package that is not built with CMake."""
        package = self._package
        command = package.test_command or ('',)
        declared = (f for f in frameworks.every() if f.is_declared((), command, ''))
        framework = next(declared, named(PYTEST if package.uses_python else FALLBACK))
        launch = Launch(
            command[0],
            command[1:],
            cwd=package.source if package.uses_python else root,
            changes=changes_from(dict(package.test_variables)),
            timeout=Timeout(0, 'colcon test'),
        )
        test = Candidate(package, launch, framework.name, (Registration(),))
        test = self._as_registered(test, framework)
        # Only a listing tells which of a Python package's tests are linters.
        may_lint = package.uses_python and 'lint' in self._chosen_kinds
        if not (may_lint or self._is_chosen(test, f'{self._subject}/{test.name}')):
            return
        if package.test_command:
            self.found.tests.append(test)
        else:
            why = package.why_untestable or 'colcon has given no command for it'
            self._findings.error(self._subject, f'cannot be tested: {why}')

    def _is_chosen(self, test: Candidate, subject: str) -> bool:
        if (kind := test.kind or test.framework) not in self._chosen_kinds:
            self.found.left_out.append((self._package.name, kind))
            self._findings.note(subject, f'left out: `--kind {kind}` runs it')
        return kind in self._chosen_kinds

    def add(self, entry: CTestEntry) -> None:
        subject = f'{self._subject}/{entry.name}'
        with self._findings.looking_at(subject):
            try:
                self._add(entry, subject)
            except BadProperty as error:
                self._findings.error(subject, str(error))

    def _add(self, entry: CTestEntry, subject: str) -> None:
        wrapped = ament.unwrap(entry.command)
        launch = self._launch(entry, wrapped)
        registration = Registration(
            entry.name, disabled=bool(entry.properties.get('DISABLED')), position=entry.position
        )
        given = Candidate(
            self._package, launch, entry.name, (registration,), is_ament=bool(wrapped)
        )
        is_off = registration.disabled or (wrapped and wrapped.skipped)
        is_fixture = bool(launch.rules.fixtures_setup or launch.rules.fixtures_cleanup)
        if is_fixture and not is_off:
            launch = replace(launch, args=named(DEFAULT).without_report(launch.args))
            self.found.fixtures.append(replace(given, launch=launch))
            self._findings.note(subject, 'a CTest fixture: runs with the tests that require it')
        if entry.is_custom_command:
            return
        test = self._as_test(given, entry, wrapped) or self._as_registered(given, named(FALLBACK))
        if wrapped and wrapped.has_own_runner and test.state is TargetState.READY:
            test = self._behind_own_runner(given, entry, test.framework)
        # A fixture of no framework runs for the tests that need it, so it is not left out.
        is_mere_fixture = is_fixture and test.framework == FALLBACK
        if is_mere_fixture and FALLBACK not in self._chosen_kinds:
            return
        if not self._is_chosen(test, subject):
            return
        self.found.tests.append(_skipped_if_off(test, wrapped))

    def _launch(self, entry: CTestEntry, wrapped: ament.AmentTest | None) -> Launch:
        program, *args = wrapped.command if wrapped else entry.command
        cwd = entry.properties.get('WORKING_DIRECTORY', self._package.build)
        rules = rules_of(entry, cwd)
        if args[:2] == ['-E', 'chdir'] and len(args) > 3:
            cwd, (program, *args) = os.path.join(cwd, args[2]), args[3:]
        if wrapped:
            rules = replace(
                rules,
                skip_code=wrapped.skip_code or rules.skip_code,
                needs_report=wrapped.needs_report,
                replaces_report=not wrapped.needs_report,
                result_file=wrapped.result_file,
            )
        return Launch(
            program=program,
            args=tuple(args),
            cwd=cwd,
            changes=changes_of(entry) + (wrapped.changes if wrapped else ()),
            labels=tuple(sorted(entry.strings('LABELS'))),
            timeout=entry.timeout,
            rules=rules,
            runner_leases=bool(wrapped and wrapped.is_isolated),
            runner_wraps=bool(wrapped and wrapped.needs_isolator),
        )

    def _as_test(
        self, given: Candidate, entry: CTestEntry, wrapped: ament.AmentTest | None
    ) -> Candidate | None:
        """Return the entry as a test of its framework, or None if it is of no known one."""
        launch, result = given.launch, wrapped.result_file if wrapped else ''
        command = launch.program, *launch.args
        declared = [f for f in frameworks.every() if f.is_declared(launch.labels, command, result)]
        if declared and not declared[0].program_signatures:
            return self._as_registered(given, declared[0])
        if not (declared or _BENCHMARK_LABELS.isdisjoint(launch.labels)):
            return None
        compiled = [each for each in declared or frameworks.every() if each.program_signatures]
        for framework in compiled if entry.resolved else ():
            if test := self._with_program(given, framework, is_declared=bool(declared)):
                return test.read_by(framework)
        program = _launched_program([launch.program, *launch.args])
        if not entry.resolved:
            program = launch.program
        elif not os.path.isabs(program) or exists(program):
            return None
        unbuilt = self._unbuilt(replace(given, launch=replace(launch, program=program)))
        return unbuilt.read_by(declared[0] if declared else named(DEFAULT))

    def _behind_own_runner(self, given: Candidate, entry: CTestEntry, kind: str) -> Candidate:
        """Return the candidate for an ament test's whole command, as a RUNNER may do anything."""
        inner, outer = given.launch, self._launch(entry, None)
        rules = replace(outer.rules, result_file=inner.rules.result_file)
        files = (*filter(os.path.isfile, outer.args[:2]), *filter(os.path.isfile, [inner.program]))
        launch = replace(outer, rules=rules, launched_files=files)
        return self._as_registered(replace(given, launch=launch, kind=kind), named(FALLBACK))

    def _as_registered(self, given: Candidate, framework: Framework) -> Candidate:
        """Return the candidate of a command that is not searched for a compiled test."""
        launch = given.launch
        program = os.path.join(launch.cwd, launch.program)
        if '/' not in launch.program:
            path = apply_changes(self._env, launch.changes).get('PATH')
            program = shutil.which(launch.program, path=path) or program
        return replace(given, launch=replace(launch, program=program)).read_by(framework)

    def _with_program(
        self, given: Candidate, framework: Framework, *, is_declared: bool
    ) -> Candidate | None:
        """Return the candidate with the framework's program apart from what launches it."""
        launch = given.launch
        command = [launch.program, *launch.args]
        for index, word in enumerate(command):
            # Split, to see into the likes of `sh -c './test --flag'`.
            for part in dict.fromkeys((word, *word.split()) if index else (word,)):
                path = os.path.normpath(os.path.join(launch.cwd, part))
                if part.startswith('-') or not self._is_test_program(
                    path, framework, launch, is_declared, index
                ):
                    continue
                launcher = tuple(command[:index])
                if part == word:
                    launch = replace(
                        launch, program=path, args=tuple(command[index + 1 :]), launcher=launcher
                    )
                if part != word or not _only_passes_on(launcher, launch.cwd):
                    files = (os.path.join(launch.cwd, each) for each in launcher)
                    launch = replace(launch, launched_files=(*filter(os.path.isfile, files), path))
                is_named_by_ctest = given.is_ament or (launch.launched_files and not is_declared)
                return replace(
                    given,
                    launch=launch,
                    name=given.name if is_named_by_ctest else os.path.basename(path),
                )
        return None

    def _unbuilt(self, given: Candidate) -> Candidate:
        program = given.launch.program
        if os.path.isabs(program):
            name = os.path.basename(program)
        else:
            name = given.name.partition('_NOT_BUILT')[0]
        is_named = program and '_NOT_BUILT' not in given.name
        reason = f'not built: {program} was not found' if is_named else 'not built'
        return replace(given, name=name, state=TargetState.UNBUILT, reason=reason)

    def _is_test_program(
        self, path: str, framework: Framework, launch: Launch, is_declared: bool, index: int
    ) -> bool:
        """Return whether the command's word at `index` is the program.

        A file that cannot be told yet counts, so that listing it reports what is wrong.
        """
        if path not in self._kinds:
            self._kinds[path] = file_kind(path) if index else settled_kind(path)
        if self._kinds[path] is FileKind.MISSING:
            return is_declared and not index and os.path.isabs(launch.program)
        if self._kinds[path] is not FileKind.NATIVE:
            return self._kinds[path] is FileKind.INCOMPLETE and not index
        if (key := (path, framework.name)) not in self._holds:
            env = apply_changes(self._env, launch.changes)
            self._holds[key] = holds(framework, path, launch.cwd, env)
            if (
                self._holds[key] is None
                and framework.name == DEFAULT
                and not (is_declared or index)
            ):
                self._findings.error(
                    f'{self._subject}/{os.path.basename(path)}',
                    f'{path} lacks a library, so it is unknown whether it is a test',
                )
        return is_declared if self._holds[key] is None else bool(self._holds[key])


def _is_launcher(command: list[str]) -> bool:
    return command[1:3] == ['-E', 'env'] or bool(_LAUNCHER.fullmatch(os.path.basename(command[0])))


def _only_passes_on(launcher: tuple[str, ...], cwd: str) -> bool:
    """Return whether the words before a program do nothing but start it with its arguments."""
    if not launcher:
        return True
    programs = (w for w in launcher[1:] if shutil.which(w) or os.path.isfile(os.path.join(cwd, w)))
    return _is_launcher(list(launcher)) and all(_is_launcher([each]) for each in programs)


def _launched_program(command: list[str]) -> str:
    """Return the program that a known launcher starts; nothing for any other command."""
    words = (word for word in command[1:] if not re.match(r'[-\d]|\w+=|env$', word))
    return next(words, '') if _is_launcher(command) else ''


def _skipped_if_off(test: Candidate, wrapped: ament.AmentTest | None) -> Candidate:
    """Mark a test that is turned off, unless it is one case of a target that has others."""
    (registration,) = test.registrations
    if wrapped and wrapped.skipped:
        return replace(test, state=TargetState.SKIPPED, reason='registered with SKIP_TEST')
    is_part = registration.is_one_case or is_disabled_by_name(registration.filter or '')
    if not registration.disabled or (is_part and not wrapped) or test.state is TargetState.UNBUILT:
        return test
    return replace(test, state=TargetState.SKIPPED, reason='disabled in CTest')
