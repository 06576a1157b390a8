"""What a caller asks for: which cases, and how to run them.

Each field that a user can set is declared here, once, with `option`. Its flag, help, validation
and ROS request all follow from that.
"""

import math
import re
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from gtest_explorer.errors import UsageError
from gtest_explorer.kinds import KINDS, kinds_named
from gtest_explorer.model import Command, Mode
from gtest_explorer.plain_data import Field, dataclass, field, fields, replace
from gtest_explorer.results import StoredRun

MAX_RETRIES = 100
MAX_REPEAT = 1_000_000
MAX_SEED = 99_999
MAX_CONCURRENCY = 1024
# The seconds that a diagnosis may take.
DEFAULT_BUDGET = 120
_Value = TypeVar('_Value')


@dataclass(frozen=True)
class Option:
    """How a field appears on the command line. The field's type decides how it is parsed."""

    # Separated by spaces; the long one comes last.
    flags: str
    help: str
    metavar: str | None = None
    bounds: tuple[float, float] | None = None
    # The commands that take it, separated by spaces.
    commands: str = 'run'
    # Whether the number after the flag may be left out, and what the flag then means.
    bare: int | None = None
    # Whether a rerun command repeats it.
    in_rerun: bool = False
    # Whether it chooses a program, an argument, a variable or a path, as no request may.
    is_local: bool = False
    # Whether it goes to `colcon test`, with all the words up to our next long option.
    is_colcons: bool = False

    @property
    def flag(self) -> str:
        return self.flags.split()[-1]


def option(default: _Value, *words: Any, **details: Any) -> _Value:
    """Declare a dataclass field with this default, and the arguments of `Option`."""
    return field(default=default, metadata={'option': Option(*words, **details)})


def declared_in(kind: Any) -> Iterator[tuple['Field[Any]', Option]]:
    """Yield the fields of a dataclass that are options, each with its declaration."""
    return ((each, each.metadata['option']) for each in fields(kind) if each.metadata)


def check_bounds(values: Any) -> None:
    for each, declared in declared_in(values):
        value = getattr(values, each.name)
        if declared.bounds and isinstance(value, (int, float)):
            low, high = declared.bounds
            if not low <= value <= high:
                name = declared.flag.removeprefix('--')
                raise UsageError(f'{name} must be from {low} to {high}, not {value}')


def check_store(place: str, source: str) -> None:
    """Refuse a URL that is of no use, or that could hold a secret: the history keeps it."""
    if '://' in place and not re.fullmatch(r'https?://[^@?#/\s]+(/[^@?#\s]*)?', place):
        raise UsageError(
            f'{source} takes a folder, or an http or https URL without a user or a query; '
            'credentials go in GTEST_EXPLORER_CACHE_AUTH or ~/.netrc'
        )


EVERY_COMMAND = 'list run debug diagnose open show'
_SELECTING = 'list run debug diagnose open'
# Stands for a seed that the command line picks at random.
RANDOM_SEED = -1


@dataclass(frozen=True)
class Selection:
    """Which cases. Patterns and ids add up, and none of either means all. The rest narrows."""

    patterns: tuple[str, ...] = ()
    ids: tuple[str, ...] = ()
    exclude: tuple[str, ...] = option(
        (), '--exclude', 'leave these cases out; repeatable', 'PATTERN', commands=_SELECTING
    )
    gtest_filter: str = option(
        '', '--gtest-filter', "narrow, in Google Test's syntax", 'FILTER', commands=_SELECTING
    )
    labels: tuple[str, ...] = option(
        (),
        '--label',
        'only targets with this CTest label; repeatable',
        'LABEL',
        commands=_SELECTING,
    )
    packages_select: tuple[str, ...] = option(
        (), '--packages-select', 'only these packages', 'NAME', commands=EVERY_COMMAND
    )
    packages_skip: tuple[str, ...] = option(
        (), '--packages-skip', 'all but these packages', 'NAME', commands=EVERY_COMMAND
    )
    # (I, N), with I counted from 1.
    partition: tuple[int, int] | None = option(
        None, '--partition', 'only part I of N', 'I/N', commands='list run'
    )
    strict: bool = option(
        False,
        '--strict',
        'also fail on a failure that only a shortcut of ours caused',
        commands='list run',
    )
    # Keep only the targets with these ids.
    only_targets: frozenset[str] | None = None
    kinds: tuple[str, ...] = option(
        (),
        '--kind',
        f'tests of this kind: {", ".join(KINDS)}; repeatable (default: all)',
        'KIND',
        commands=_SELECTING,
        in_rerun=True,
    )
    all_kinds: bool = option(
        False,
        '--all',
        'tests of every kind, whatever the settings say',
        commands=_SELECTING,
        in_rerun=True,
    )
    regex: str = option(
        '',
        '--regex',
        'only the ids or names that match, as in ctest -R',
        'EXPRESSION',
        commands=_SELECTING,
    )
    affected: bool = option(
        False, '--affected', 'only what the uncommitted changes can reach', commands='list run'
    )
    since: str = option(
        '',
        '--since',
        'only what the changes since the merge base with REF can reach',
        'REF',
        commands='list run',
    )

    covering: str = option(
        '',
        '--covering',
        'only the cases that reached it in the last coverage run',
        'FILE[:LINE]',
        commands='list run',
    )
    # Keep only the cases with these ids.
    only_cases: frozenset[str] | None = None
    # The runs that stand in for the history in --failed, --partition and a diagnosis.
    saved: tuple[StoredRun, ...] = field(default=(), repr=False)

    def __post_init__(self) -> None:
        if self.partition and not 1 <= self.partition[0] <= self.partition[1] < 2**32:
            raise UsageError('the partition must be I/N with I from 1 to N, such as 2/4')
        kinds_named(self.kinds)
        if '' in self.patterns or '' in self.exclude:
            raise UsageError('a pattern is empty; leave it out to mean everything')
        try:
            re.compile(self.regex)
        except (re.error, RecursionError, OverflowError) as error:
            raise UsageError(f'--regex {self.regex!r} is no regular expression: {error}') from None

    @property
    def only_affected(self) -> bool:
        return self.affected or bool(self.since)

    @property
    def wants_all_of_packages(self) -> bool:
        narrowing = self.patterns, self.ids, self.labels, self.regex, self.gtest_filter
        return not any(narrowing) and self.only_targets is None and self.only_cases is None

    @property
    def chosen_kinds(self) -> tuple[str, ...]:
        """The kinds that the flags choose. If empty, the settings decide."""
        return KINDS if self.all_kinds else kinds_named(self.kinds)

    def names_package(self, name: str) -> bool:
        """Return whether it asks for that package by name, or for an id or a path in it."""
        texts = (*self.patterns, *self.ids)
        return name in self.packages_select or any(name in re.split('[/:]', t) for t in texts)

    def wants_package(self, name: str) -> bool:
        if name in self.packages_skip:
            return False
        return not self.packages_select or name in self.packages_select


@dataclass(frozen=True)
class DebugOptions:
    """How to run one case under a debugger."""

    # gdb, lldb or gdbserver, by name or path.
    debugger: str = 'gdb'
    arguments: tuple[str, ...] = ()
    break_at_start: bool = option(False, '--break', "stop at the case's body", commands='debug')
    break_on_failure: bool = option(
        False, '--break-on-failure', 'stop at the first failed assertion', commands='debug'
    )
    follow_child: bool = option(
        False, '--follow-child', "follow a death test's child process", commands='debug'
    )

    # The id of the case to stop in, if others run before it.
    case_id: str = ''
    node: str = option('', '--node', 'debug this node of a launch test', 'NAME', commands='debug')
    # If an editor debugs it: takes the command and when to give up, and returns its exit code.
    hand_over: Callable[[Command, Callable[[], bool]], int | None] | None = None

    def applied_to(self, options: 'RunOptions') -> 'RunOptions':
        """Return the options for a run of one process, without a limit, under this debugger."""
        return replace(
            options,
            mode=Mode.EXECUTABLE,
            timeout=0,
            retries=0,
            run_disabled=True,
            failed_only=False,
            debug=self,
        )

    @property
    def starts_at_once(self) -> bool:
        return self.break_at_start or self.break_on_failure


@dataclass(frozen=True)
class RunOptions:
    """How to run the selected cases. None leaves a choice to the settings."""

    mode: Mode | None = option(None, '--mode', 'how cases share processes', in_rerun=True)
    timeout: float | None = option(
        None,
        '--timeout',
        'the limit for each case; 0 is none',
        'SECONDS',
        (0, 10**9),
        commands='run diagnose',
        in_rerun=True,
    )
    retries: int | None = option(
        None, '--retries', 'try a bad case again; a pass is then flaky', 'N', (0, MAX_RETRIES)
    )
    # None is one round, or no limit with until_fail.
    repeat: int | None = option(None, '--repeat', 'run everything N times', 'N', (1, MAX_REPEAT))
    until_fail: bool = option(False, '--until-fail', 'repeat until something goes wrong')
    fail_fast: int | None = option(
        None, '--fail-fast', 'stop after N bad cases (default: 1)', 'N', (1, 2**32 - 1), bare=1
    )
    shuffle_seed: int | None = option(
        None,
        '--shuffle',
        'run in a random order',
        'SEED',
        (1, MAX_SEED),
        bare=RANDOM_SEED,
        commands='run debug',
    )
    failed_only: bool = option(
        False,
        '--failed',
        'only what went wrong the last time that it ran',
        commands='list run debug',
    )
    changed_only: bool = option(
        False, '--changed', 'only targets changed since their last full pass'
    )
    failed_first: bool = False
    run_disabled: bool = option(False, '--run-disabled', 'run disabled cases too')
    wrapper: tuple[str, ...] = option(
        (),
        '--wrapper',
        "run each process under this, such as 'valgrind --error-exitcode=9'",
        'COMMAND',
        is_local=True,
        in_rerun=True,
    )
    backtrace: bool = option(
        False, '--backtrace', 'take stacks of every crash and timeout with gdb', in_rerun=True
    )
    debug: DebugOptions | None = None
    build: bool = option(
        False,
        '--build',
        'first build what the selection needs',
        commands='run debug',
        in_rerun=True,
    )
    allow_empty: bool = option(False, '--allow-empty', 'exit 0 if nothing is selected')
    test_arguments: tuple[str, ...] = option(
        (),
        '--test-arg',
        'give each test process this argument; repeatable',
        'ARG',
        is_local=True,
        commands='run debug diagnose',
        in_rerun=True,
    )
    env: tuple[str, ...] = option(
        (),
        '--env',
        'give each test process this variable, by default with your value; repeatable',
        'NAME[=VALUE]',
        is_local=True,
        commands='run debug diagnose',
        in_rerun=True,
    )

    coverage: str = option(
        '', '--coverage', 'write reports of coverage to this folder', 'DIR', is_local=True
    )
    cluster: str = option(
        '',
        '--cluster',
        'run on the Dask cluster with this scheduler, or scheduler file',
        'ADDRESS',
        is_local=True,
    )
    # Where each process leaves its counts for that.
    counts_folder: str = ''
    # An experiment takes no shortcut, and leaves the history alone.
    is_experiment: bool = False
    allow_stale: bool = option(
        False,
        '--allow-stale',
        'only warn of a build that is older than its sources',
        in_rerun=True,
    )
    # Whether to observe what the tests read, as --changed does.
    observes_inputs: bool = False
    cache: bool = option(False, '--cache', 'replay the passes whose inputs have not changed')
    no_cache: bool = option(False, '--no-cache', 'run everything, whatever else is given or set')
    shared_cache: str = option(
        '', '--shared-cache', 'also replay from this store', 'DIR|URL', is_local=True
    )
    publish: bool = option(False, '--publish', 'add the passes to that store', is_local=True)
    explain: bool = option(False, '--explain', 'say why each target that ran was not replayed')
    record: bool = option(
        False, '--record', "keep a bag of each bad process's ROS topics", in_rerun=True
    )
    busy_cpus: bool = option(
        False, '--busy-cpus', 'keep every CPU busy meanwhile, as in CI', in_rerun=True
    )

    def __post_init__(self) -> None:
        check_bounds(self)
        for assignment in self.env:
            if assignment.find('=') < 1:
                raise UsageError(f'--env takes NAME=VALUE, not {assignment!r}')
        check_store(self.shared_cache, '--shared-cache')

    @property
    def rounds(self) -> float:
        return self.repeat or (math.inf if self.until_fail else 1)

    @property
    def excuses_nothing(self) -> bool:
        """Whether it hunts for failures, so that none is confirmed without our shortcuts."""
        return self.rounds > 1 or self.is_experiment
