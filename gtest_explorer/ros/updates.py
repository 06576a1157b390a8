"""The messages of a server's four topics, as plain data for `Client.listen`."""

from dataclasses import dataclass

from gtest_explorer.events import Output
from gtest_explorer.results import CaseResult, Summary


@dataclass(frozen=True)
class ResultsUpdate:
    """A batch of a run's final results, without their output."""

    run_id: str
    # How many results of the run came before these.
    offset: int
    results: tuple[CaseResult, ...]


@dataclass(frozen=True)
class OutputUpdate:
    """A piece of text that a test printed."""

    run_id: str
    # Counts the run's output messages from 0. A gap means that text was dropped.
    sequence: int
    output: Output


@dataclass(frozen=True)
class StatusUpdate:
    """A run's counts so far, and the ids of the cases that are running."""

    summary: Summary
    running: tuple[str, ...]

    @property
    def run_id(self) -> str:
        return self.summary.run_id


@dataclass(frozen=True)
class CatalogUpdate:
    """Announces a revision of the discovered tests, and the machine that the server is on."""

    revision: int
    # The ids of the targets that are new or rebuilt since the previous revision.
    changed_targets: tuple[str, ...]
    host: str
    is_this_machine: bool


TopicUpdate = ResultsUpdate | OutputUpdate | StatusUpdate | CatalogUpdate
