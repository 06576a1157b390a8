"""`--server`: the commands' work, done by a node."""

from dataclasses import replace

from gtest_explorer.cli.following import STOP_SIGNALS, on_signals
from gtest_explorer.errors import UsageError
from gtest_explorer.events import RunHandle
from gtest_explorer.model import Listing
from gtest_explorer.options import RunOptions, Selection
from gtest_explorer.results import HistoryOverview, StoredRun
from gtest_explorer.ros.client import Client
from gtest_explorer.ros.remote_run import RemoteRun, with_stored_output


class RemoteBackend:
    def __init__(self, client: Client) -> None:
        self._client = client

    def list(
        self,
        selection: Selection,
        *,
        refresh: bool,
        namespaces: bool = False,
        failed_only: bool = False,
    ) -> Listing:
        if failed_only:
            raise UsageError('`list --failed` cannot be used with --server; `run --failed` can')
        return self._client.wait(
            self._client.discover(selection, refresh=refresh, namespaces=namespaces)
        )

    def start(self, selection: Selection, options: RunOptions, *, refresh: bool) -> RunHandle:
        # Wait for the server's discovery here, where Ctrl-C leaves no run behind.
        self.list(Selection(gtest_filter='-*'), refresh=refresh)
        run = RemoteRun(self._client)
        with on_signals(STOP_SIGNALS, run.cancel):
            return run.start(selection, options)

    def locate(self, case_id: str) -> str:
        listing = self.list(Selection(ids=(case_id,)), refresh=False)
        return next((case.location for case in listing.cases if case.id == case_id), '')

    def stored_run(self, run_id: str) -> StoredRun | None:
        if not (run := self._client.wait(self._client.get_run(run_id))):
            return None
        results = tuple(
            with_stored_output(self._client, run.summary.run_id, each) for each in run.results
        )
        return replace(run, results=results)

    def overview(self, *, runs: int, slowest: int, flakiest: int) -> HistoryOverview:
        return self._client.wait(
            self._client.get_history(runs=runs, slowest=slowest, flakiest=flakiest)
        )
