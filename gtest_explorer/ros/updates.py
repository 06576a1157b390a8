"""The messages of a server's topics, as plain data for `Client.listen`."""

from gtest_explorer.events import CaseEnded, Output
from gtest_explorer.plain_data import dataclass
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


@dataclass(frozen=True)
class CasesUpdate:
    """What is known about a run's cases before their final results."""

    run_id: str
    # The ids of cases, and of whole targets.
    queued: tuple[str, ...]
    ended: tuple[CaseEnded, ...]


@dataclass(frozen=True)
class ProgressUpdate:
    """One step of a build or a diagnosis. Without a word, it is a line that the build printed."""

    work_id: str
    word: str
    text: str


@dataclass(frozen=True)
class PresenceUpdate:
    instance: str
    workspaces: tuple[str, ...]
    can_build: bool
    discovering: str


# The updates of the newer topics, which a listener gets only if it asks for them.
Update = TopicUpdate | CasesUpdate | ProgressUpdate | PresenceUpdate
