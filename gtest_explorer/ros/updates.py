"""What a server's topics say, as plain data."""

from dataclasses import dataclass

from gtest_explorer.events import Output
from gtest_explorer.results import CaseResult, Summary


@dataclass(frozen=True)
class ResultsUpdate:
    run_id: str
    # How many results of the run came before these.
    offset: int
    results: tuple[CaseResult, ...]


@dataclass(frozen=True)
class OutputUpdate:
    run_id: str
    sequence: int
    output: Output


@dataclass(frozen=True)
class StatusUpdate:
    summary: Summary
    running: tuple[str, ...]

    @property
    def run_id(self) -> str:
        return self.summary.run_id


@dataclass(frozen=True)
class CatalogUpdate:
    revision: int
    changed_targets: tuple[str, ...]
    host: str
    is_this_machine: bool


TopicUpdate = ResultsUpdate | OutputUpdate | StatusUpdate | CatalogUpdate
