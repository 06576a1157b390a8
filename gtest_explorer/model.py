"""What discovery finds: workspaces, targets, cases and problems."""

from collections.abc import Iterable, Mapping, Sequence
from enum import Enum
from functools import cached_property
from itertools import groupby
from operator import attrgetter
from typing import Any

from gtest_explorer.conditions import Conditions, RosNeeds, Rules, Timeout
from gtest_explorer.ids import Id
from gtest_explorer.packages import Package
from gtest_explorer.plain_data import dataclass, field, replace

GLOBAL_NAMESPACE = '::'


class Mode(Enum):
    """How the cases of a target share processes."""

    AUTO = 'auto'
    CASE = 'case'
    EXECUTABLE = 'executable'
    BATCH = 'batch'
    REGISTERED = 'registered'


class TargetState(Enum):
    READY = 'ready'
    UNBUILT = 'unbuilt'
    SKIPPED = 'skipped'
    BROKEN = 'broken'


class Severity(Enum):
    WARNING = 'warning'
    ERROR = 'error'


@dataclass(frozen=True, slots=True)
class Case:
    """One test of a target, which gets one verdict."""

    id: str
    target_id: str
    suite: str
    name: str
    file: str = ''
    line: int = 0
    disabled: bool = False
    skip_reason: str = ''
    namespace: str = ''
    # The index, among its target's registrations, of the one that gives its verdict.
    registration: int = 0
    # Whether it stands for whatever its registration's process turns out to run.
    is_placeholder: bool = False
    # Only where it differs from its target's, as for a linter among a Python package's tests.
    kind: str = ''
    # As in '2/5' for the second of a function's five parameters, whose name may not last.
    variant: str = ''
    # The cases of a target that have the same text here share a launch, and so a process.
    together: str = ''

    @property
    def full_name(self) -> str:
        return f'{self.suite}.{self.name}' if self.suite else self.name

    @property
    def location(self) -> str:
        return f'{self.file}:{self.line}' if self.file else ''


def inseparable(cases: Iterable[Case]) -> list[list[Case]]:
    """Return the smallest groups that a process can run, in the order of their first cases."""
    groups: dict[object, list[Case]] = {}
    for case in cases:
        groups.setdefault(
            (case.target_id, case.together) if case.together else case.id, []
        ).append(case)
    return list(groups.values())


@dataclass(frozen=True)
class Command:
    """A process to start. In a target, `env` is empty: see `Environment`."""

    program: str
    args: tuple[str, ...] = ()
    cwd: str = ''
    env: Mapping[str, str] = field(default_factory=dict, repr=False)
    launcher: tuple[str, ...] = ()

    @property
    def argv(self) -> list[str]:
        return [*self.launcher, self.program, *self.args]


@dataclass(frozen=True)
class Grouping:
    """The levels of the tree of tests."""

    group_by: str = 'executable'
    nest_by: str = 'folder'
    split_by: str = '.'
    split_is_regex: bool = False


@dataclass(frozen=True)
class Sources:
    """How to find a source file here from the path that the compiler saw."""

    # Where a relative path may start.
    folders: tuple[str, ...] = ()
    # From the `source_map` setting: (folder at build time, folder here), longest first.
    moved: tuple[tuple[str, str], ...] = ()


@dataclass(frozen=True, slots=True)
class Registration:
    """One test that CTest knows, or one entry under `executables`: a process that is asked for."""

    # Empty for an entry.
    name: str = ''
    # Chooses its cases, in the framework's syntax; None for all of them.
    filter: str | None = None
    disabled: bool = False
    # Whether the filter is the name of one case.
    is_one_case: bool = False
    # The program's arguments exactly as registered; None for the target's own, and the filter.
    arguments: tuple[str, ...] | None = None
    # Its place in CTest's order, within its package.
    position: int | None = None


@dataclass(frozen=True)
class CaseList:
    """What a program has said about its cases."""

    # Plain data, for the memo; None if it could not be listed.
    content: Any
    # What went wrong, as the predicate of a sentence, and what the program printed then.
    fault: str = ''
    output: str = ''
    # Whether the same program would give the same answer again, so that it may be cached.
    is_lasting: bool = True
    # The files that it read to answer, besides the program and its libraries.
    inputs: Sequence[str] = ()


@dataclass(frozen=True)
class Binary:
    """What discovery has learned about a target's program."""

    # A name from the table of frameworks.
    framework: str = 'other'
    sources: Sources = Sources()
    # Changes with the program, its libraries and its list of cases.
    fingerprint: str = ''
    # The program, its libraries and the other files behind that list, and a digest of the list.
    files: tuple[str, ...] = field(default=(), repr=False)
    cases_digest: str = ''
    # How many cases the target has, also where it is passed around without them.
    case_count: int = 0
    # The names in the program that no registration selects.
    unregistered: tuple[str, ...] = field(default=(), repr=False)
    # The names that the framework's filters cannot tell from some other name.
    lookalikes: tuple[str, ...] = field(default=(), repr=False)
    # Why we cannot choose among its cases, and so run it only as registered; empty if we can.
    why_whole: str = ''
    # Without a case list, each registration has one placeholder case, which has no suite.
    is_listed: bool = True
    # Whether the list is yet to come, from its run. `case_count` is then a guess.
    is_deferred: bool = False
    # Where an unknown launcher starts the program: the launcher's file, and the program's.
    launched_files: tuple[str, ...] = ()
    # Only where it differs from the framework, as for a Google Test behind a runner of its own.
    kind: str = ''
    # Whether some of its cases are of a kind that was not chosen, and so are missing.
    lacks_cases: bool = False
    # Whether it checks something over all its cases, such as coverage, and so needs one process.
    keeps_cases_together: bool = False


@dataclass(frozen=True)
class Target:
    """One program with its arguments, directory and environment; or a CTest fixture."""

    id: str
    workspace: str
    package: str
    name: str
    command: Command
    state: TargetState = TargetState.READY
    cases: tuple[Case, ...] = field(default=(), repr=False)
    labels: tuple[str, ...] = ()
    grouping: Grouping = Grouping()
    source_directory: str = ''
    # The rest is for the engine, and does not reach a ROS client.
    registrations: tuple[Registration, ...] = field(default=(), repr=False)
    conditions: Conditions = field(default_factory=Conditions)
    binary: Binary = Binary()
    # Changes with its registrations and settings.
    settings_fingerprint: str = ''

    @cached_property
    def package_id(self) -> str:
        return Id.parse(self.id).package_id

    @property
    def kind(self) -> str:
        return self.binary.kind or self.binary.framework

    @property
    def fingerprint(self) -> str:
        """Changes with anything that we know its verdicts to depend on."""
        return self.settings_fingerprint + self.binary.fingerprint

    @property
    def timeout(self) -> Timeout:
        return self.conditions.timeout

    @property
    def rules(self) -> Rules:
        return self.conditions.rules

    @property
    def ros(self) -> RosNeeds:
        return self.conditions.ros

    @property
    def sources(self) -> Sources:
        return self.binary.sources

    @property
    def unregistered(self) -> tuple[str, ...]:
        return self.binary.unregistered

    @cached_property
    def ctest_names(self) -> frozenset[str]:
        return frozenset(each.name for each in self.registrations if each.name)

    @cached_property
    def filters(self) -> tuple[str, ...]:
        """The filters of its enabled registrations, which add up; none if one has no filter."""
        return self._filters(disabled=False)

    @cached_property
    def disabled_filters(self) -> tuple[str, ...]:
        return self._filters(disabled=True)

    @cached_property
    def stripped(self) -> 'Target':
        """The target without the parts that grow with its cases, as a job carries it."""
        binary = replace(self.binary, unregistered=(), files=())
        return replace(self, cases=(), registrations=(), binary=binary)

    def _filters(self, *, disabled: bool) -> tuple[str, ...]:
        if any(each.filter is None for each in self.registrations):
            return ()
        chosen = (each.filter or '' for each in self.registrations if each.disabled == disabled)
        return tuple(dict.fromkeys(chosen))


@dataclass(frozen=True)
class Problem:
    """Something wrong that is no case's verdict. An error fails the run."""

    severity: Severity
    # The id of a package or target; empty for the workspace.
    subject: str
    message: str
    output: str = ''
    # Whether it is about something that is not built.
    unbuilt: bool = False
    # Whether --strict makes this warning an error.
    fails_strict: bool = False

    @property
    def is_error(self) -> bool:
        return self.severity is Severity.ERROR

    def under_strict(self) -> 'Problem':
        return replace(self, severity=Severity.ERROR) if self.fails_strict else self


@dataclass(frozen=True)
class Note:
    """One line of `list --explain`."""

    subject: str
    text: str


@dataclass(frozen=True)
class Workspace:
    name: str
    path: str
    settings_file: str = ''


@dataclass(frozen=True)
class Catalog:
    """All that one discovery found, environments included. It never changes."""

    workspaces: tuple[Workspace, ...] = ()
    targets: tuple[Target, ...] = ()
    fixtures: tuple[Target, ...] = ()
    # Every package that was looked at, with or without tests.
    packages: frozenset[str] = frozenset()
    problems: tuple[Problem, ...] = ()
    notes: tuple[Note, ...] = ()
    # What to do next if there are no cases.
    advice: str = ''
    # All that the discovery read, in parts. None stands for a part that is unknown.
    inputs: frozenset[bytes | None] = field(default=frozenset([None]), repr=False)
    # A (package, kind) for each registration of a kind that was not chosen.
    left_out: tuple[tuple[str, str], ...] = ()
    # Every package of the workspaces, selected or not, by id.
    builds: Mapping[str, Package] = field(default_factory=dict, repr=False)
    # The names of the packages that were looked into, and whether there are others.
    searched: frozenset[str] = frozenset()
    is_partial: bool = False

    @cached_property
    def targets_by_id(self) -> dict[str, Target]:
        return {target.id: target for target in self.targets}

    @property
    def has_deferred(self) -> bool:
        return any(target.binary.is_deferred for target in self.targets)

    @cached_property
    def cases_by_id(self) -> dict[str, Case]:
        return {case.id: case for target in self.targets for case in target.cases}


@dataclass(frozen=True)
class Listing:
    """The part of a catalog that a selection chose."""

    workspaces: tuple[Workspace, ...] = ()
    targets: tuple[Target, ...] = ()
    cases: tuple[Case, ...] = field(default=(), repr=False)
    # The ids of the targets of which every case is selected, including any that appear later.
    complete_targets: frozenset[str] = frozenset()
    problems: tuple[Problem, ...] = ()
    notes: tuple[Note, ...] = ()
    advice: str = ''
    # By kind, how many registrations of the selected packages were left out.
    left_out: Mapping[str, int] = field(default_factory=dict)
    # The fields of a `Part`.
    part: tuple[int, int, str] = (0, 0, '')

    @property
    def has_errors(self) -> bool:
        return any(problem.is_error for problem in self.problems)

    @property
    def whole(self) -> frozenset[str]:
        """The released name of `complete_targets`."""
        return self.complete_targets

    def cases_by_target(self) -> dict[str, list[Case]]:
        groups: dict[str, list[Case]] = {}
        for target_id, cases in groupby(self.cases, attrgetter('target_id')):
            groups.setdefault(target_id, []).extend(cases)
        return groups
