"""Weighs flags, overrides and settings into each case's policy."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from gtest_explorer.jobs import Policy
from gtest_explorer.model import Case, Catalog, Mode, Problem, Severity, Target, Timeout
from gtest_explorer.options import RunOptions, Selection
from gtest_explorer.selection.patterns import Pattern
from gtest_explorer.settings.model import Override, Settings
from gtest_explorer.system.domains.policy import DomainPolicy, pinned_domain


class Policies:
    """The policies of one run."""

    def __init__(
        self,
        catalog: Catalog,
        workspaces: Mapping[str, Settings],
        options: RunOptions,
        domains: DomainPolicy,
    ) -> None:
        self._workspaces = workspaces
        self._options = options
        self._domains = domains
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
        mode, timeout, retries, isolate = settings.mode, target.timeout, 0, target.ros.isolate
        locks = set(target.rules.locks)
        for override in overrides:
            mode = override.mode or mode
            if override.timeout is not None:
                timeout = Timeout(override.timeout, f'the override for {override.match}')
            retries = retries if override.retries is None else int(override.retries)
            isolate = isolate if override.ros_isolation is None else override.ros_isolation
            locks |= {override.lock} if override.lock else set()
        if (domain := pinned_domain(target.ros)) is not None and isolate is not False:
            locks.add(f'ROS domain {domain}')
        policy = Policy(
            mode=options.mode or mode,
            timeout=timeout if options.timeout is None else Timeout(options.timeout, '--timeout'),
            retries=retries if options.retries is None else options.retries,
            locks=frozenset(locks),
            isolate=self._domains.isolates(isolate),
            run_disabled=options.run_disabled or settings.run_disabled,
            options=options,
        )
        if target.rules.need_registered_process and not options.debug:
            per_case = len(target.filters + target.disabled_filters) > 1
            return replace(policy, mode=Mode.CASE if per_case else Mode.EXECUTABLE)
        return policy

    def group(self, target: Target, cases: list[Case]) -> dict[Policy, list[Case]]:
        """Return a target's cases by their policies."""
        overrides = self._overrides[target.workspace]
        if not overrides:
            return {self.of(target): cases}
        policies: dict[tuple[Override, ...], Policy] = {}
        groups: dict[Policy, list[Case]] = {}
        for case in cases:
            applying = tuple(override for override, ids in overrides if case.id in ids)
            if applying not in policies:
                policies[applying] = self.of(target, applying)
            groups.setdefault(policies[applying], []).append(case)
        return groups
