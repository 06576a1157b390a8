"""What a caller asks for: which cases, and how to run them."""

import math
from dataclasses import dataclass

from gtest_explorer.errors import UsageError
from gtest_explorer.model import Mode

MAX_RETRIES = 100
MAX_REPEAT = 1_000_000
MAX_SEED = 99_999
MAX_CONCURRENCY = 1024


@dataclass(frozen=True)
class Selection:
    """Patterns and ids add up, and none of either means everything. The rest narrows."""

    patterns: tuple[str, ...] = ()
    ids: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    gtest_filter: str = ''
    labels: tuple[str, ...] = ()
    packages_select: tuple[str, ...] = ()
    packages_skip: tuple[str, ...] = ()
    # (I, N), with I counted from 1.
    partition: tuple[int, int] | None = None
    strict: bool = False
    # Keep only the targets with these ids.
    only_targets: frozenset[str] | None = None

    def __post_init__(self) -> None:
        if self.partition and not 1 <= self.partition[0] <= self.partition[1] < 2**32:
            raise UsageError('the partition must be I/N with I from 1 to N, such as 2/4')
        if '' in self.patterns or '' in self.exclude:
            raise UsageError('a pattern is empty; leave it out to mean everything')

    def wants_package(self, name: str) -> bool:
        if name in self.packages_skip:
            return False
        return not self.packages_select or name in self.packages_select


@dataclass(frozen=True)
class DebugOptions:
    # gdb, lldb or gdbserver, by name or path.
    debugger: str = 'gdb'
    arguments: tuple[str, ...] = ()
    break_at_start: bool = False
    break_on_failure: bool = False
    follow_child: bool = False

    @property
    def starts_at_once(self) -> bool:
        return self.break_at_start or self.break_on_failure


@dataclass(frozen=True)
class RunOptions:
    """None leaves a choice to the settings."""

    mode: Mode | None = None
    timeout: float | None = None
    retries: int | None = None
    # None is one round, or no limit with until_fail.
    repeat: int | None = None
    until_fail: bool = False
    fail_fast: int | None = None
    shuffle_seed: int | None = None
    failed_only: bool = False
    changed_only: bool = False
    failed_first: bool = False
    run_disabled: bool = False
    wrapper: tuple[str, ...] = ()
    backtrace: bool = False
    debug: DebugOptions | None = None

    def __post_init__(self) -> None:
        for name, value, low, high in (
            ('timeout', self.timeout, 0, 1_000_000_000),
            ('retries', self.retries, 0, MAX_RETRIES),
            ('repeat', self.repeat, 1, MAX_REPEAT),
            ('fail-fast', self.fail_fast, 1, 2**32 - 1),
            ('the shuffle seed', self.shuffle_seed, 1, MAX_SEED),
        ):
            if value is not None and not low <= value <= high:
                raise UsageError(f'{name} must be from {low} to {high}, not {value}')

    @property
    def rounds(self) -> float:
        return self.repeat or (math.inf if self.until_fail else 1)
