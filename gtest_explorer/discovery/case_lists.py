"""Lists the cases of a target by asking its binary, or the memo."""

import os
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

from gtest_explorer import frameworks
from gtest_explorer.conditions import Rules
from gtest_explorer.discovery.findings import Findings
from gtest_explorer.discovery.probe import settled_kind
from gtest_explorer.frameworks.whole import with_placeholders
from gtest_explorer.inputs.environments import command_of, for_listing
from gtest_explorer.inputs.memo import Memo
from gtest_explorer.model import CaseList, Command, Target, TargetState
from gtest_explorer.plain_data import dataclass, field, replace
from gtest_explorer.system.domains.policy import DomainPolicy
from gtest_explorer.system.elf import FileKind, file_kind
from gtest_explorer.system.files import changed_since, digest, stamp
from gtest_explorer.system.libraries import Libraries
from gtest_explorer.system.observer import unobserved
from gtest_explorer.system.sources import files_in
from gtest_explorer.system.supervisor import Captured, Supervisor
from gtest_explorer.text import plural

_ATTEMPTS = 3
_USUAL_CASES_IN_A_FILE = 5


class _Listed(NamedTuple):
    """A `CaseList.content`, or None for a target that runs whole, and the files behind it."""

    content: Any
    files: tuple[str, ...]
    fingerprint: str
    cases_digest: str


@dataclass(frozen=True)
class Lister:
    """Gives targets their cases."""

    supervisor: Supervisor
    domains: DomainPolicy
    timeout: float
    _libraries: Libraries = field(default_factory=Libraries)

    def list_cases(self, target: Target, memo: Memo, findings: Findings) -> Target:
        """Return the target with its cases, or marked as broken."""
        command = command_of(target)
        how = command.argv, command.cwd, bool(target.filters), target.binary
        listed, is_cached = findings.recall(
            memo, ('cases', target.id, how), partial(self._list, target, command), command.env
        )
        return _with_listed(target, listed, findings, is_cached=is_cached)

    def deferred(self, target: Target) -> Target | None:
        """Return the target with one placeholder, if its run can serve as its listing."""
        command, framework = command_of(target), frameworks.of(target)
        with suppress(OSError):  # Its listing will report that.
            is_whole = file_kind(command.program) in (FileKind.NATIVE, FileKind.SCRIPT)
            if is_whole and _is_one_plain_process(target) and framework.can_defer(target, command):
                files = tuple(_files_of(target, command, self._libraries))
                test_files = 1 if target.ctest_names else sum(map(framework.is_test_file, files))
                target = with_placeholders(target, '')
                count = _USUAL_CASES_IN_A_FILE * test_files
                binary = replace(target.binary, is_deferred=True, files=files, case_count=count)
                return replace(target, binary=binary)
        return None

    def list_deferred(
        self,
        target: Target,
        case_list: CaseList | None,
        began: int,
        memo: Memo,
        findings: Findings,
    ) -> Target:
        """Return a deferred target with its cases. `began` is its run's start, in nanoseconds."""
        files = target.binary.files
        binary = replace(target.binary, is_deferred=False, is_listed=True, files=(), case_count=0)
        target = replace(target, cases=(), binary=binary)
        if case_list:
            listed = _listed(case_list.content, _stamps((*files, *case_list.inputs)))
            target = _with_listed(target, listed, findings, is_cached=False)
        else:
            target = self.list_cases(target, memo, findings)
        # What the run has shown must not count for a build that came after it.
        if any(changed_since(file, began) for file in target.binary.files):
            binary = replace(target.binary, fingerprint=f'changed since {began}')
            return replace(target, binary=binary)
        return target

    def _list(self, target: Target, command: Command, findings: Findings) -> _Listed | None:
        """Ask the program, and again if it or its libraries changed meanwhile."""
        with findings.looking_at(target.id):
            if target.binary.launched_files or frameworks.of(target).why_whole:
                # It might do anything, and so is never started to list it.
                return _listed(None, _stamps(_files_of(target, command, Libraries())))
            for _ in range(_ATTEMPTS):
                if settled_kind(command.program) is FileKind.INCOMPLETE:
                    break
                files = partial(_files_of, target, command, Libraries())
                # The listing itself loads a program's libraries.
                is_compiled = frameworks.of(target).program_signatures
                stamps = _stamps(unobserved(files) if is_compiled else files())
                case_list = self._ask(target)
                if stamps != _stamps(stamps):
                    continue
                if case_list.content is None:
                    message = f'cannot be listed: {command.program} {case_list.fault}'
                    findings.error(target.id, message, case_list.output)
                    return None
                if case_list.fault:
                    message = f'it listed its cases, and then {case_list.fault}'
                    findings.warn(target.id, message, case_list.output)
                findings.is_lasting = case_list.is_lasting and not case_list.fault
                return _listed(case_list.content, stamps | _stamps(case_list.inputs))
            findings.error(
                target.id,
                f'cannot be listed: {command.program} is incomplete or not executable; '
                'if it is being linked, try again when the build has finished',
            )
        return None

    def _ask(self, target: Target) -> CaseList:
        def run(command: Command) -> Captured:
            return self.supervisor.capture(command.argv, command.cwd, command.env, self.timeout)

        with (
            self.supervisor.scratch() as folder,
            self.domains.borrowed(target.ros, self.supervisor.check_open) as domain,
        ):
            plain = command_of(target, domain)
            plain = replace(plain, env=for_listing(plain.env, folder))
            return frameworks.of(target).list_cases(target, plain, folder, run)


def _with_listed(
    target: Target, listed: _Listed | None, findings: Findings, *, is_cached: bool
) -> Target:
    if not listed:
        return replace(target, state=TargetState.BROKEN, cases=())
    framework = frameworks.of(target)
    if listed.content is None:
        launcher = os.path.basename(target.command.argv[0])
        target = with_placeholders(target, framework.why_whole or f'{launcher} starts it')
    else:
        target = framework.with_cases(target, listed.content)
    _explain(target, is_cached and listed.content is not None, findings)
    binary = replace(
        target.binary,
        fingerprint=listed.fingerprint,
        files=listed.files,
        cases_digest=listed.cases_digest,
        case_count=len(target.cases),
    )
    return replace(target, binary=binary)


def _is_one_plain_process(target: Target) -> bool:
    """Return whether one process runs all its cases, under no rule that needs to know them."""
    rules, (first, *others) = target.rules, target.registrations
    plain = Rules(
        required_files=tuple(filter(os.path.exists, rules.required_files)),
        needs_report=rules.needs_report,
        result_file=rules.result_file,
        replaces_report=rules.replaces_report,
    )
    is_launched = target.command.launcher or target.binary.launched_files
    return (
        rules == plain and first.filter is None and not (others or first.disabled or is_launched)
    )


def _files_of(target: Target, command: Command, libraries: Libraries) -> list[str]:
    """Return the files that make up one build of a test. For a script, those are its package's."""
    files = list(target.binary.launched_files or [command.program])
    if file_kind(files[-1]) is FileKind.NATIVE:
        files += libraries.of(files[-1], command.cwd, command.env)
    if suffixes := frameworks.of(target).source_suffixes:
        named = (os.path.join(command.cwd, each) for each in command.args)
        files += (p for p in named if p != target.rules.result_file and os.path.isfile(p))
        files += (p for p in files_in(target.source_directory) if p.endswith(suffixes))
    return files


def _stamps(paths: Iterable[str]) -> dict[str, str]:
    return {path: stamp(path) for path in paths}


def _listed(content: Any, stamps: dict[str, str]) -> _Listed:
    cases = digest(content)
    return _Listed(content, tuple(stamps), digest(sorted(stamps.items()), cases), cases)


def _explain(target: Target, cached: bool, findings: Findings) -> None:
    origin = 'settings' if target.kind == frameworks.DEFAULT else 'its package'
    origin = plural(len(target.ctest_names), 'registration') if target.ctest_names else origin
    text = f'{plural(len(target.cases), "case")} in {target.command.program}, from {origin}'
    if target.unregistered:
        text += f'; {len(target.unregistered)} more left out: no registered filter selects them'
    if target.binary.why_whole:
        text += f'; it runs whole, as registered: {target.binary.why_whole}'
    findings.note(target.id, text + (' (cached listing)' if cached else ''))
    if target.binary.why_whole:
        return
    names = {case.full_name for case in target.cases} if target.filters else set()
    stale = [
        r.filter or ''
        for r in target.registrations
        if r.is_one_case and not r.disabled and target.filters and r.filter not in names
    ]
    if stale and any('-' not in each for each in stale):
        more = f' and {len(stale) - 1} more' if len(stale) > 1 else ''
        findings.warn(target.id, f'the binary lacks the registered case {stale[0]}{more}; rebuild')
    elif not (target.cases or frameworks.of(target).may_be_empty(target)):
        findings.warn(
            target.id, 'it holds no case' + ' that its filter selects' * bool(target.filters)
        )


def report_unregistered_cases(targets: list[Target], findings: Findings) -> None:
    """Report a case that no target has, where its program's other cases are registered singly."""
    for target in targets:
        if (
            target.unregistered
            and len(target.filters) > 1
            and all(each.is_one_case or each.disabled for each in target.registrations)
        ):
            siblings = (each for each in targets if each.command.program == target.command.program)
            taken = {case.full_name for each in siblings for case in each.cases}
            if lost := [name for name in target.unregistered if name not in taken]:
                count = plural(len(lost), 'case')
                findings.warn(
                    target.id, f'CTest has no registration for {count}, such as {lost[0]}'
                )
