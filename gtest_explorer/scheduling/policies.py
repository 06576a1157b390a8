"""Weighs flags, overrides and settings into each case's policy."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from itertools import chain

from gtest_explorer import frameworks
from gtest_explorer.conditions import Timeout
from gtest_explorer.ids import target_of
from gtest_explorer.jobs import Policy
from gtest_explorer.model import Case, Catalog, Mode, Problem, Severity, Target
from gtest_explorer.options import RunOptions
from gtest_explorer.results import Shortcut, ShortcutRecord
from gtest_explorer.scheduling.expectations import Expectations
from gtest_explorer.selection.patterns import Pattern
from gtest_explorer.settings.model import Override, Settings
from gtest_explorer.system.domains.policy import DomainPolicy, pinned_domain
from gtest_explorer.system.files import digest

# Each slot loads the program once for its fork server.
_FORKS_PER_SLOT = 8
_HANDED_DOWN = (
    *('shuffle_seed', 'fail_fast', 'excuses_nothing', 'wrapper', 'test_arguments', 'env'),
    *('backtrace', 'debug', 'counts_folder', 'record', 'busy_cpus', 'is_experiment'),
)


def runs_whole(target: Target, policy: Policy) -> bool:
    """Return whether the target runs only as registered, whatever the mode and the selection."""
    is_demanded_by_rule = target.rules.need_registered_process and not policy.debug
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
        self._is_partial = catalog.is_partial
        self._domains = domains
        self._shortcuts = shortcuts
        self._overrides = {
            name: [(each, Pattern(each.match, catalog).ids) for each in settings.overrides]
            for name, settings in workspaces.items()
        }
        self.expectations = Expectations(chain(*self._overrides.values()))

    def problems(self) -> list[Problem]:
        """Warn of each override that matches nothing: a typo would cost a case its lock."""
        if self._is_partial:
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
        mode, timeout, retries = settings.mode, target.timeout, target.rules.retries
        isolate = settings.ros_isolation
        locks, resources = set(target.rules.locks), set[str]()
        for override in overrides:
            mode = override.mode or mode
            if override.timeout is not None:
                timeout = Timeout(override.timeout, f'the override for {override.match}')
            retries = retries if override.retries is None else int(override.retries)
            isolate = isolate if override.ros_isolation is None else override.ros_isolation
            locks |= {override.lock} if override.lock else set()
            resources |= {override.resource} if override.resource else set()
        mode = options.mode or mode
        # Every machine has the same domains, so discovery must stay on each.
        isolate = True if isolate is None and options.cluster else isolate
        # colcon test isolates nothing, so in its mode a ROS package is isolated only on request.
        if isolate is None and mode is not Mode.REGISTERED:
            isolate = target.ros.isolate
        record = self._record_of(target)
        # A failure among more processes than CPUs must be open to confirmation.
        is_final = mode is Mode.REGISTERED or options.excuses_nothing
        is_slowed = options.wrapper or options.coverage or options.record or options.busy_cpus
        may_overcommit = not (is_final or is_slowed or Shortcut.OVERCOMMIT in record.ruled_out)
        if (domain := pinned_domain(target.ros)) is not None and isolate is not False:
            locks.add(f'ROS domain {domain}')
        return Policy(
            mode=mode,
            timeout=timeout if options.timeout is None else Timeout(options.timeout, '--timeout'),
            listing_seconds=settings.discovery_timeout,
            retries=retries if options.retries is None else options.retries,
            locks=frozenset(locks),
            resources=frozenset(resources),
            isolate=self._domains.isolates(isolate),
            run_disabled=options.run_disabled or settings.run_disabled,
            keeps_apart=mode is Mode.REGISTERED
            or (mode is Mode.AUTO and bool(self.why_apart(target))),
            cpus=record.cpus if may_overcommit else max(1, record.cpus),
            memory=record.peak_bytes,
            may_overcommit=may_overcommit,
            **{name: getattr(options, name) for name in _HANDED_DOWN},
        )

    def build_of(self, target: Target) -> str:
        """Return what a shortcut is permitted for: the build, with what this run adds to it."""
        options = self._options
        return digest(
            target.fingerprint, options.test_arguments, options.env, options.run_disabled
        )

    def why_apart(self, target: Target) -> str:
        """Return why `auto` runs nothing else of its package beside it; empty if it may."""
        record = self._record_of(target)
        if Shortcut.OVERLAP in record.ruled_out:
            return 'it has failed beside others'
        if record.observed_build != self.build_of(target):
            return 'this build has not been observed yet'
        return record.shares

    def may_observe(self, target: Target) -> bool:
        """Return whether observing the target could earn it a place beside others."""
        record = self._record_of(target)
        is_known = (
            record.observed_build == self.build_of(target) or Shortcut.OVERLAP in record.ruled_out
        )
        return not (is_known or self.why_unobserved(target))

    def why_unobserved(self, target: Target) -> str:
        """Return why its processes must not be observed; nothing if they may."""
        options = self._options
        if options.wrapper or options.debug or options.coverage or options.excuses_nothing:
            return 'a run with --repeat, --until-fail, --wrapper or --coverage replays nothing'
        is_barred = Shortcut.OBSERVE in self._record_of(target).ruled_out
        return 'it has failed only when it was observed' if is_barred else ''

    def first_uncached(self, target: Target, cases: Iterable[Case]) -> Case | None:
        """Return a case whose last override on the matter has `cache: false`."""
        overrides = [
            each for each in self._overrides[target.workspace] if each[0].cache is not None
        ]
        for case in cases if overrides else ():
            if [True, *(each.cache for each, ids in overrides if case.id in ids)][-1] is False:
                return case
        return None

    def may_split(self, target: Target) -> bool:
        """Return whether this build has earned a split: it passed unsplit, and shares nothing."""
        record = self._record_of(target)
        if (
            Shortcut.SPLIT in record.ruled_out
            or self._options.shuffle_seed
            or self.why_apart(target)
        ):
            return False
        is_one_process = runs_whole(target, self.of(target)) or target.binary.keeps_cases_together
        return record.passed_unsplit == self.build_of(target) and not is_one_process

    @cached_property
    def fragile(self) -> set[str]:
        """The ids of the cases that have failed in a crowd of processes, and then passed."""
        if self._options.excuses_nothing or self._options.is_experiment:
            return set()  # Such a run wants to see them fail.
        return {
            id_
            for id_, record in self._shortcuts.items()
            if Shortcut.OVERCOMMIT in record.ruled_out and id_ != target_of(id_)
        }

    def prefers_fork(self, target: Target, processes: int, alike: int, slots: int) -> bool:
        """Return whether to fork the target's processes, where that turns out to be safe.

        `alike` counts the run's targets of its framework, which may share an interpreter's server.
        """
        launcher, options = self._workspaces[target.workspace].launcher, self._options
        is_wrapped = (
            target.command.launcher or target.ros.runner_wrapper or target.binary.why_whole
        )
        is_instrumented = options.wrapper or options.debug or options.backtrace or options.coverage
        if launcher == 'exec' or is_wrapped or is_instrumented or options.excuses_nothing:
            return False
        loading = frameworks.of(target).server_command(target.command)
        if not loading or Shortcut.FORK in self._record_of(target).ruled_out:
            return False
        if loading is not target.command:
            return launcher == 'fork' or processes + alike - 1 > slots
        return launcher == 'fork' or processes >= _FORKS_PER_SLOT * slots

    def group(self, target: Target, cases: list[Case]) -> dict[Policy, list[Case]]:
        """Return a target's cases by their policies."""
        overrides = self._overrides[target.workspace]
        if not overrides:
            return {self.of(target): cases}
        ids_here = {case.id for case in cases}
        shared = self.of(target, [each for each, ids in overrides if not ids.isdisjoint(ids_here)])
        is_one_process = runs_whole(target, shared) or target.binary.keeps_cases_together
        if is_one_process or shared.mode is Mode.REGISTERED:
            return {shared: cases}  # Its processes must not be divided.
        policies: dict[tuple[Override, ...], Policy] = {}
        groups: dict[Policy, list[Case]] = {}
        for case in cases:
            applying = tuple(override for override, ids in overrides if case.id in ids)
            if applying not in policies:
                policies[applying] = self.of(target, applying)
            groups.setdefault(policies[applying], []).append(case)
        return groups

    def _record_of(self, target: Target) -> ShortcutRecord:
        return self._shortcuts.get(target.id, ShortcutRecord())
