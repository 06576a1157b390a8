"""The service, answered by an explorer on this machine. protocol.py describes each request."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gtest_explorer import frameworks
from gtest_explorer.discovery.builds.staleness import Staleness
from gtest_explorer.errors import ExitCode, ExplorerError, UsageError
from gtest_explorer.events import Progress, RunHandle
from gtest_explorer.execution.extras import command_with_extras
from gtest_explorer.inputs.environments import command_of
from gtest_explorer.jobs import Job, Policy
from gtest_explorer.model import Case, Catalog, Command, Listing, Target
from gtest_explorer.options import DebugOptions, RunOptions, Selection
from gtest_explorer.plain_data import replace
from gtest_explorer.results import CaseResult, CaseStory, HistoryOverview, StoredRun
from gtest_explorer.selection.selector import EmptySelection, only_case
from gtest_explorer.service.explorer import Explorer
from gtest_explorer.settings.model import JUnitStyle

# Most commands need none of these, so each is imported when it is used.
if TYPE_CHECKING:
    from gtest_explorer.diagnoses import Diagnosis
    from gtest_explorer.service.coverage import Covered
    from gtest_explorer.service.watch_loop import WatchFace


class LocalService:
    def __init__(self, explorer: Explorer, catalog: Catalog | None = None) -> None:
        """A `catalog` takes the place of a call of `prepare`."""
        self._explorer = explorer
        self._catalog = catalog or Catalog()
        self._cases_of_run: Mapping[str, Case] | None = None
        self.roots = [each.root for each in explorer.workspaces.values()]

    @property
    def junit_style(self) -> JUnitStyle:
        return next(iter(self._explorer.workspaces.values())).junit

    def list(
        self,
        selection: Selection,
        *,
        refresh: bool,
        namespaces: bool = False,
        failed_only: bool = False,
    ) -> Listing:
        self._catalog = self._explorer.discover(selection, refresh=refresh)
        return self._explorer.list(
            self._catalog, selection, namespaces=namespaces, failed_only=failed_only
        )

    def prepare(
        self,
        selection: Selection,
        options: RunOptions,
        progress: Progress,
        *,
        refresh: bool,
        needs_cases: bool = True,
    ) -> None:
        if needs_cases:
            self._catalog = self._explorer.discover(selection, refresh=refresh)
        else:
            self._catalog = self._explorer.discover_for_run(selection, options, refresh=refresh)
        if options.build:
            from gtest_explorer.service.building.builder import Builder

            self._catalog = Builder(self._explorer, progress).build(selection, self._catalog)

    def start(self, selection: Selection, options: RunOptions) -> RunHandle:
        run = self._explorer.start(self._catalog, selection, options)
        self._cases_of_run = run.cases if self._catalog.has_deferred else None
        return run

    def watch(
        self, selection: Selection, options: RunOptions, face: 'WatchFace', *, refresh: bool
    ) -> ExitCode:
        from gtest_explorer.service.watch_loop import WatchLoop

        def note(catalog: Catalog) -> None:
            self._catalog = catalog

        loop = WatchLoop(self._explorer, selection, options, face, note)
        return loop.run(self._explorer.discover(selection, refresh=refresh))

    @contextmanager
    def measuring(
        self,
        selection: Selection,
        options: RunOptions,
        show: 'Callable[[Sequence[Covered]], None]',
    ) -> Iterator[RunOptions]:
        from gtest_explorer.service.coverage import Coverage

        explorer, output = self._explorer, Path(options.coverage).absolute()
        with explorer.supervisor.scratch() as folder:
            coverage = Coverage(explorer, explorer.build_records(self._catalog), selection, folder)
            try:
                output.mkdir(parents=True, exist_ok=True)
                for name in ('lcov.info', 'coverage.xml', 'index.html'):
                    (output / name).unlink(missing_ok=True)
            except OSError as error:
                raise UsageError(f'cannot write to {output}: {error.strerror}') from None
            yield replace(options, counts_folder=str(coverage.counts_folder))
            if any(coverage.counts_folder.iterdir()):
                show(coverage.report(output))

    def cases(self) -> Mapping[str, Case]:
        return self._cases_of_run or self._catalog.cases_by_id

    def locate(self, case_id: str) -> str:
        case = self.cases().get(case_id)
        return case.location if case else ''

    def diagnose(
        self,
        case: Case,
        selection: Selection,
        options: RunOptions,
        seconds: int,
        progress: Progress,
        is_cancelled: Callable[[], bool],
    ) -> 'Diagnosis':
        from gtest_explorer.service.diagnosis.diagnoser import diagnose

        # Its neighbours may be in any package.
        catalog = self._explorer.discover(Selection(kinds=selection.chosen_kinds))
        return diagnose(
            self._explorer,
            catalog,
            case,
            options,
            seconds,
            progress,
            is_cancelled,
            selection.saved,
        )

    def stored_run(
        self, run_id: str, offset: int = 0, limit: int = 0, *, with_jobs: bool = True
    ) -> StoredRun | None:
        return self._explorer.history.run(run_id, offset, limit, with_jobs=with_jobs)

    def stored_result(self, run_id: str, case_id: str, round_: int) -> CaseResult | None:
        return self._explorer.history.result(run_id, case_id, round_)

    def overview(
        self, *, runs: int, slowest: int = 0, flakiest: int = 0, latest: bool = False
    ) -> HistoryOverview:
        history = self._explorer.history
        return history.overview(runs=runs, slowest=slowest, flakiest=flakiest, latest=latest)

    def outdated_runs(self, catalog: Catalog) -> set[tuple[str, str]]:
        """Return each target id and run id whose latest verdicts are of another build."""
        return self._explorer.history.outdated_runs({t.id: t.fingerprint for t in catalog.targets})

    def stale_files(self, catalog: Catalog) -> dict[str, str]:
        """Return, by target id, a file that has changed since the target was built."""
        records = self._explorer.build_records(catalog)
        staleness = Staleness(records)
        files = {target.id: staleness.of_target(target) for target in catalog.targets}
        staleness.save()
        return {id_: records.shown(file) for id_, file in files.items() if file}

    def stored_ids(self) -> Sequence[str]:
        return self._explorer.history.case_ids()

    def story(self, case_id: str) -> CaseStory:
        return self._explorer.history.story(case_id)

    def history_warning(self) -> str:
        if self._explorer.history.database.is_in_memory:
            raise ExplorerError(self.take_warning())
        return self.take_warning()

    def take_warning(self) -> str:
        return self._explorer.history.database.take_warning()

    # A debugger runs on this machine, so only this service has the rest.

    def narrow(self, selection: Selection) -> Listing:
        """Select again from the last discovery."""
        return self._explorer.list(self._catalog, selection)

    def debugger_for(self, target: Target) -> str:
        return self._explorer.workspaces[target.workspace].debugger

    def launch_configuration(
        self, kind: str, target: Target, case: Case, options: RunOptions
    ) -> tuple[Any, Sequence[str]]:
        """Return the case's configuration for VS Code, and warnings about it."""
        from gtest_explorer.debugging.vscode import launch_configuration

        explorer = self._explorer
        with explorer.domains.borrowed(target.ros, explorer.supervisor.check_open) as domain:
            plain = command_with_extras(command_of(target, domain), options)
        properties = explorer.workspaces[target.workspace].launch_properties.get(kind, {})
        debug = options.debug or DebugOptions()
        job = Job(target, (case,), Policy(run_disabled=True))
        command = frameworks.of(target).debug_command(job, plain, debug, None)
        return launch_configuration(kind, target, case, command, debug, properties)

    def debug_in_editor(
        self,
        selection: Selection,
        after: Sequence[str],
        options: RunOptions,
        adapters: Sequence[str],
        launch: Callable[[Any, Callable[[], bool]], int | None],
    ) -> RunHandle:
        """Start a run of one case, `after` others, whose process the editor is to `launch`."""
        from gtest_explorer.debugging.vscode import adapter_for, launch_configuration

        if not (listing := self.narrow(selection)).cases:
            raise EmptySelection(listing)
        case = only_case(listing)
        target = self._catalog.targets_by_id[case.target_id]
        kind = adapter_for(target, adapters, self.debugger_for(target))
        properties = self._explorer.workspaces[target.workspace].launch_properties.get(kind, {})

        def hand_over(command: Command, should_stop: Callable[[], bool]) -> int | None:
            configuration, _ = launch_configuration(kind, target, case, command, debug, properties)
            return launch(configuration, should_stop)

        debug = DebugOptions(case_id=case.id, hand_over=hand_over)
        chosen = Selection(ids=(*after, case.id), only_targets=frozenset([target.id]))
        return self.start(chosen, debug.applied_to(options))
