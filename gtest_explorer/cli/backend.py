"""What `list`, `run` and `show` work through: an explorer here, or a server."""

from argparse import Namespace
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Protocol

from gtest_explorer.cli.flags import given
from gtest_explorer.cli.following import passing_on_ctrl_z
from gtest_explorer.cli.requests import options_of, source_of
from gtest_explorer.diagnoses import Diagnosis
from gtest_explorer.errors import UsageError
from gtest_explorer.events import Progress, RunHandle
from gtest_explorer.explorer import Explorer
from gtest_explorer.model import Case, Catalog, Listing
from gtest_explorer.options import RunOptions, Selection, declared_in
from gtest_explorer.results import HistoryOverview, StoredRun
from gtest_explorer.settings.model import JUnitStyle, SettingsSource


class Backend(Protocol):
    """The work behind the commands, wherever it is done."""

    junit_style: JUnitStyle

    def list(
        self,
        selection: Selection,
        *,
        refresh: bool,
        namespaces: bool = False,
        failed_only: bool = False,
    ) -> Listing: ...

    def prepare(
        self, selection: Selection, options: RunOptions, progress: Progress, *, refresh: bool
    ) -> None:
        """Discover, and build if the options ask for it."""

    def start(self, selection: Selection, options: RunOptions) -> RunHandle: ...

    def cases(self) -> Mapping[str, Case]: ...

    def locate(self, case_id: str) -> str: ...

    def diagnose(
        self,
        case: Case,
        selection: Selection,
        options: RunOptions,
        seconds: int,
        progress: Progress,
        is_cancelled: Callable[[], bool],
    ) -> Diagnosis: ...

    def stored_run(self, run_id: str) -> StoredRun | None: ...

    def overview(self, *, runs: int, slowest: int, flakiest: int) -> HistoryOverview: ...


class LocalBackend:
    def __init__(self, explorer: Explorer) -> None:
        self.explorer = explorer
        self.catalog = Catalog()
        self.junit_style = next(iter(explorer.workspaces.values())).junit

    def list(
        self,
        selection: Selection,
        *,
        refresh: bool,
        namespaces: bool = False,
        failed_only: bool = False,
    ) -> Listing:
        self.catalog = self.explorer.discover(selection, refresh=refresh)
        return self.explorer.list(
            self.catalog, selection, namespaces=namespaces, failed_only=failed_only
        )

    def prepare(
        self, selection: Selection, options: RunOptions, progress: Progress, *, refresh: bool
    ) -> None:
        self.catalog = self.explorer.discover(selection, refresh=refresh)
        if options.build:
            from gtest_explorer.workflows.building.builder import (
                Builder,  # Most runs need none of it.
            )

            self.catalog = Builder(self.explorer, progress).build(selection, self.catalog)

    def cases(self) -> Mapping[str, Case]:
        return self.catalog.cases_by_id

    def start(self, selection: Selection, options: RunOptions) -> RunHandle:
        return self.explorer.start(self.catalog, selection, options)

    def locate(self, case_id: str) -> str:
        case = self.catalog.cases_by_id.get(case_id)
        return case.location if case else ''

    def diagnose(
        self,
        case: Case,
        selection: Selection,
        options: RunOptions,
        seconds: int,
        progress: Progress,
        is_cancelled: Callable[[], bool],
    ) -> Diagnosis:
        from gtest_explorer.workflows.diagnosis.diagnoser import diagnose

        # Its neighbours may be in any package.
        catalog = self.explorer.discover(Selection(kinds=selection.chosen_kinds))
        return diagnose(self.explorer, catalog, case, options, seconds, progress, is_cancelled)

    def stored_run(self, run_id: str) -> StoredRun | None:
        return self.explorer.history.run(run_id)

    def overview(self, *, runs: int, slowest: int, flakiest: int) -> HistoryOverview:
        return self.explorer.history.overview(runs=runs, slowest=slowest, flakiest=flakiest)


@contextmanager
def local_backend(arguments: Namespace) -> Iterator[LocalBackend]:
    with Explorer(source_of(arguments)) as explorer, passing_on_ctrl_z(explorer.supervisor):
        yield LocalBackend(explorer)


@contextmanager
def open_backend(arguments: Namespace) -> Iterator[Backend]:
    if arguments.server is None:
        with local_backend(arguments) as backend:
            yield backend
        return
    local = given(SettingsSource, arguments)
    refused = [option.flag for field, option in declared_in(SettingsSource) if field.name in local]
    refused += ['--watch'] if getattr(arguments, 'watch', False) else []
    if refused:
        raise UsageError(f'{refused[0]} cannot be used with --server, which has its own settings')
    from gtest_explorer.ros.availability import require_ros

    require_ros()
    from gtest_explorer.cli.remote_backend import RemoteBackend
    from gtest_explorer.ros.client import connect
    from gtest_explorer.ros.named_options import named

    named(options_of(arguments))  # Refuse before waiting.
    with connect(arguments.server) as client:
        yield RemoteBackend(client)
