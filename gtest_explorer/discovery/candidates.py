"""Merges registrations into the candidates from which targets are made, and names them."""

import os
import re
from collections import Counter

from gtest_explorer import frameworks
from gtest_explorer.conditions import Change, Rules, Timeout
from gtest_explorer.frameworks.protocol import Framework, Registered
from gtest_explorer.model import Registration, TargetState
from gtest_explorer.packages import Package
from gtest_explorer.plain_data import dataclass, field, replace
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
    timeout: Timeout | None = None
    rules: Rules = field(default_factory=Rules)
    runner_leases: bool = False
    runner_wraps: bool = False
    # See `Binary.launched_files`.
    launched_files: tuple[str, ...] = ()


@dataclass(frozen=True)
class Candidate:
    """A target before it has its environment and its cases."""

    package: Package
    launch: Launch
    name: str
    registrations: tuple[Registration, ...]
    framework: str = 'other'
    state: TargetState = TargetState.READY
    # Why the state is not READY.
    reason: str = ''
    is_ament: bool = False
    entry: Executable | None = None
    # See `Binary.kind`.
    kind: str = ''

    @property
    def real_program(self) -> str:
        return os.path.realpath((self.launch.program, *self.launch.launched_files)[-1])

    def read_by(self, framework: Framework) -> 'Candidate':
        """Return the candidate of one registration, as that framework understands it."""
        launch, (registration,) = self.launch, self.registrations
        read = framework.read_registration(
            Registered(registration, launch.args, launch.changes, launch.rules)
        )
        launch = replace(launch, args=read.arguments, changes=read.changes, rules=read.rules)
        return replace(
            self, launch=launch, registrations=(read.registration,), framework=framework.name
        )


@dataclass
class Classified:
    """What one package registers."""

    tests: list[Candidate] = field(default_factory=list)
    fixtures: list[Candidate] = field(default_factory=list)
    # The package and the kind of each test that is not of a chosen kind.
    left_out: list[tuple[str, str]] = field(default_factory=list)
    has_testing_off: bool = False


def merge(candidates: list[Candidate]) -> list[Candidate]:
    """Join the candidates that differ only in which cases they choose."""
    groups: dict[object, list[Candidate]] = {}
    for index, candidate in enumerate(candidates):
        groups.setdefault(_merge_key(candidate) or index, []).append(candidate)
    return [
        replace(group[0], registrations=tuple(r for each in group for r in each.registrations))
        for group in groups.values()
    ]


def _merge_key(candidate: Candidate) -> object:
    """Return what candidates must share to merge; None if this one never merges."""
    if candidate.is_ament or not frameworks.named(candidate.framework).program_signatures:
        return None
    if candidate.state is not TargetState.READY:
        return candidate.name, candidate.launch.program, candidate.state
    if (
        candidate.launch.rules.need_registered_process
        and not candidate.registrations[0].is_one_case
    ):
        return None
    return candidate.launch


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
            suffix = (
                candidate.entry.id
                if candidate.entry
                else min(r.name for r in candidate.registrations)
            )
            name += '' if suffix == name else '@' + re.sub(r'[^\w.-]+', '_', suffix)
        name = re.sub(r'[:\x00-\x1f]', '_', name)
        taken[candidate.package.name, name] += 1
        count = taken[candidate.package.name, name]
        named.append(replace(candidate, name=name if count == 1 else f'{name}~{count}'))
    return named


def _claim(candidate: Candidate) -> tuple[bool, bool, bool, int]:
    """Rank a candidate among those with its name. The highest needs no suffix."""
    is_entry_id = bool(candidate.entry and candidate.entry.id == candidate.name)
    return (
        is_entry_id,
        candidate.is_ament,
        not candidate.launch.launched_files,
        sum(bool(each.name) for each in candidate.registrations),
    )
