"""Lists the cases of a target by asking its binary, or the cache."""

import os
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from typing import Any

from gtest_explorer.discovery.cache import Cache
from gtest_explorer.discovery.findings import Findings
from gtest_explorer.discovery.libraries import LibraryFolders
from gtest_explorer.discovery.probe import settled_kind
from gtest_explorer.gtest.filters import is_single_name, union_matcher
from gtest_explorer.gtest.flags import ALSO_RUN_DISABLED, RunFiles, is_disabled, with_flags
from gtest_explorer.gtest.xml_files import BadXml, read_listing
from gtest_explorer.model import Case, Target, TargetState
from gtest_explorer.sources import locate
from gtest_explorer.system.domains import DomainPool, domain_of
from gtest_explorer.system.elf import FileKind, linked_libraries, run_path
from gtest_explorer.system.files import digest, stamp
from gtest_explorer.system.ros_environment import isolated
from gtest_explorer.system.supervisor import Supervisor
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
    def __init__(self, supervisor: Supervisor, domains: DomainPool, timeout: float) -> None:
        self._supervisor = supervisor
        self._domains = domains
        self._timeout = timeout
        self._folders = LibraryFolders()

    def list_cases(self, target: Target, store: Cache, findings: Findings) -> Target:
        """Return the target with its cases, or marked as broken."""
        with findings.looking_at(target.id):
            return self._list_cases(target, store, findings)
        return replace(target, state=TargetState.BROKEN, cases=())

    def _list_cases(self, target: Target, store: Cache, findings: Findings) -> Target:
        command = target.command
        findings.depend_on(command.program)
        key = ('listing', target.id, command.argv, command.cwd, bool(target.filters))
        listing = store.get(key)
        cached = listing is not None and self._is_current(listing, target, findings)
        if not cached:
            listing = self._ask_settled(target, findings)
            if listing is None:
                store.forget(key)
                return replace(target, state=TargetState.BROKEN, cases=())
        findings.inputs.update(listing['stamps'])
        settings_part = target.fingerprint.partition('+')[0]
        binary_part = digest(sorted(listing['stamps'].items()), listing['names'])
        target = replace(
            _with_cases(target, listing['cases']), fingerprint=f'{settings_part}+{binary_part}'
        )
        # With nothing to run, no run would notice the cases that a data file adds later.
        if all(case.disabled or case.skip_reason for case in target.cases):
            store.forget(key)
        elif listing['complete'] and not cached:
            store.put(key, listing, listing['stamps'])
        _explain(target, cached, findings)
        return target

    def _is_current(self, listing: Mapping[str, Any], target: Target, findings: Findings) -> bool:
        """Return whether a cached listing had this environment, and would load these libraries."""
        command = target.command
        return bool(
            listing['environment'] == _environment_digest(command.env)
            and listing['loader_cache'] == stamp(_LOADER_CACHE)
            and listing['candidates']
            == self._folders.candidates(listing['stamps'], command, listing['run_path'], findings)
        )

    def _ask_settled(self, target: Target, findings: Findings) -> dict[str, Any] | None:
        """Ask until the binary and its libraries are the same before and after."""
        command = target.command
        for _ in range(_ATTEMPTS):
            if settled_kind(command.program) is FileKind.INCOMPLETE:
                break
            stamps = {command.program: stamp(command.program)}
            libraries, found_all = linked_libraries(command.program, command.cwd, command.env)
            stamps |= {library: stamp(library) for library in libraries}
            folders = run_path(command.program)
            candidates = self._folders.candidates(stamps, command, folders, findings)
            attempt = Findings()
            cases = self._ask(target, attempt)
            if all(stamp(path) == value for path, value in stamps.items()):
                findings.extend(attempt)
                findings.inputs.update(stamps)
                if cases is None:
                    return None
                return {
                    'cases': cases,
                    'names': digest([case[:2] for case in cases]),
                    'stamps': stamps,
                    'environment': _environment_digest(command.env),
                    'run_path': folders,
                    'candidates': candidates,
                    'loader_cache': stamp(_LOADER_CACHE),
                    'complete': found_all and not attempt.problems,
                }
        findings.error(
            target.id,
            f'cannot be listed: {command.program} is incomplete or not executable; '
            'if it is being linked, try again when the build has finished',
        )
        return None

    def _ask(self, target: Target, findings: Findings) -> list[Any] | None:
        command = target.command
        with self._supervisor.scratch() as folder, self._environment(target) as env:
            files = RunFiles(folder)
            # A registered filter overrides a default that main() sets, so the listing must too.
            flags = ['--gtest_list_tests', *files.flags('*' if target.filters else None, command)]
            argv = replace(command, args=with_flags(command.args, flags)).argv
            result = self._supervisor.capture(argv, command.cwd, env, self._timeout)
            try:
                cases = read_listing(files.report, result.output)
            except BadXml as error:
                detail = f', and {error}' if result.code is not None else ''
                message = f'cannot be listed: {command.program} {result.ending}{detail}'
                findings.error(target.id, message, result.output)
                return None
        if result.code != 0:
            findings.warn(
                target.id, f'it listed its cases, and then {result.ending}', result.output
            )
        return [*cases]

    @contextmanager
    def _environment(self, target: Target) -> Iterator[Mapping[str, str]]:
        """Listing runs main(), which may start a node."""
        env = target.command.env
        if not target.ros.isolate:
            yield env
            return
        while not (lease := self._domains.lease({domain_of(os.environ), domain_of(env)})):
            self._supervisor.check_open()
            time.sleep(0.1)
        try:
            yield isolated(env, lease.domain, target.ros.own_variables)
        finally:
            lease.release()


def _environment_digest(env: Mapping[str, str]) -> str:
    names = sorted(n for n in env if n not in _VOLATILE and not n.startswith(_VOLATILE_PREFIXES))
    return digest([(name, env[name]) for name in names])


def _with_cases(target: Target, listed: list[Any]) -> Target:
    where: Callable[[str], str] = cache(lambda file: locate(file, target.sources))
    is_filtered = bool(target.filters or target.disabled_filters)
    registered, turned_off = map(union_matcher, (target.filters, target.disabled_filters))
    runs_disabled = ALSO_RUN_DISABLED in target.command.args
    cases: dict[str, Case] = {}
    unregistered = []
    for suite, name, file, line in listed:
        full_name = f'{suite}.{name}'
        disabled = not runs_disabled and is_disabled(suite, name)
        reason = ''
        if is_filtered and not registered(full_name):
            if not turned_off(full_name):
                unregistered.append(full_name)
                continue
            reason = '' if disabled else 'disabled in CTest'
        if full_name not in cases:
            file = where(file)
            id_ = f'{target.id}::{full_name}'
            cases[full_name] = Case(
                id_, target.id, suite, name, file, line if file else 0, disabled, reason
            )
    return replace(target, cases=tuple(cases.values()), unregistered=tuple(unregistered))


def _explain(target: Target, cached: bool, findings: Findings) -> None:
    origin = plural(len(target.ctest_names), 'registration') if target.ctest_names else 'settings'
    text = f'{plural(len(target.cases), "case")} in {target.command.program}, from {origin}'
    if target.unregistered:
        text += f'; {len(target.unregistered)} more left out: no registered filter selects them'
    findings.note(target.id, text + (' (cached listing)' if cached else ''))
    names = {case.full_name for case in target.cases} if target.filters else set()
    stale = [each for each in target.filters if is_single_name(each) and each not in names]
    if stale and any('-' not in each for each in stale):
        more = f' and {len(stale) - 1} more' if len(stale) > 1 else ''
        findings.warn(target.id, f'the binary lacks the registered case {stale[0]}{more}; rebuild')
    elif not target.cases:
        findings.warn(
            target.id, 'it holds no case' + ' that its filter selects' * bool(target.filters)
        )


def warn_of_unregistered_cases(targets: list[Target], findings: Findings) -> None:
    """Where cases are registered one by one, a case that no target has is an oversight."""
    for target in targets:
        if (
            target.unregistered
            and len(target.filters) > 1
            and all(map(is_single_name, target.filters))
        ):
            siblings = (each for each in targets if each.command.program == target.command.program)
            taken = {case.full_name for each in siblings for case in each.cases}
            if lost := [name for name in target.unregistered if name not in taken]:
                count = plural(len(lost), 'case')
                findings.warn(
                    target.id, f'CTest has no registration for {count}, such as {lost[0]}'
                )
