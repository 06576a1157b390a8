"""The requests that a face makes. An explorer on this machine answers them, or a server does."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Protocol

from gtest_explorer.errors import ExitCode
from gtest_explorer.events import Progress, RunHandle
from gtest_explorer.model import Case, Listing
from gtest_explorer.options import RunOptions, Selection
from gtest_explorer.results import CaseStory, HistoryOverview, StoredRun
from gtest_explorer.settings.model import JUnitStyle

if TYPE_CHECKING:
    from gtest_explorer.diagnoses import Diagnosis
    from gtest_explorer.service.coverage import Covered
    from gtest_explorer.service.watch_loop import WatchFace


class Service(Protocol):
    """What one of them cannot do raises UsageError."""

    @property
    def junit_style(self) -> JUnitStyle: ...

    def list(
        self,
        selection: Selection,
        *,
        refresh: bool,
        namespaces: bool = False,
        failed_only: bool = False,
    ) -> Listing: ...

    def prepare(
        self,
        selection: Selection,
        options: RunOptions,
        progress: Progress,
        *,
        refresh: bool,
        needs_cases: bool = True,
    ) -> None:
        """Discover, and build if the options ask for it.

        Unless the caller `needs_cases`, some may become known only during the run.
        """

    def start(self, selection: Selection, options: RunOptions) -> RunHandle: ...

    def watch(
        self, selection: Selection, options: RunOptions, face: 'WatchFace', *, refresh: bool
    ) -> ExitCode:
        """Run again after each change, until the user quits."""

    def measuring(
        self,
        selection: Selection,
        options: RunOptions,
        show: 'Callable[[Sequence[Covered]], None]',
    ) -> AbstractContextManager[RunOptions]:
        """Yield the options for a run whose coverage is measured, and then report that."""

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
    ) -> 'Diagnosis': ...

    def stored_run(self, run_id: str) -> StoredRun | None: ...

    def overview(self, *, runs: int, slowest: int, flakiest: int) -> HistoryOverview: ...

    def stored_ids(self) -> Sequence[str]: ...

    def story(self, case_id: str) -> CaseStory: ...

    def history_warning(self) -> str:
        """Return what has gone wrong with the history. Raise ExplorerError if it is unusable."""
