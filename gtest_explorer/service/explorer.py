"""The engine's one entry point, used by every front end."""

import importlib.util
import os
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from functools import cached_property, partial

from gtest_explorer import frameworks
from gtest_explorer.conditions import Environment
from gtest_explorer.discovery.builds.records import BuildRecords
from gtest_explorer.discovery.builds.staleness import Staleness, stale_problems
from gtest_explorer.discovery.discoverer import Discoverer, name_workspaces
from gtest_explorer.errors import ExplorerError, UsageError
from gtest_explorer.events import Event
from gtest_explorer.execution.local import LocalExecutor
from gtest_explorer.history.artifacts import RunArtifacts
from gtest_explorer.history.queries import History
from gtest_explorer.inputs.environments import Environments
from gtest_explorer.invocations import invocation_of
from gtest_explorer.model import Case, Catalog, Listing, Problem, Severity
from gtest_explorer.options import RunOptions, Selection
from gtest_explorer.plain_data import dataclass, replace
from gtest_explorer.results import Part, RunState, Summary
from gtest_explorer.scheduling.caching import CacheRules
from gtest_explorer.scheduling.expectations import Expectations
from gtest_explorer.scheduling.new_cases import NewCases
from gtest_explorer.scheduling.plan import (
    make_plan,
    unselected_warnings,
    unsupported_warnings,
)
from gtest_explorer.scheduling.policies import Policies
from gtest_explorer.scheduling.resources import Resources
from gtest_explorer.scheduling.run import Run, RunRequest
from gtest_explorer.scheduling.scheduler import Scheduler
from gtest_explorer.scheduling.splitting import Estimates
from gtest_explorer.selection.patterns import confined_to_named_packages, is_id
from gtest_explorer.selection.places import resolve
from gtest_explorer.selection.reruns import narrow_by_history
from gtest_explorer.selection.selector import EmptySelection, select
from gtest_explorer.service.deferring import RunTargets, needs_no_case_lists
from gtest_explorer.service.recording import recorder_for
from gtest_explorer.settings.loading import load_settings
from gtest_explorer.settings.model import SettingsSource
from gtest_explorer.system import git
from gtest_explorer.system.domains.policy import DomainPolicy
from gtest_explorer.system.limits import Capacity, usable_cpus, usable_memory, usable_slots
from gtest_explorer.system.supervisor import Supervisor
from gtest_explorer.system.threads import start_thread

_SERVER_SLICE_SECONDS = 2.0


@dataclass(frozen=True)
class LocalRun:
    """A run that has been started on this machine."""

    summary: Summary
    listing: Listing
    # By id. Those of a deferred target are here by the time that their results come.
    cases: Mapping[str, Case]
    # See `RunHandle`. Each event is in the history by the time that it comes.
    events: Callable[[], Iterator[list[Event]]]
    cancel: Callable[[], None]


class Explorer:
    """Discovers and runs tests. After its `with` block, no process or temporary file is left."""

    def __init__(self, source: SettingsSource, *, server_domain: int | None = None) -> None:
        """A server gives its ROS domain: tests stay out of it, and runs take turns."""
        self._source = source
        self._slice_seconds = None if server_domain is None else _SERVER_SLICE_SECONDS
        # For people: how far a discovery has come, while there is one.
        self.discovering = ''
        self._closers = ExitStack()
        self._recorders: list[threading.Thread] = []
        self.workspaces = name_workspaces(load_settings(source))
        wishes = {settings.concurrency for settings in self.workspaces.values()}
        self.slots = usable_slots(wishes)
        self._capacity = Capacity(usable_cpus(), usable_memory()) if 'auto' in wishes else None
        # How many processes can be busy at once.
        self.cpus = min(self.slots, self._capacity.cpus) if self._capacity else self.slots
        self.history = History(settings.root for settings in self.workspaces.values())
        self.supervisor = Supervisor()
        self.domains = DomainPolicy(server_domain)

    def __enter__(self) -> 'Explorer':
        return self

    def __exit__(self, *_: object) -> None:
        self._closers.close()
        for thread in self._recorders:
            thread.join()
        self.supervisor.close()
        self.history.database.close()

    def discover(self, selection: Selection | None = None, *, refresh: bool = False) -> Catalog:
        """Find the tests, but only in the packages that `selection` can match."""
        selection = selection or Selection()
        if narrow := confined_to_named_packages(selection):
            catalog = self._discoverer.discover(narrow, refresh=refresh)
            if all(is_id(each, catalog) for each in selection.patterns):
                return catalog
        return self._discoverer.discover(selection, refresh=refresh)

    def discover_for_run(
        self, selection: Selection, options: RunOptions, *, refresh: bool
    ) -> Catalog:
        """Like `discover`, but a first run may serve as its own listing.

        A later one needs the lists beforehand, for the shortcuts that its targets have earned.
        """
        is_plain = needs_no_case_lists(selection, options, self.workspaces.values())
        if is_plain and not self.history.overview(runs=1).runs:
            return self._discoverer.discover(selection, refresh=refresh, defers=True)
        return self.discover(selection, refresh=refresh)

    def rediscover(self, selection: Selection | None = None, *, refresh: bool = False) -> Catalog:
        """Read the settings again, and discover. Broken ones are a problem, and the old stay."""
        problems = []
        try:
            roots = tuple(settings.root for settings in self.workspaces.values())
            self.workspaces = name_workspaces(
                load_settings(replace(self._source, workspaces=roots))
            )
        except ExplorerError as error:
            problems = [Problem(Severity.ERROR, '', f'{error}; the previous settings still apply')]
        catalog = self.discover(selection, refresh=refresh)
        return replace(catalog, problems=(*problems, *catalog.problems))

    def resolve(self, environment: Environment) -> dict[str, str]:
        return Environments(self.supervisor, frameworks.CALLERS_VARIABLES).resolve(environment)

    def build_records(self, catalog: Catalog) -> BuildRecords:
        return BuildRecords(catalog, self.workspaces)

    def list(
        self,
        catalog: Catalog,
        selection: Selection,
        *,
        namespaces: bool = False,
        failed_only: bool = False,
    ) -> Listing:
        """Select, and add C++ namespaces if asked, or where the settings group by them."""
        resolved = resolve(selection, self.build_records(catalog))
        listing = select(catalog, resolved.selection)
        if wanted := {
            t.id for t in listing.targets if namespaces or t.grouping.group_by == 'namespace'
        }:
            listing = select(self._discoverer.add_namespaces(catalog, wanted), resolved.selection)
        options = RunOptions(failed_only=failed_only)
        return narrow_by_history(resolved.explain(listing), selection, options, self.history)[0]

    def start(self, catalog: Catalog, selection: Selection, options: RunOptions) -> LocalRun:
        """Start a run of the selected cases. Raise EmptySelection if there are none."""
        if options.record and not importlib.util.find_spec('mcap'):
            raise UsageError('--record needs the mcap library; install it with `pip install mcap`')
        records = self.build_records(catalog)
        invocation = invocation_of(selection, options, self._source)
        resolved = resolve(selection, records)
        selection = resolved.selection
        listing = resolved.explain(select(catalog, selection))
        # A pattern that matches nothing may name a case that is written, but not built.
        is_unmatched = selection.patterns and not listing.cases
        check_builds = partial(
            stale_problems, Staleness(records), selection=selection, options=options
        )
        stale = check_builds(catalog.targets if is_unmatched else listing.targets)
        known = RunTargets(catalog, self._discoverer)

        def stale_at_end() -> Sequence[Problem]:
            """A case list shows what else a target uses. What was checked keeps its answer."""
            targets = (known.by_id[each.id] for each in listing.targets)
            return check_builds(targets) if catalog.has_deferred else stale

        policies = Policies(
            catalog, self.workspaces, options, self.domains, self.history.shortcuts()
        )
        cache_rules = CacheRules(self.workspaces, options, policies, self.history.setbacks)
        unchanged = self._unchanged(listing, policies, cache_rules) if options.changed_only else ()
        listing, notes = narrow_by_history(listing, selection, options, self.history, unchanged)
        if not listing.cases:
            raise EmptySelection(replace(listing, problems=(*listing.problems, *stale)))
        estimates = Estimates(self.history.durations([case.id for case in listing.cases]))
        scheduler, slots = (
            self._on_cluster(options.cluster, listing)
            if options.cluster
            else (self._scheduler, self.slots)
        )
        cpus = slots if options.cluster else self.cpus
        plan = make_plan(listing, catalog.fixtures, policies, cache_rules, estimates, slots, cpus)
        warnings = (
            *unselected_warnings(plan, listing),
            *unsupported_warnings(plan, options),
            *policies.problems(),
            *policies.expectations.advice(
                listing.cases,
                lambda: self.history.overview(latest=True).latest,
            ),
        )
        summary = self._new_summary(listing, options, notes)
        request = RunRequest(
            replace(summary, invocation=invocation, slots=slots),
            plan,
            options,
            estimates,
            NewCases(known.by_id, self._discoverer.relist, known.list_deferred),
            (*listing.problems, *warnings),
            urgent=self.history.failed_cases() if options.failed_first else (),
            slice_seconds=self._slice_seconds,
            strict=selection.strict,
            last_words=stale_at_end,
            expectations=Expectations() if options.is_experiment else policies.expectations,
            store_files=RunArtifacts(self.history.database, summary.run_id).stored,
        )
        self.domains.avoid_pinned(target.ros for target in catalog.targets)
        run = Run(request)
        if options.is_experiment:
            events, cancel = run.stream.batches, partial(scheduler.cancel, run)
            scheduler.submit(run)
            return LocalRun(request.summary, listing, known.cases, events, cancel)
        recorder = recorder_for(
            self.history, request, listing, known, records, policies, cache_rules
        )
        relay = partial(recorder.relay, run.stream.batches(), run.recorded)
        thread = start_thread(relay, 'history')
        scheduler.submit(run)
        self._recorders = [thread, *(each for each in self._recorders if each.is_alive())]

        def cancel_recorded() -> None:
            recorder.hurry()
            scheduler.cancel(run)

        return LocalRun(
            request.summary, listing, known.cases, run.recorded.batches, cancel_recorded
        )

    def _unchanged(self, listing: Listing, policies: Policies, rules: CacheRules) -> set[str]:
        """Return the ids of the targets that have passed in full with their present inputs."""
        from gtest_explorer.inputs.passes.cache import unchanged_targets  # Only for --changed.

        cases = tuple(case for target in listing.targets for case in target.cases)
        complete = frozenset(each.id for each in listing.targets if not each.binary.lacks_cases)
        everything = replace(listing, cases=cases, complete_targets=complete)
        plan = make_plan(everything, (), policies, rules, Estimates({}), self.slots, self.cpus)
        return unchanged_targets(plan.jobs)

    def _new_summary(
        self, listing: Listing, options: RunOptions, notes: tuple[str, ...]
    ) -> Summary:
        notes += (f'shuffled with seed {options.shuffle_seed}',) if options.shuffle_seed else ()
        total = len(listing.cases) * (1 if options.until_fail else options.repeat or 1)
        run_id, targets = os.urandom(6).hex(), len(listing.cases_by_target())
        repositories = set(
            map(git.repository_of, {t.source_directory for t in listing.targets} - {''})
        )
        return Summary(
            run_id,
            RunState.RUNNING,
            time.time(),
            total,
            targets,
            self.slots,
            notes=notes,
            left_out=listing.left_out,
            part=Part(*listing.part),
            host=os.uname().nodename,
            commits={each: git.head_of(each) for each in sorted(repositories - {''})},
        )

    @property
    def _discoverer(self) -> Discoverer:
        return Discoverer(
            self.workspaces,
            self.supervisor,
            self.domains,
            self.cpus,
            partial(setattr, self, 'discovering'),
        )

    @cached_property
    def _scheduler(self) -> Scheduler:
        executor = LocalExecutor(self.supervisor, self.slots)
        scheduler = Scheduler(Resources(self.slots, self.domains, self._capacity), executor)
        return self._closers.enter_context(closing(scheduler))

    def _on_cluster(self, address: str, listing: Listing) -> tuple[Scheduler, int]:
        """Return a scheduler for one run there, and how many slots it has now."""
        if not importlib.util.find_spec('distributed'):
            raise UsageError('--cluster needs Dask; install it with `pip install distributed`')
        from gtest_explorer.execution.cluster.executor import ClusterExecutor
        from gtest_explorer.scheduling.cluster_resources import ClusterResources

        patience = max(each.cluster_timeout for each in self.workspaces.values())
        cluster = ClusterExecutor(
            address, [each for each in listing.targets if each.cases], patience
        )
        self._closers.callback(cluster.close)
        cluster.wait_for_workers()
        scheduler = Scheduler(ClusterResources(cluster, self.domains, patience), cluster)
        self._closers.callback(scheduler.close)
        return scheduler, max(1, sum(each.threads for each in cluster.workers()))
