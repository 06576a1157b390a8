"""Weighs flags, overrides and settings into each case's policy."""

from collections.abc import Iterable, Mapping

from gtest_explorer.jobs import Policy
from gtest_explorer.model import Case, Catalog, Mode, Problem, Severity, Target, Timeout
from gtest_explorer.options import RunOptions, Selection
from gtest_explorer.results import ShortcutRecord
from gtest_explorer.selection.patterns import Pattern
from gtest_explorer.settings.model import Override, Settings
from gtest_explorer.system.domains.policy import DomainPolicy, pinned_domain


def runs_whole(target: Target, policy: Policy) -> bool:
    """Return whether the target runs only as registered, whatever the mode and the selection."""
    is_demanded_by_rule = target.rules.need_registered_process and not policy.options.debug
    return is_demanded_by_rule or bool(target.binary.why_whole)


class Policies:
    """The policies of one run."""

    def __init__(
        self,
        catalog: Catalog,
        workspaces: Mapping[str, Settings],
        options: RunOptions,
        domains: DomainPolicy,
        shortcuts: Mapping[str, ShortcutRecord],
    ) -> None:
        self._workspaces = workspaces
        self._options = options
        self._domains = domains
        self._shortcuts = shortcuts
        self._overrides = {
            name: [(each, Pattern(each.match, catalog).ids) for each in settings.overrides]
            for name, settings in workspaces.items()
        }

    def problems(self, selection: Selection) -> list[Problem]:
        """Warn of each override that matches nothing: a typo would cost a case its lock."""
        if selection.packages_select or selection.packages_skip:
            return []  # Its cases may be in a package that was not looked at.
        return [
            Problem(Severity.WARNING, '', f'the override for {override.match!r} matches no case')
            for overrides in self._overrides.values()
            for override, ids in overrides
            if not ids
        ]

    def of(self, target: Target, overrides: Iterable[Override] = ()) -> Policy:
        """Return the policy for cases with these overrides. Later ones win, and flags over all."""
        settings, options = self._workspaces[target.workspace], self._options
        mode, timeout, retries, isolate = settings.mode, target.timeout, 0, settings.ros_isolation
        locks = set(target.rules.locks)
        for override in overrides:
            mode = override.mode or mode
            if override.timeout is not None:
                timeout = Timeout(override.timeout, f'the override for {override.match}')
            retries = retries if override.retries is None else int(override.retries)
            isolate = isolate if override.ros_isolation is None else override.ros_isolation
            locks |= {override.lock} if override.lock else set()
        mode = options.mode or mode
        # colcon test isolates nothing, so in its mode a ROS package is isolated only on request.
        if isolate is None and mode is not Mode.REGISTERED:
            isolate = target.ros.isolate
        never_overlap = self._shortcuts.get(target.id, ShortcutRecord()).never_overlap
        if (domain := pinned_domain(target.ros)) is not None and isolate is not False:
            locks.add(f'ROS domain {domain}')
        return Policy(
            mode=mode,
            timeout=timeout if options.timeout is None else Timeout(options.timeout, '--timeout'),
            retries=retries if options.retries is None else options.retries,
            locks=frozenset(locks),
            isolate=self._domains.isolates(isolate),
            run_disabled=options.run_disabled or settings.run_disabled,
            keeps_apart=mode is Mode.REGISTERED or (mode is Mode.AUTO and never_overlap),
            options=options,
        )

    def may_split(self, target: Target, cases_digest: str) -> bool:
        """Return whether the target has earned a split: it passed unsplit, with these cases."""
        record = self._shortcuts.get(target.id, ShortcutRecord())
        if record.never_split or record.never_overlap or self._options.shuffle_seed:
            return False
        return record.passed_unsplit == cases_digest and not runs_whole(target, self.of(target))

    def group(self, target: Target, cases: list[Case]) -> dict[Policy, list[Case]]:
        """Return a target's cases by their policies."""
        overrides = self._overrides[target.workspace]
        if not overrides:
            return {self.of(target): cases}
        ids_here = {case.id for case in cases}
        shared = self.of(target, [each for each, ids in overrides if not ids.isdisjoint(ids_here)])
        if runs_whole(target, shared) or shared.mode is Mode.REGISTERED:
            return {shared: cases}  # Its processes must not be divided.
        policies: dict[tuple[Override, ...], Policy] = {}
        groups: dict[Policy, list[Case]] = {}
        for case in cases:
            applying = tuple(override for override, ids in overrides if case.id in ids)
            if applying not in policies:
                policies[applying] = self.of(target, applying)
            groups.setdefault(policies[applying], []).append(case)
        return groups
