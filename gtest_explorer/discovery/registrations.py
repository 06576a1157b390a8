"""Sorts a package's registrations into Google Tests, fixtures and the rest."""

import os
import re
from collections.abc import Mapping
from dataclasses import replace

from gtest_explorer.discovery import ament
from gtest_explorer.discovery.cache import Cache
from gtest_explorer.discovery.candidates import Candidate, Launch
from gtest_explorer.discovery.ctest import Registration
from gtest_explorer.discovery.environment import apply_changes
from gtest_explorer.discovery.findings import Findings
from gtest_explorer.discovery.packages import Package
from gtest_explorer.discovery.probe import holds_gtest, settled_kind
from gtest_explorer.discovery.properties import (
    GTEST_SKIP_EXPRESSION,
    BadProperty,
    changes_of,
    rules_of,
)
from gtest_explorer.gtest.filters import is_single_name
from gtest_explorer.gtest.flags import ALSO_RUN_DISABLED, split_arguments
from gtest_explorer.model import TargetState
from gtest_explorer.system.elf import FileKind, file_kind

_OTHER_KINDS = {
    'linter': 'a linter',
    'pytest': 'a pytest test',
    'launch_test': 'a launch test',
    'google_benchmark': 'a benchmark',
    'performance': 'a benchmark',
}
# These run their argument and pass on what follows it. Any other program might do anything.
_LAUNCHER = re.compile(r'(env|valgrind|nice|taskset|timeout|setarch|stdbuf|xvfb-run|qemu-.*)')


class Sorter:
    def __init__(
        self,
        package: Package,
        subject: str,
        env: Mapping[str, str],
        cache: Cache,
        findings: Findings,
    ) -> None:
        self._package = package
        self._subject = subject
        self._env = env
        self._cache = cache
        self._findings = findings
        # Thousands of registrations can share one binary.
        self._kinds: dict[str, FileKind] = {}
        self._answers: dict[str, bool | None] = {}
        self.tests: list[Candidate] = []
        self.fixtures: list[Candidate] = []

    def add(self, registration: Registration) -> None:
        subject = f'{self._subject}/{registration.name}'
        with self._findings.looking_at(subject):
            self._add(registration, subject)

    def _add(self, registration: Registration, subject: str) -> None:
        wrapped = ament.unwrap(registration.command)
        try:
            launch = self._launch(registration, wrapped)
        except BadProperty as error:
            self._findings.error(subject, str(error))
            return
        name = registration.name
        whole = Candidate(self._package, launch, name, (name,), is_ament=bool(wrapped))
        turned_off = registration.properties.get('DISABLED') or (wrapped and wrapped.skipped)
        if (launch.rules.fixtures_setup or launch.rules.fixtures_cleanup) and not turned_off:
            # A registered report would be written into the build tree.
            args = tuple(each for each in launch.args if not each.startswith('--gtest_output'))
            self.fixtures.append(replace(whole, launch=replace(launch, args=args)))
            self._findings.note(subject, 'a CTest fixture: runs with the tests that require it')
        test = self._google_test(whole, registration, wrapped)
        if isinstance(test, str):
            self._findings.note(subject, f'left out: {test}')
            return
        if wrapped and wrapped.has_own_runner:
            self._findings.warn(subject, f'its RUNNER, {wrapped.runner}, is not used')
        if any(change.name == 'GTEST_FILTER' for change in launch.changes):
            reason = 'its GTEST_FILTER is ignored; register --gtest_filter as an argument instead'
            self._findings.warn(f'{self._subject}/{test.name}', reason)
        if 'RESOURCE_GROUPS' in registration.properties:
            reason = 'RESOURCE_GROUPS cannot be honoured; use RESOURCE_LOCK, or run it with ctest'
            self._findings.warn(f'{self._subject}/{test.name}', reason)
        self.tests.append(_with_filter(test, registration, wrapped))

    def _launch(self, registration: Registration, wrapped: ament.AmentTest | None) -> Launch:
        program, *args = wrapped.command if wrapped else registration.command
        cwd = registration.properties.get('WORKING_DIRECTORY', self._package.build)
        rules = rules_of(registration, cwd)
        if args[:2] == ['-E', 'chdir'] and len(args) > 3:
            cwd, (program, *args) = os.path.join(cwd, args[2]), args[3:]
        if wrapped:
            rules = replace(rules, skip_code=wrapped.skip_code or rules.skip_code)
        return Launch(
            program=program,
            args=tuple(args),
            cwd=cwd,
            changes=changes_of(registration) + (wrapped.changes if wrapped else ()),
            labels=tuple(sorted(registration.strings('LABELS'))),
            timeout=registration.properties.get('TIMEOUT'),
            rules=rules,
            runner_leases=bool(wrapped and wrapped.is_isolated),
            runner_wraps=bool(wrapped and wrapped.needs_isolator),
        )

    def _google_test(
        self, whole: Candidate, registration: Registration, wrapped: ament.AmentTest | None
    ) -> Candidate | str:
        """Return the registration with its binary singled out, or why it is not a Google Test."""
        launch = whole.launch
        command = [launch.program, *launch.args]
        declared = (
            bool({'gtest', 'gmock'} & set(launch.labels))
            or any(argument.startswith('--gtest_') for argument in launch.args)
            or bool(wrapped and wrapped.result_file.endswith('.gtest.xml'))
        )
        other = next((_OTHER_KINDS[each] for each in launch.labels if each in _OTHER_KINDS), '')
        if other and not declared:
            return other
        if not registration.resolved:
            return self._unresolved(whole)
        may_launch = declared or _is_launcher(command)
        for index, word in enumerate(command if may_launch else command[:1]):
            path = os.path.normpath(os.path.join(launch.cwd, word))
            if word.startswith('-') or not self._is_test_binary(path, launch, declared, index):
                continue
            launcher, args = tuple(command[:index]), tuple(command[index + 1 :])
            launch = replace(launch, program=path, args=args, launcher=launcher)
            name = whole.name if wrapped else os.path.basename(path)
            return replace(whole, launch=launch, name=name)
        return self._without_binary(whole)

    def _without_binary(self, whole: Candidate) -> Candidate | str:
        launch = whole.launch
        # Split, to see into the likes of `sh -c './test --flag'`.
        words = (word for argument in launch.args for word in (argument, *argument.split()))
        for word in dict.fromkeys(word for word in words if not word.startswith('-')):
            path = os.path.normpath(os.path.join(launch.cwd, word))
            if self._is_test_binary(path, launch, declared=False, index=1):
                self._findings.warn(
                    f'{self._subject}/{whole.name}',
                    f'left out: it hands the Google Test binary {path} to {launch.program}, '
                    'which may not run it; add the binary under executables',
                )
                break
        else:
            program = _launched_program([launch.program, *launch.args])
            if os.path.isabs(program) and not os.path.exists(program):
                return self._unresolved(replace(whole, launch=replace(launch, program=program)))
        is_script = file_kind(launch.program) is FileKind.SCRIPT
        return f'{launch.program} is {"a script" if is_script else "not a Google Test program"}'

    def _unresolved(self, whole: Candidate) -> Candidate:
        program = whole.launch.program
        if os.path.isabs(program):
            self._findings.depend_on(program)
            name = os.path.basename(program)
        else:
            name = whole.name.partition('_NOT_BUILT')[0]
        is_named = program and '_NOT_BUILT' not in whole.name
        reason = f'not built: {program} was not found' if is_named else 'not built'
        return replace(whole, name=name, state=TargetState.UNBUILT, reason=reason)

    def _is_test_binary(self, path: str, launch: Launch, declared: bool, index: int) -> bool:
        """Also true for a file that cannot be told yet: listing it will report why."""
        if path not in self._kinds:
            self._findings.depend_on(*([] if index else [path]))
            self._kinds[path] = file_kind(path) if index else settled_kind(path)
        if self._kinds[path] is FileKind.MISSING:
            return declared and not index and os.path.isabs(launch.program)
        if self._kinds[path] is FileKind.INCOMPLETE:
            return not index
        if self._kinds[path] is FileKind.SCRIPT:
            return False
        if path not in self._answers:
            env = apply_changes(self._env, launch.changes)
            self._answers[path] = holds_gtest(path, launch.cwd, env, self._cache)
            if self._answers[path] is None and not declared and not index:
                self._findings.error(
                    f'{self._subject}/{os.path.basename(path)}',
                    f'{path} lacks a library, so it is unknown whether it is a test',
                )
        return bool(self._answers[path] or (self._answers[path] is None and declared))


def _is_launcher(command: list[str]) -> bool:
    return command[1:3] == ['-E', 'env'] or bool(_LAUNCHER.fullmatch(os.path.basename(command[0])))


def _launched_program(command: list[str]) -> str:
    """A launcher's first word that is no option, variable or number; empty for other programs."""
    words = (word for word in command[1:] if not re.match(r'[-\d]|\w+=|env$', word))
    return next(words, '') if _is_launcher(command) else ''


def _with_filter(
    test: Candidate, registration: Registration, wrapped: ament.AmentTest | None
) -> Candidate:
    args, filter_ = split_arguments(test.launch.args)
    disabled = bool(registration.properties.get('DISABLED'))
    if disabled or GTEST_SKIP_EXPRESSION in registration.strings('SKIP_REGULAR_EXPRESSION'):
        # CMake's Google Test module adds this flag by itself, and disables through CTest.
        args = tuple(argument for argument in args if argument != ALSO_RUN_DISABLED)
    filters = () if filter_ is None else (_with_accents_restored(filter_),)
    test = replace(test, launch=replace(test.launch, args=args), filters=filters)
    if wrapped and wrapped.skipped:
        return replace(test, state=TargetState.SKIPPED, reason='registered with SKIP_TEST')
    if not disabled:
        return test
    if filter_ and not wrapped and (is_single_name(filter_) or 'DISABLED_' in filter_):
        return replace(test, filters=(), disabled_filters=filters)
    if test.state is TargetState.UNBUILT:
        return test
    return replace(test, state=TargetState.SKIPPED, reason='disabled in CTest')


def _with_accents_restored(filter_: str) -> str:
    """CMake 4 reads Google Test's JSON listing, which spells each byte as a character."""
    try:
        return filter_.encode('latin-1').decode()
    except UnicodeError:
        return filter_
