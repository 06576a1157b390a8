"""Lists the cases of a target by asking its binary, or the cache."""

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from gtest_explorer import frameworks
from gtest_explorer.discovery.findings import Findings
from gtest_explorer.discovery.libraries import LibraryFolders
from gtest_explorer.discovery.probe import settled_kind
from gtest_explorer.discovery.source_files import SourceFiles
from gtest_explorer.frameworks.protocol import CaseList
from gtest_explorer.frameworks.whole import with_placeholders
from gtest_explorer.model import Command, Target, TargetState
from gtest_explorer.system.cache import Cache
from gtest_explorer.system.domains.policy import DomainPolicy
from gtest_explorer.system.elf import FileKind, file_kind, linked_libraries, run_path
from gtest_explorer.system.environments import Environments, without_profiles
from gtest_explorer.system.files import digest, stamp
from gtest_explorer.system.supervisor import Captured, Supervisor
from gtest_explorer.text import plural

_ATTEMPTS = 3
_LOADER_CACHE = '/etc/ld.so.cache'
# These differ between shells and calls without saying anything about the tests.
_VOLATILE_PREFIXES = ('COLCON_', 'COMP_', 'SSH_', 'TERM', 'TMUX', 'VSCODE_', 'XDG_SESSION', '_')
_VOLATILE = frozenset(
    {'COLORTERM', 'COLUMNS', 'LINES', 'NO_COLOR', 'OLDPWD', 'PWD', 'SHLVL', 'WINDOWID'}
    | {'GNOME_TERMINAL_SCREEN', 'GTEST_EXPLORER_PROCESS', 'PYTEST_CURRENT_TEST'}
    # What matters is which libraries it leads to, and that is checked apart.
    | {'LD_LIBRARY_PATH'}
)


class Lister:
    """Gives targets their cases."""

    def __init__(
        self,
        supervisor: Supervisor,
        domains: DomainPolicy,
        environments: Environments,
        timeout: float,
    ) -> None:
        self._supervisor = supervisor
        self._domains = domains
        self._environments = environments
        self._timeout = timeout
        self._folders = LibraryFolders()
        self._sources = SourceFiles()

    def list_cases(self, target: Target, cache: Cache, findings: Findings) -> Target:
        """Return the target with its cases, or marked as broken."""
        listed = None
        with findings.looking_at(target.id):
            listed = self._list_cases(target, cache, findings)
        return listed or replace(target, state=TargetState.BROKEN, cases=())

    def _list_cases(self, target: Target, cache: Cache, findings: Findings) -> Target | None:
        command = self._environments.command_of(target)
        findings.depend_on(command.program)
        framework = frameworks.of(target)
        sources = self._sources.stamps(target, framework.source_suffixes, findings)
        if target.binary.launched_files or framework.why_whole:
            return _unlisted(target, command, sources, findings)
        sources_digest = digest(sorted(sources.items())) if sources else ''
        key = ('cases', target.id, command.argv, command.cwd, bool(target.filters))
        answer = cache.get(key)
        is_cached = (
            answer is not None
            and answer.get('sources', '') == sources_digest
            and self._is_current(answer, command, findings)
        )
        if not is_cached and not (answer := self._ask_until_stable(target, command, findings)):
            cache.forget(key)
            return None
        findings.inputs.update(answer['stamps'])
        target = framework.with_cases(target, answer['content'])
        binary = replace(
            target.binary,
            fingerprint=answer['fingerprint'] + sources_digest,
            files=(*answer['stamps'], *sources),
            cases_digest=answer['cases_digest'],
            case_count=len(target.cases),
        )
        # With nothing to run, no run would notice the cases that a data file adds later.
        if not sources and all(case.disabled or case.skip_reason for case in target.cases):
            cache.forget(key)
        elif answer['is_sound'] and not is_cached:
            cache.put(key, answer | {'sources': sources_digest}, answer['stamps'])
        _explain(target, is_cached, findings)
        return replace(target, binary=binary)

    def _is_current(self, answer: Mapping[str, Any], command: Command, findings: Findings) -> bool:
        """Return whether a cached answer had this environment, and would load these libraries."""
        return bool(
            answer['environment'] == _environment_digest(command.env)
            and answer['loader_cache'] == stamp(_LOADER_CACHE)
            and answer['candidates']
            == self._folders.candidates(answer['binaries'], command, answer['run_path'], findings)
        )

    def _ask_until_stable(
        self, target: Target, command: Command, findings: Findings
    ) -> dict[str, Any] | None:
        """Ask the program, and again if it or its libraries changed meanwhile."""
        for _ in range(_ATTEMPTS):
            if settled_kind(command.program) is FileKind.INCOMPLETE:
                break
            stamps = {command.program: stamp(command.program)}
            libraries, has_all = linked_libraries(command.program, command.cwd, command.env)
            stamps |= {library: stamp(library) for library in libraries}
            folders = run_path(command.program)
            candidates = self._folders.candidates(stamps, command, folders, findings)
            case_list = self._ask(target)
            if any(stamp(path) != value for path, value in stamps.items()):
                continue
            stamps |= {path: stamp(path) for path in case_list.inputs}
            findings.inputs.update(stamps)
            if case_list.content is None:
                message = f'cannot be listed: {command.program} {case_list.fault}'
                findings.error(target.id, message, case_list.output)
                return None
            if case_list.fault:
                message = f'it listed its cases, and then {case_list.fault}'
                findings.warn(target.id, message, case_list.output)
            return {
                'content': case_list.content,
                'cases_digest': (cases_digest := digest(case_list.content)),
                'fingerprint': digest(sorted(stamps.items()), cases_digest),
                'stamps': stamps,
                'binaries': [command.program, *libraries],
                'environment': _environment_digest(command.env),
                'run_path': folders,
                'candidates': candidates,
                'loader_cache': stamp(_LOADER_CACHE),
                'is_sound': has_all and case_list.is_lasting and not case_list.fault,
            }
        findings.error(
            target.id,
            f'cannot be listed: {command.program} is incomplete or not executable; '
            'if it is being linked, try again when the build has finished',
        )
        return None

    def _ask(self, target: Target) -> CaseList:
        def run(command: Command) -> Captured:
            return self._supervisor.capture(command.argv, command.cwd, command.env, self._timeout)

        with (
            self._supervisor.scratch() as folder,
            self._domains.borrowed(target.ros, self._supervisor.check_open) as domain,
        ):
            plain = self._environments.command_of(target, domain)
            plain = replace(plain, env=without_profiles(plain.env, folder))
            return frameworks.of(target).list_cases(target, plain, folder, run)


def _unlisted(
    target: Target, command: Command, sources: Mapping[str, str], findings: Findings
) -> Target:
    """Give placeholders to a target that might do anything, and so is never started to list it."""
    files = target.binary.launched_files or (command.program,)
    is_native = file_kind(files[-1]) is FileKind.NATIVE
    libraries = linked_libraries(files[-1], command.cwd, command.env)[0] if is_native else []
    findings.depend_on(*files, *libraries)
    fingerprint = digest([(p, stamp(p)) for p in (*files, *libraries)], sorted(sources.items()))
    launcher = os.path.basename(command.argv[0])
    target = with_placeholders(target, frameworks.of(target).why_whole or f'{launcher} starts it')
    _explain(target, False, findings)
    return replace(
        target,
        binary=replace(
            target.binary,
            fingerprint=fingerprint,
            files=(*files, *libraries, *sources),
            case_count=len(target.cases),
        ),
    )


def _environment_digest(env: Mapping[str, str]) -> str:
    names = sorted(n for n in env if n not in _VOLATILE and not n.startswith(_VOLATILE_PREFIXES))
    return digest([(name, env[name]) for name in names])


def _explain(target: Target, cached: bool, findings: Findings) -> None:
    origin = (
        plural(len(target.ctest_names), 'registration')
        if target.ctest_names
        else 'settings'
        if target.kind == frameworks.DEFAULT.name
        else 'its package'
    )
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
