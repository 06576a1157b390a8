"""`--server`: the commands' work, done by a node."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import NoReturn

from gtest_explorer.cli.following import STOP_SIGNALS, on_signals
from gtest_explorer.diagnoses import Diagnosis
from gtest_explorer.errors import UsageError
from gtest_explorer.events import Progress, RunHandle
from gtest_explorer.model import Case, Listing
from gtest_explorer.options import RunOptions, Selection
from gtest_explorer.plain_data import replace
from gtest_explorer.results import CaseStory, HistoryOverview, StoredRun
from gtest_explorer.ros.client import Client
from gtest_explorer.ros.remote_run import RemoteRun, with_stored_output
from gtest_explorer.ros.remote_work import follow_work
from gtest_explorer.settings.model import JUnitStyle


class RemoteService:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._kinds: tuple[str, ...] = ()
        self._progress: Progress | None = None
        self.junit_style = JUnitStyle()

    def list(
        self,
        selection: Selection,
        *,
        refresh: bool,
        namespaces: bool = False,
        failed_only: bool = False,
    ) -> Listing:
        return self._client.wait(
            self._client.discover(
                selection, refresh=refresh, namespaces=namespaces, failed_only=failed_only
            )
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
        self._kinds, self._progress = selection.chosen_kinds, progress
        # Wait for the server's discovery here, where Ctrl-C leaves no run behind.
        self.list(Selection(gtest_filter='-*'), refresh=refresh)

    def start(self, selection: Selection, options: RunOptions) -> RunHandle:
        run = RemoteRun(self._client)
        with on_signals(STOP_SIGNALS, run.cancel):
            return run.start(selection, options, self._progress)

    def cases(self) -> Mapping[str, Case]:
        return {
            case.id: case for case in self.list(Selection(kinds=self._kinds), refresh=False).cases
        }

    def locate(self, case_id: str) -> str:
        listing = self.list(Selection(ids=(case_id,), kinds=self._kinds), refresh=False)
        return next((case.location for case in listing.cases if case.id == case_id), '')

    def diagnose(
        self,
        case: Case,
        selection: Selection,
        options: RunOptions,
        seconds: int,
        progress: Progress,
        is_cancelled: Callable[[], bool],
    ) -> Diagnosis:
        ask = partial(
            self._client.diagnose, case.id, options, kinds=selection.chosen_kinds, budget=seconds
        )
        return follow_work(self._client, lambda id_: ask(work_id=id_), progress, is_cancelled)

    def stored_run(self, run_id: str) -> StoredRun | None:
        if not (run := self._client.wait(self._client.get_run(run_id, with_jobs=True))):
            return None
        results = tuple(
            with_stored_output(self._client, run.summary.run_id, each) for each in run.results
        )
        return replace(run, results=results)

    def overview(self, *, runs: int, slowest: int, flakiest: int) -> HistoryOverview:
        return self._client.wait(
            self._client.get_history(runs=runs, slowest=slowest, flakiest=flakiest)
        )

    def stored_ids(self) -> Sequence[str]:
        return [
            each.id for each in self._client.wait(self._client.get_history(latest=True)).latest
        ]

    def story(self, case_id: str) -> CaseStory:
        return self._client.wait(self._client.get_story(case_id))

    def history_warning(self) -> str:
        return ''  # The server logs its own.

    def watch(self, *_: object, **__: object) -> NoReturn:
        raise UsageError('--watch cannot be used with --server')

    def measuring(self, *_: object) -> NoReturn:
        raise UsageError('--coverage cannot be used with --server')
