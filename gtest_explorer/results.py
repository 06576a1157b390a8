"""What runs produce: verdicts, summaries and their stored forms."""

from collections.abc import Iterable, Mapping
from enum import Enum
from itertools import takewhile
from typing import NamedTuple

from gtest_explorer.errors import ExitCode
from gtest_explorer.expressions import expression
from gtest_explorer.ids import Id
from gtest_explorer.model import Problem
from gtest_explorer.plain_data import dataclass, field


class Status(str, Enum):
    PASSED = 'passed'
    FAILED = 'failed'
    SKIPPED = 'skipped'
    CRASHED = 'crashed'
    TIMED_OUT = 'timed_out'
    ERRORED = 'errored'
    CANCELLED = 'cancelled'

    @property
    def words(self) -> str:
        """As people read it."""
        return self.value.replace('_', ' ')


BAD_STATUSES = frozenset({Status.FAILED, Status.CRASHED, Status.TIMED_OUT, Status.ERRORED})

# Of one case.
MAX_FAILURES = 100
# How many of its verdicts the history keeps.
RECENT_VERDICTS = 20
# What follows the place in the heading of a printed failure: one word.
_HEADING_END = expression(r': \w+$')


class RunState(Enum):
    QUEUED = 'queued'
    RUNNING = 'running'
    FINISHED = 'finished'
    CANCELLED = 'cancelled'
    UNFINISHED = 'unfinished'


@dataclass(frozen=True, slots=True)
class Failure:
    file: str
    line: int
    message: str

    @property
    def location(self) -> str:
        return f'{self.file}:{self.line}' if self.file else ''


def gist_of(failures: tuple[Failure, ...]) -> str:
    """Return the start of the first failure's message, on one line."""
    text = ' '.join(failures[0].message[:1000].split()) if failures else ''
    text = text.removeprefix('Failed ') or 'failed'
    return text if len(text) <= 200 else f'{text[:197]}...'


@dataclass(frozen=True, slots=True)
class CaseResult:
    """The final verdict on one case in one round."""

    id: str
    status: Status
    duration: float = 0.0
    message: str = ''
    failures: tuple[Failure, ...] = ()
    output: str = ''
    round: int = 1
    attempts: int = 1
    leaked: bool = False
    # What the case has recorded about itself, as pairs of a name and a value.
    properties: tuple[tuple[str, str], ...] = ()
    # Where it is defined. Only a stored run's results have this.
    file: str = ''
    line: int = 0
    # The machine that ran it, if that was one of a cluster.
    host: str = ''
    # If it is replayed, the run in which its process really ran. `duration` is from then.
    cached_from: str = ''
    # The files that were kept from its process because it went wrong: a name and a path for each.
    artifacts: tuple[tuple[str, str], ...] = ()
    # If the case is in quarantine, the reason.
    quarantine: str = ''

    @property
    def quarantined(self) -> bool:
        return bool(self.quarantine)

    @property
    def fails_run(self) -> bool:
        return self.is_bad and not self.quarantine

    @property
    def cached(self) -> bool:
        return bool(self.cached_from)

    @property
    def flaky(self) -> bool:
        return self.attempts > 1 and self.status is Status.PASSED

    @property
    def is_bad(self) -> bool:
        return self.status in BAD_STATUSES

    @property
    def has_own_message(self) -> bool:
        """Whether the message says more than the failures do."""
        return not self.failures or self.message != gist_of(self.failures)

    @property
    def other_output(self) -> str:
        """The output without the failures, which frameworks print too."""
        rest = self.output
        for failure in self.failures:
            before, found, after = (
                rest.partition(failure.message) if failure.message else ('',) * 3
            )
            if found:
                place = failure.location or 'unknown file'
                rest = _without_heading(before, place) + after.lstrip('\n')
        return rest if rest.strip() else ''


def _without_heading(text: str, place: str) -> str:
    """Cut off a last line such as `FILE:LINE: Failure`, whose path may be relative."""
    head, newline, last = text.removesuffix('\n').rpartition('\n')
    printed = _HEADING_END.sub('', last)
    if printed and place.endswith(printed.lstrip('./')):
        return head + newline
    # It may follow text that lacks a newline.
    return f'{head}{newline}{printed.removesuffix(place)}\n' if printed.endswith(place) else text


class Invocation(NamedTuple):
    """How a run was asked for."""

    command: str = ''
    # The arguments that selected its cases, and the options that a rerun must repeat.
    selected: tuple[str, ...] = ()
    repeated: tuple[str, ...] = ()
    # Of its first round; 0 if it was not shuffled.
    seed: int = 0


class Part(NamedTuple):
    """Which part of a partitioned selection a run is."""

    number: int = 0
    of: int = 0
    # The same for all parts that were cut from the same cases in the same way.
    division: str = ''


@dataclass(frozen=True)
class Summary:
    """The counts of a run, so far or at its end."""

    run_id: str
    state: RunState
    started: float
    total: int
    targets: int
    slots: int
    duration: float = 0.0
    counts: Mapping[Status, int] = field(default_factory=dict)
    flaky: int = 0
    leaked: int = 0
    errors: int = 0
    warnings: int = 0
    notes: tuple[str, ...] = ()
    # See `Listing.left_out`.
    left_out: Mapping[str, int] = field(default_factory=dict)
    allow_empty: bool = False
    # How many results are replayed.
    cached: int = 0
    invocation: Invocation = field(default_factory=Invocation)
    host: str = ''
    # The commit of each repository that holds a selected package, by its folder.
    commits: Mapping[str, str] = field(default_factory=dict)
    # How long the replayed processes once took.
    saved_seconds: float = 0.0
    # With --explain, why each target that ran was not replayed, by its id.
    explanation: Mapping[str, str] = field(default_factory=dict)
    # How many bad results are in quarantine.
    quarantined: int = 0
    part: Part = field(default_factory=Part)

    @property
    def failing(self) -> int:
        """How many results fail the run."""
        return sum(self.counts.get(each, 0) for each in BAD_STATUSES) - self.quarantined

    @property
    def done(self) -> int:
        return sum(self.counts.values())

    @property
    def has_ended(self) -> bool:
        return self.state not in (RunState.QUEUED, RunState.RUNNING)

    @property
    def exit_code(self) -> ExitCode:
        if self.state is RunState.CANCELLED:
            return ExitCode.INTERRUPTED
        good = self.counts.get(Status.PASSED, 0) + self.counts.get(Status.SKIPPED, 0)
        good += self.quarantined
        if self.state is RunState.FINISHED and good == self.total and not self.errors:
            return ExitCode.OK if good or self.allow_empty else ExitCode.NOTHING_SELECTED
        return ExitCode.FAILED


@dataclass(frozen=True)
class JobRecord:
    """One process on a run's timeline; `start` counts from the start of the run."""

    target_id: str
    slot: int
    start: float
    duration: float
    cases: int
    waited_for: str = ''
    # Whether a case went wrong in it, or it had a problem.
    troubled: bool = False
    cpu_seconds: float = 0.0
    peak_megabytes: int = 0
    # The names of its cases in the order in which they ran; none for many that all went well.
    names: tuple[str, ...] = ()
    bad_names: tuple[str, ...] = ()
    seed: int = 0

    def neighbours(self, jobs: Iterable['JobRecord']) -> tuple['JobRecord', ...]:
        """Return the processes, among those of its run, that ran while it did."""
        began = (each for each in jobs if each.start < self.start + self.duration)
        return tuple(j for j in began if j.start + j.duration > self.start and j.slot != self.slot)


@dataclass(frozen=True)
class StoredRun:
    summary: Summary
    results: tuple[CaseResult, ...] = ()
    problems: tuple[Problem, ...] = ()
    jobs: tuple[JobRecord, ...] = ()
    # Of a saved run: by file and number, the lines around its failures. No other file is read.
    sources: Mapping[str, Mapping[int, str]] | None = None

    def failure_of(self, case_id: str) -> tuple[JobRecord, tuple[JobRecord, ...]] | None:
        """Return a process in which the case went wrong, and those that ran beside it."""
        id_ = Id.parse(case_id)
        for job in self.jobs:
            if job.target_id == id_.target_id and id_.name in job.bad_names:
                return job, job.neighbours(self.jobs)
        return None


@dataclass(frozen=True, slots=True)
class CaseHistory:
    """The last verdict on a case, and those before it."""

    id: str
    status: Status
    duration: float
    run_id: str
    # One letter a verdict, oldest first: see `verdict_letter`.
    recent: str
    # How often one build has changed between good and bad. A pass on a retry counts twice.
    flips: int = 0


class CaseStory(NamedTuple):
    """One case's stored results, oldest first, each with its run."""

    id: str
    results: tuple[tuple[Summary, CaseResult], ...]

    @property
    def failing_since(self) -> Summary | None:
        """The first run of those at the end that all had a bad verdict."""
        bad = {run.run_id for run, result in self.results if result.is_bad}
        judged = [run for run, r in self.results if r.is_bad or r.status is Status.PASSED]
        return [None, *takewhile(lambda run: run.run_id in bad, reversed(judged))][-1]


@dataclass(frozen=True)
class HistoryOverview:
    runs: tuple[Summary, ...] = ()
    slowest: tuple[CaseHistory, ...] = ()
    flakiest: tuple[CaseHistory, ...] = ()
    # Every case that has a stored verdict.
    latest: tuple[CaseHistory, ...] = ()


FLAKY_LETTER = 'k'


def verdict_letter(result: CaseResult) -> str:
    return FLAKY_LETTER if result.flaky else result.status[0]


class Shortcut(Enum):
    """A way in which we depart from CTest to save time. Each value is a column of the history."""

    SPLIT = 'never_split'
    OVERLAP = 'never_overlap'
    FORK = 'never_fork'
    OVERCOMMIT = 'never_overcommit'
    OBSERVE = 'never_watch'


class ShortcutRecord(NamedTuple):
    """What earlier runs have shown about the shortcuts that we may take with a target."""

    # The fingerprint of the build that passed unsplit, if it has not failed since.
    passed_unsplit: str = ''
    ruled_out: frozenset[Shortcut] = frozenset()
    # How many CPUs one of its processes keeps busy, and the most memory that one has had.
    cpus: float = 1.0
    peak_bytes: int = 0
    # The build in which every case was observed, and what it shares with other processes.
    observed_build: str = ''
    shares: str = ''


class Setbacks(NamedTuple):
    """What the history has against replaying a pass."""

    # The ids of the cases that have lately passed only on a retry.
    flaky: frozenset[str]
    # By the id of a case or target: when it last went wrong, and in which circumstances.
    failures: Mapping[str, tuple[float, str]]
