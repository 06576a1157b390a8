"""What the scheduler hands to an executor, and what comes back. All of it is plain data."""

import signal
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from enum import Enum, auto
from operator import attrgetter
from typing import Any, NamedTuple, Protocol

from gtest_explorer.conditions import Timeout
from gtest_explorer.events import Event
from gtest_explorer.model import Case, CaseList, Mode, Problem, Registration, Target
from gtest_explorer.options import DebugOptions
from gtest_explorer.plain_data import dataclass, field, replace
from gtest_explorer.results import BAD_STATUSES, CaseResult, Status


class Usage(NamedTuple):
    """What a process and the children that it waited for have used."""

    cpu_seconds: float = 0.0
    peak_bytes: int = 0
    # Whether it had waited for a child. Known only if a signal ended it.
    had_children: bool = False


@dataclass(frozen=True)
class Policy:
    """How some cases of a target run, once flags, overrides and settings have been weighed."""

    mode: Mode = Mode.AUTO
    timeout: Timeout = field(default_factory=Timeout)
    # The limit on the time in which a deferred target's process must get to its cases.
    listing_seconds: float = 0.0
    retries: int = 0
    locks: frozenset[str] = frozenset()
    # On a cluster, the Dask resources of which each process needs one.
    resources: frozenset[str] = frozenset()
    isolate: bool = False
    run_disabled: bool = False
    # Whether no other process of its package may run beside it.
    keeps_apart: bool = False
    # Its turn within its package: no job starts while one of an earlier stage is waiting.
    stage: int = 0
    # For `-j auto`: what one of its processes used last time, and whether more may run than CPUs.
    cpus: float = 1.0
    memory: int = 0
    may_overcommit: bool = True
    # Whether `-j auto` keeps two CPUs free for it, as one of its cases is fragile under load.
    needs_room: bool = False
    # Whether `-j auto` runs nothing at all beside it.
    needs_machine: bool = False
    # As in `RunOptions`. No setting changes these.
    shuffle_seed: int | None = None
    fail_fast: int | None = None
    excuses_nothing: bool = False
    wrapper: tuple[str, ...] = ()
    test_arguments: tuple[str, ...] = ()
    env: tuple[str, ...] = ()
    backtrace: bool = False
    debug: DebugOptions | None = None
    counts_folder: str = ''
    record: bool = False
    busy_cpus: bool = False
    is_experiment: bool = False


class Caching(NamedTuple):
    """Where a workspace's passes are remembered."""

    root: str
    # Globs for the variables that do not count, besides the usual ones.
    ignored_variables: tuple[str, ...]
    # The limit of the store on this machine.
    megabytes: float
    # A folder or a URL.
    shared: str = ''
    publishes: bool = False


class Purpose(Enum):
    """Why a job runs."""

    # To give its cases their verdicts.
    CASES = auto()
    # To set up or clean up a CTest fixture. It has no cases.
    FIXTURE = auto()
    # To see how the process of some cases ends. They have their verdicts already.
    EXIT_CHECK = auto()
    # To run without our shortcuts what went wrong with them.
    CONFIRMATION = auto()
    # To see whether it goes wrong again, with or without them. It gives no verdict.
    TRIAL = auto()
    # To run beside such a trial, as it did beside the failure.
    NEIGHBOUR = auto()

    @property
    def is_silent(self) -> bool:
        return self in (Purpose.EXIT_CHECK, Purpose.TRIAL, Purpose.NEIGHBOUR)


@dataclass(frozen=True, slots=True)
class Job:
    """The work of one process."""

    # `Target.stripped`, so that a job stays small.
    target: Target
    cases: tuple[Case, ...]
    policy: Policy
    purpose: Purpose = Purpose.CASES
    # The process to run. Without one, the framework chooses the cases by name.
    registration: Registration | None = None
    # Whether it gives verdicts to cases that the program has gained since it was listed.
    takes_new_cases: bool = False
    # The place in CTest's order of the registration that its cases are from, if there is one.
    position: int | None = None
    # In seconds.
    estimate: float = 0.0
    # Whether all that its process runs is selected, so that any failure in it counts.
    is_complete: bool = False
    # The number of the planned job that it is, or is a piece or the rest of; else None.
    origin: int | None = None
    # Whether we have split it off that job, to save time.
    is_split: bool = False
    # Whether a fork would pay. The executor still finds out whether it is safe.
    prefers_fork: bool = False
    # Whether to observe what it writes, to learn if it may run beside others.
    is_observed: bool = False
    # If it runs alone in its package: its seconds, plus those of the package's later jobs.
    remaining_seconds: float | None = None
    # With this, what it reads is observed too, and its pass is remembered.
    caching: Caching | None = None
    # Why it must run even if an earlier pass is cached; empty if it may be replayed.
    why_uncached: str = ''
    # When it last went wrong with these options and variables; 0 if it has not.
    failed_at: float = 0.0
    # The seconds to wait before it starts.
    delay: float = 0.0
    # How many workers of a cluster have been lost while they ran it.
    losses: int = 0
    # For many cases: name prefixes that select just them, each with whether it is a full name.
    prefixes: tuple[tuple[str, bool], ...] = ()

    @property
    def may_fork(self) -> bool:
        """Its failure must be open to confirmation, and the cache must see all that it loads."""
        is_for_cache = self.is_observed and self.caching
        return self.prefers_fork and self.origin is not None and not is_for_cache

    @property
    def is_exact(self) -> bool:
        """Whether its process must be as under CTest: the same arguments, and a pipe."""
        return bool(self.target.binary.why_whole) or self.policy.mode is Mode.REGISTERED

    def with_cases(self, cases: Iterable[Case], **changes: Any) -> 'Job':
        """Return a job like this one, for a process that is told to run these cases."""
        return replace(
            self,
            cases=tuple(cases),
            prefixes=(),
            **{'registration': None, 'takes_new_cases': False, 'is_complete': False, **changes},
        )


class Cause(Enum):
    """Why a process ended."""

    EXITED = auto()
    SIGNALLED = auto()
    TIMED_OUT = auto()
    CANCELLED = auto()


@dataclass(frozen=True)
class Ending:
    """How a process ended. As text, it is the predicate of a sentence."""

    cause: Cause
    # The exit code, or minus the number of the signal.
    code: int = 0
    limit: Timeout = field(default_factory=Timeout)
    # See `Usage`.
    had_children: bool = False

    @classmethod
    def of_code(cls, code: int) -> 'Ending':
        return cls(Cause.SIGNALLED if code < 0 else Cause.EXITED, code)

    @property
    def status(self) -> Status:
        """The verdict on a case that was still running."""
        return {
            Cause.EXITED: Status.ERRORED,
            Cause.SIGNALLED: Status.CRASHED,
            Cause.TIMED_OUT: Status.TIMED_OUT,
            Cause.CANCELLED: Status.CANCELLED,
        }[self.cause]

    def __str__(self) -> str:
        if self.cause is Cause.TIMED_OUT:
            return f'ran past its limit of {self.limit.seconds:g} s ({self.limit.source})'
        if self.cause is Cause.CANCELLED:
            return 'was cancelled'
        if self.cause is Cause.EXITED:
            return f'exited with code {self.code}'
        with suppress(ValueError):
            return f'was killed by {signal.Signals(-self.code).name}'
        return f'was killed by signal {-self.code}'


class Listed(NamedTuple):
    """What has become of a deferred job, now that its cases are known."""

    job: Job
    # The cases that needed no process, and what went wrong in the listing.
    skipped: tuple[CaseResult, ...]
    problems: tuple[Problem, ...]


@dataclass(frozen=True)
class Outcome:
    """What one process has shown."""

    results: tuple[CaseResult, ...] = ()
    problems: tuple[Problem, ...] = ()
    # Cases without a verdict yet, to be run in a new process for each group.
    remaining: tuple[tuple[Case, ...], ...] = ()
    # Cases that the job did not know of. Each has a result, or is among the remaining.
    new_cases: tuple[Case, ...] = ()
    # The ids of the job's cases that its report lacks. They are errored, unless they are gone.
    missing: tuple[str, ...] = ()
    # Placeholders that new cases have taken the place of, and that get no result.
    replaced: tuple[Case, ...] = ()
    # Whether the program has turned out to hold the job's cases, and no others.
    confirms_case_list: bool = False
    usage: Usage = field(default_factory=Usage)
    was_forked: bool = False
    # For a deferred job. All the rest is about the job in here.
    listed: Listed | None = None
    # What it shares with other processes, as in "it writes /tmp/map". None if it was not observed.
    shares: str | None = None
    # What it read, if that is all that it depends on; and the paths that it wrote.
    inputs: bytes | None = field(default=None, repr=False)
    written: tuple[str, ...] = ()
    # The names of the cases that it started, in order.
    order: Collection[str] = ()
    # The worker that was lost with it. It then has no verdict, and `order` names what had ended.
    lost_with: str = ''
    # If it is a replay, how long the process took. Otherwise, why the cache could not answer.
    saved_seconds: float | None = None
    why_ran: str = ''
    cache_warnings: tuple[Problem, ...] = ()
    # The name and the content of each file to keep with its bad results.
    files: tuple[tuple[str, bytes], ...] = field(default=(), repr=False)

    @property
    def went_wrong(self) -> bool:
        has_bad_case = not BAD_STATUSES.isdisjoint(map(attrgetter('status'), self.results))
        return has_bad_case or any(each.is_error for each in self.problems)


class Worker(NamedTuple):
    """One process of a cluster."""

    address: str
    # Unique to this process, even if an earlier worker had the same address.
    instance: str
    host: str
    # The same for all workers that share a kernel and a network.
    machine: str
    threads: int
    resources: tuple[tuple[str, float], ...] = ()


@dataclass(frozen=True)
class Placement:
    """What a job gets when it starts: its ROS domain, and its line to the scheduler."""

    run_id: str
    # None leaves the environment as it is.
    domain: int | None
    emit: Callable[[list[Event]], None]
    should_stop: Callable[[], bool]
    worker: Worker | None = None
    # Under `-j auto`, this hears how many CPUs the process has lately kept busy.
    tell_cpus: Callable[[float], None] | None = None
    # For a deferred job, this takes the list from its process, or else lists its target.
    list_cases: Callable[[CaseList | None], Listed] | None = None


class Cluster(Protocol):
    """Workers that come and go. Any thread may ask."""

    def workers(self) -> Collection[Worker]:
        """Return the workers that can be used now."""

    def take_problems(self) -> list[Problem]:
        """Return what has happened since the last call. After an error, no run can go on."""


class Executor(Protocol):
    """Runs jobs somewhere. It knows neither discovery nor the history."""

    def execute(self, job: Job, placement: Placement) -> Outcome:
        """Run a job to its end, on the calling thread."""

    def end_run(self, run_id: str) -> None:
        """End whatever the run's processes have left behind."""
