"""What `list`, `run` and `show` work through: an explorer here, or a server."""

from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol

from gtest_explorer.cli.flags import given
from gtest_explorer.cli.following import passing_on_ctrl_z
from gtest_explorer.cli.requests import options_of, source_of
from gtest_explorer.errors import UsageError
from gtest_explorer.events import RunHandle
from gtest_explorer.explorer import Explorer
from gtest_explorer.model import Catalog, Listing
from gtest_explorer.options import RunOptions, Selection, declared_in
from gtest_explorer.results import HistoryOverview, StoredRun
from gtest_explorer.settings.model import SettingsSource


class Backend(Protocol):
    """The work behind the commands, wherever it is done."""

    def list(
        self,
        selection: Selection,
        *,
        refresh: bool,
        namespaces: bool = False,
        failed_only: bool = False,
    ) -> Listing: ...

    def start(self, selection: Selection, options: RunOptions, *, refresh: bool) -> RunHandle: ...

    def locate(self, case_id: str) -> str: ...

    def stored_run(self, run_id: str) -> StoredRun | None: ...

    def overview(self, *, runs: int, slowest: int, flakiest: int) -> HistoryOverview: ...


class LocalBackend:
    def __init__(self, explorer: Explorer) -> None:
        self.explorer = explorer
        self.catalog = Catalog()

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

    def start(self, selection: Selection, options: RunOptions, *, refresh: bool) -> RunHandle:
        self.catalog = self.explorer.discover(selection, refresh=refresh)
        return self.explorer.start(self.catalog, selection, options)

    def locate(self, case_id: str) -> str:
        case = self.catalog.cases_by_id.get(case_id)
        return case.location if case else ''

    def stored_run(self, run_id: str) -> StoredRun | None:
        return self.explorer.history.run(run_id, with_jobs=False)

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
    refused += ['--kind'] if getattr(arguments, 'kinds', None) else []
    refused += ['--all'] if getattr(arguments, 'all_kinds', None) else []
    if refused:
        raise UsageError(f'{refused[0]} cannot be used with --server, which has its own settings')
    from gtest_explorer.ros.availability import require_ros

    require_ros()
    from gtest_explorer.cli.remote_backend import RemoteBackend
    from gtest_explorer.ros.client import connect
    from gtest_explorer.ros.requests import run_request

    if arguments.command == 'run':
        run_request(Selection(), options_of(arguments), wait=False)  # Refuse before waiting.
    with connect(arguments.server) as client:
        yield RemoteBackend(client)
