"""The engine's one entry point, used by every front end."""

import threading
import time
import uuid
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial

from gtest_explorer.discovery.discoverer import Discoverer, name_workspaces
from gtest_explorer.discovery.watching import wait_for_change
from gtest_explorer.errors import ExplorerError
from gtest_explorer.events import Event
from gtest_explorer.history.queries import History
from gtest_explorer.history.recorder import Recorder
from gtest_explorer.model import Catalog, Listing, Problem, Severity, Target
from gtest_explorer.options import RunOptions, Selection
from gtest_explorer.patterns import Pattern
from gtest_explorer.reruns import narrow_by_history, run_fingerprint
from gtest_explorer.results import RunState, Summary
from gtest_explorer.running.executor import ProcessExecutor
from gtest_explorer.running.job import Job
from gtest_explorer.running.ordering import needed_fixtures
from gtest_explorer.running.plan import make_plan, unselected_warnings
from gtest_explorer.running.policies import Policies, pinned_domain
from gtest_explorer.running.resources import Resources
from gtest_explorer.running.run import Run, RunRequest
from gtest_explorer.running.scheduler import Scheduler
from gtest_explorer.running.splitting import Estimates
from gtest_explorer.selection import EmptySelection, select
from gtest_explorer.settings.loading import load_settings
from gtest_explorer.settings.model import SettingsSource
from gtest_explorer.system.domains import DomainPool
from gtest_explorer.system.limits import usable_slots
from gtest_explorer.system.supervisor import Supervisor
from gtest_explorer.system.threads import start_thread

_SHARED_SLICE_SECONDS = 2.0


@dataclass(frozen=True)
class LocalRun:
    summary: Summary
    listing: Listing
    _run: Run
    _scheduler: Scheduler
    _recorder: Recorder

    def events(self) -> Iterator[list[Event]]:
        """Each batch is in the history by the time that it is yielded."""
        return self._run.recorded.batches()

    def cancel(self) -> None:
        self._recorder.hurry()
        self._scheduler.cancel(self._run)


class Explorer:
    """Use it in a `with` block: at the end, none of its processes or temporary files is left."""

    def __init__(self, source: SettingsSource, *, server_domain: int | None = None) -> None:
        """A server gives its ROS domain: tests stay out of it, and runs take turns."""
        self._source = source
        self._server_domain = server_domain
        self.workspaces = name_workspaces(load_settings(source))
        self.slots = usable_slots(settings.concurrency for settings in self.workspaces.values())
        self.history = History(settings.root for settings in self.workspaces.values())
        self.supervisor = Supervisor()
        self.domains = DomainPool()
        self._relays: list[threading.Thread] = []

    def __enter__(self) -> 'Explorer':
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if '_scheduler' in vars(self):
            self._scheduler.close()
        for relay in self._relays:
            relay.join()
        self.supervisor.close()
        self.history.database.close()

    def discover(self, selection: Selection | None = None, *, refresh: bool = False) -> Catalog:
        """Find the tests, but only in the packages that `selection` admits."""
        selection = selection or Selection()
        # Every machine must divide the same cases, whatever it has cached.
        refresh = refresh or bool(selection.partition)
        return self._discoverer.discover(selection.wants_package, refresh=refresh)

    def rediscover(self, selection: Selection | None = None, *, refresh: bool = False) -> Catalog:
        """Read the settings again first. Broken ones are a problem, and the old ones stay."""
        problems: tuple[Problem, ...] = ()
        try:
            roots = tuple(settings.root for settings in self.workspaces.values())
            self.workspaces = name_workspaces(
                load_settings(replace(self._source, workspaces=roots))
            )
        except ExplorerError as error:
            problems = (
                Problem(Severity.WARNING, '', f'{error}; the previous settings still apply'),
            )
        catalog = self.discover(selection, refresh=refresh)
        return replace(catalog, problems=problems + catalog.problems)

    def wait_for_change(self, catalog: Catalog, stop: threading.Event) -> bool:
        return wait_for_change(catalog.inputs, stop)

    def list(self, catalog: Catalog, selection: Selection, *, namespaces: bool = False) -> Listing:
        """Select, and add C++ namespaces if asked, or where the settings group by them."""
        listing = select(catalog, selection)
        wanted = {
            t.id for t in listing.targets if namespaces or t.grouping.group_by == 'namespace'
        }
        if not wanted:
            return listing
        return select(self._discoverer.add_namespaces(catalog, wanted), selection)

    def start(self, catalog: Catalog, selection: Selection, options: RunOptions) -> LocalRun:
        catalog = self._with_fresh_listings(catalog, selection)
        listing, notes = narrow_by_history(select(catalog, selection), options, self.history)
        if not listing.cases:
            warning = self.history.database.take_warning()
            warned = [Problem(Severity.WARNING, '', warning)] if warning else []
            raise EmptySelection(replace(listing, problems=(*listing.problems, *warned)))
        policies = self._policies(catalog, options)
        estimates = Estimates(self.history.durations([case.id for case in listing.cases]))
        plan = make_plan(listing, policies, estimates, self.slots)
        running = [*{job.target.id: job.target for job in plan.jobs}.values()]
        fixtures = needed_fixtures(running, listing.whole, catalog.fixtures)
        plan = replace(plan, jobs=(*(Job(f, (), policies.of(f)) for f in fixtures), *plan.jobs))
        if options.shuffle_seed:
            notes += (f'shuffled with seed {options.shuffle_seed}',)
        rounds = 1 if options.until_fail else options.repeat or 1
        summary = self._new_summary(
            len(listing.cases) * rounds, len(listing.cases_by_target()), notes
        )
        warnings = (*unselected_warnings(plan, listing), *policies.problems(selection))
        run = Run(
            RunRequest(
                summary,
                plan,
                options,
                estimates,
                (*listing.problems, *warnings),
                urgent=self.history.failed_cases() if options.failed_first else (),
                slice_seconds=None if self._server_domain is None else _SHARED_SLICE_SECONDS,
            )
        )
        recorder = self._recorder(summary, listing, options, fixtures)
        taken = {*map(pinned_domain, catalog.targets), self._server_domain}
        scheduler = self._scheduler
        relay = start_thread(partial(recorder.relay, run.stream, run.recorded), 'history')
        self._relays = [relay, *(each for each in self._relays if each.is_alive())]
        scheduler.submit(run, {domain for domain in taken if domain is not None})
        return LocalRun(summary, listing, run, scheduler, recorder)

    def _with_fresh_listings(self, catalog: Catalog, selection: Selection) -> Catalog:
        """List again the targets whose new cases could escape an exclusion or an override.

        A cache cannot see cases that come from a data file, and otherwise they run unannounced.
        """
        if not (selection.exclude or any(each.overrides for each in self.workspaces.values())):
            return catalog
        whole = select(catalog, replace(selection, exclude=())).whole
        excluded = [Pattern(text, catalog) for text in selection.exclude]
        wanted = {id_ for id_ in whole if not any(each.covers(id_) for each in excluded)}
        return self._discoverer.relist_in(catalog, wanted)

    def _policies(self, catalog: Catalog, options: RunOptions) -> Policies:
        return Policies(catalog, self.workspaces, options, self._server_domain is not None)

    def _new_summary(self, total: int, targets: int, notes: tuple[str, ...] = ()) -> Summary:
        run_id = uuid.uuid4().hex[:12]
        return Summary(
            run_id, RunState.RUNNING, time.time(), total, targets, self.slots, notes=notes
        )

    def _recorder(
        self, summary: Summary, listing: Listing, options: RunOptions, fixtures: Iterable[Target]
    ) -> Recorder:
        whole = (target for target in listing.targets if target.id in listing.whole)
        users = [target for target in listing.targets if target.rules.fixtures_required]
        return Recorder(
            self.history.database,
            summary,
            {target.id: run_fingerprint(target, options) for target in whole if target.cases},
            {f.id: [t.id for t in users if t.package_id == f.package_id] for f in fixtures},
            # Time under valgrind or a debugger says nothing about the next run.
            timed=not (options.wrapper or options.debug),
        )

    @property
    def _discoverer(self) -> Discoverer:
        return Discoverer(self.workspaces, self.supervisor, self.domains, self.slots)

    @cached_property
    def _scheduler(self) -> Scheduler:
        executor = ProcessExecutor(
            self.supervisor, lambda target: self._discoverer.relist(target), self._server_domain
        )
        return Scheduler(Resources(self.slots, self.domains), executor)
