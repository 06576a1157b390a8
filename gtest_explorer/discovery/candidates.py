"""A target in the making, and how registrations merge into one and get their names."""

import os
import re
from collections import Counter
from dataclasses import dataclass, field, replace

from gtest_explorer.discovery.environment import Change
from gtest_explorer.discovery.packages import Package
from gtest_explorer.gtest.filters import is_single_name
from gtest_explorer.model import Rules, TargetState
from gtest_explorer.settings.model import Executable


@dataclass(frozen=True)
class Launch:
    """All that must be equal for two registrations to share a process."""

    program: str
    args: tuple[str, ...] = ()
    launcher: tuple[str, ...] = ()
    cwd: str = ''
    changes: tuple[Change, ...] = ()
    labels: tuple[str, ...] = ()
    timeout: float | None = None
    rules: Rules = field(default_factory=Rules)
    runner_leases: bool = False
    runner_wraps: bool = False


@dataclass(frozen=True)
class Candidate:
    package: Package
    launch: Launch
    name: str
    ctest_names: tuple[str, ...] = ()
    filters: tuple[str, ...] = ()
    disabled_filters: tuple[str, ...] = ()
    state: TargetState = TargetState.READY
    # Why the state is not READY.
    reason: str = ''
    is_ament: bool = False
    entry: Executable | None = None

    @property
    def real_program(self) -> str:
        return os.path.realpath(self.launch.program)


def merge(candidates: list[Candidate]) -> list[Candidate]:
    groups: dict[object, list[Candidate]] = {}
    for index, candidate in enumerate(candidates):
        groups.setdefault(_merge_key(candidate) or index, []).append(candidate)
    return [_merge_group(group) for group in groups.values()]


def _merge_key(candidate: Candidate) -> object:
    if candidate.is_ament:
        return None
    if candidate.state is not TargetState.READY:
        return candidate.name, candidate.launch.program, candidate.state
    filters = candidate.filters + candidate.disabled_filters
    if candidate.launch.rules.judge_whole_process and not any(map(is_single_name, filters)):
        return None
    return candidate.launch


def _merge_group(group: list[Candidate]) -> Candidate:
    unfiltered = any(not each.filters and not each.disabled_filters for each in group)
    filters = dict.fromkeys(filter_ for each in group for filter_ in each.filters)
    disabled = [filter_ for each in group for filter_ in each.disabled_filters]
    return replace(
        group[0],
        ctest_names=tuple(name for each in group for name in each.ctest_names),
        filters=() if unfiltered else tuple(filters),
        disabled_filters=() if unfiltered else tuple(disabled),
    )


def with_unique_names(candidates: list[Candidate]) -> list[Candidate]:
    """Give a clashing name its CTest name as a suffix, which no path or order changes."""
    clashes: dict[tuple[str, str], list[Candidate]] = {}
    for candidate in candidates:
        clashes.setdefault((candidate.package.name, candidate.name), []).append(candidate)
    taken: Counter[tuple[str, str]] = Counter()
    named = []
    for candidate in candidates:
        name = candidate.name
        rivals = [c for c in clashes[candidate.package.name, name] if c is not candidate]
        if any(_claim(rival) >= _claim(candidate) for rival in rivals):
            suffix = candidate.entry.id if candidate.entry else min(candidate.ctest_names)
            name += '' if suffix == name else '@' + re.sub(r'[^\w.-]+', '_', suffix)
        name = re.sub(r'[:\x00-\x1f]', '_', name)
        taken[candidate.package.name, name] += 1
        count = taken[candidate.package.name, name]
        named.append(replace(candidate, name=name if count == 1 else f'{name}~{count}'))
    return named


def _claim(candidate: Candidate) -> tuple[bool, bool, int]:
    """The strongest claim keeps the plain name."""
    is_entry_id = bool(candidate.entry and candidate.entry.id == candidate.name)
    return is_entry_id, candidate.is_ament, len(candidate.ctest_names)
