"""One process's worth of work, as plain data, and what comes of it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Protocol

from gtest_explorer.events import Event
from gtest_explorer.model import Case, Mode, Problem, Target, Timeout
from gtest_explorer.options import DebugOptions
from gtest_explorer.results import CaseResult


@dataclass(frozen=True)
class Policy:
    """How some cases of a target are to run, once flags, overrides and settings are weighed."""

    mode: Mode = Mode.AUTO
    timeout: Timeout = field(default_factory=Timeout)
    retries: int = 0
    locks: frozenset[str] = frozenset()
    isolate: bool = False
    run_disabled: bool = False
    wrapper: tuple[str, ...] = ()
    backtrace: bool = False
    shuffle_seed: int | None = None
    debug: DebugOptions | None = None


@dataclass(frozen=True, slots=True)
class Job:
    target: Target
    # None at all for a CTest fixture, which is judged by its exit code.
    cases: tuple[Case, ...]
    policy: Policy
    # Run as registered, instead of naming the cases.
    as_registered: bool = False
    # Answers for the cases that the binary has gained since it was listed.
    adopts: bool = False
    estimate: float = 0.0
    # Its cases have their verdicts, and run again only to show how their process ends.
    checks_exit: bool = False


@dataclass(frozen=True)
class Outcome:
    results: tuple[CaseResult, ...] = ()
    problems: tuple[Problem, ...] = ()
    # Cases without a verdict yet, to be run in a new process for each group.
    remaining: tuple[tuple[Case, ...], ...] = ()
    # Cases that were not in the listing. Each has a result, or is among the remaining.
    adopted: tuple[Case, ...] = ()

    @property
    def is_troubled(self) -> bool:
        return any(p.is_error for p in self.problems) or any(r.is_bad for r in self.results)


@dataclass(frozen=True)
class Placement:
    """What the scheduler gives a job."""

    run_id: str
    # The ROS domain to run in; None to leave the environment as it is.
    domain: int | None
    emit: Callable[[list[Event]], None]
    should_stop: Callable[[], bool]


class Executor(Protocol):
    def execute(self, job: Job, placement: Placement) -> Outcome:
        """Run a job to its end, on the calling thread."""

    def end_run(self, run_id: str) -> None:
        """End whatever the run's processes have left behind."""
