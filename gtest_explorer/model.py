"""What discovery finds: workspaces, targets, cases and problems."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum
from functools import cached_property

GLOBAL_NAMESPACE = '::'


class Mode(Enum):
    AUTO = 'auto'
    CASE = 'case'
    EXECUTABLE = 'executable'
    BATCH = 'batch'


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
    id: str
    target_id: str
    suite: str
    name: str
    file: str = ''
    line: int = 0
    disabled: bool = False
    skip_reason: str = ''
    namespace: str = ''

    @property
    def full_name(self) -> str:
        return f'{self.suite}.{self.name}'

    @property
    def location(self) -> str:
        return f'{self.file}:{self.line}' if self.file else ''


@dataclass(frozen=True)
class Command:
    program: str
    args: tuple[str, ...] = ()
    cwd: str = ''
    env: Mapping[str, str] = field(default_factory=dict, repr=False)
    launcher: tuple[str, ...] = ()

    @property
    def argv(self) -> list[str]:
        return [*self.launcher, self.program, *self.args]


@dataclass(frozen=True)
class Timeout:
    """A limit in seconds, where 0 is none, and where it was set."""

    seconds: float = 60.0
    source: str = 'the default'


@dataclass(frozen=True)
class Rules:
    """What a CTest registration demands of scheduling and of the verdict."""

    locks: frozenset[str] = frozenset()
    serial: bool = False
    processors: int = 1
    depends: frozenset[str] = frozenset()
    fixtures_setup: frozenset[str] = frozenset()
    fixtures_cleanup: frozenset[str] = frozenset()
    fixtures_required: frozenset[str] = frozenset()
    required_files: tuple[str, ...] = ()
    will_fail: bool = False
    skip_code: int | None = None
    pass_expressions: tuple[str, ...] = ()
    fail_expressions: tuple[str, ...] = ()
    skip_expressions: tuple[str, ...] = ()

    @property
    def judge_whole_process(self) -> bool:
        """Whether the verdict means something only for the process as it was registered."""
        return self.will_fail or bool(self.pass_expressions)


@dataclass(frozen=True)
class RosNeeds:
    # None leaves it to the front end: off on the command line, on in the server.
    isolate: bool | None = None
    # The registration or the settings chose these, so isolation leaves them alone.
    own_variables: frozenset[str] = frozenset()
    # ament's isolated runner leases a domain (Humble, Jazzy) or wraps the binary (Kilted on).
    runner_leases: bool = False
    runner_wrapper: str = ''


@dataclass(frozen=True)
class Grouping:
    group_by: str = 'executable'
    nest_by: str = 'folder'
    split_by: str = '.'
    split_is_regex: bool = False


@dataclass(frozen=True)
class Sources:
    """How to find a source file here from the path that the compiler saw."""

    folders: tuple[str, ...] = ()
    # (folder at build time, folder here), longest first.
    moved: tuple[tuple[str, str], ...] = ()


@dataclass(frozen=True)
class Target:
    """One binary with its arguments, directory, environment and filter; or a CTest fixture."""

    id: str
    workspace: str
    package: str
    name: str
    command: Command
    state: TargetState = TargetState.READY
    cases: tuple[Case, ...] = field(default=(), repr=False)
    # The registered filters, which add up. None of them means every case.
    filters: tuple[str, ...] = ()
    # The filters of registrations that CTest's DISABLED property turns off.
    disabled_filters: tuple[str, ...] = field(default=(), repr=False)
    # The names in the binary that no filter selects.
    unregistered: tuple[str, ...] = field(default=(), repr=False)
    ctest_names: frozenset[str] = field(default=frozenset(), repr=False)
    labels: tuple[str, ...] = ()
    timeout: Timeout = Timeout()
    rules: Rules = Rules()
    ros: RosNeeds = RosNeeds()
    grouping: Grouping = Grouping()
    source_directory: str = ''
    sources: Sources = Sources()
    # Changes with the binary, its libraries and its settings.
    fingerprint: str = ''

    @property
    def package_id(self) -> str:
        return self.id.removesuffix(f'/{self.name}')


@dataclass(frozen=True)
class Problem:
    severity: Severity
    # The id of a package or target; empty for the workspace.
    subject: str
    message: str
    output: str = ''
    unbuilt: bool = False

    @property
    def is_error(self) -> bool:
        return self.severity is Severity.ERROR


@dataclass(frozen=True)
class Note:
    subject: str
    text: str


@dataclass(frozen=True)
class Workspace:
    name: str
    path: str
    settings_file: str = ''


@dataclass(frozen=True)
class Catalog:
    """All that one discovery found."""

    workspaces: tuple[Workspace, ...] = ()
    targets: tuple[Target, ...] = ()
    fixtures: tuple[Target, ...] = ()
    # Every package that was looked at, with or without tests.
    packages: frozenset[str] = frozenset()
    problems: tuple[Problem, ...] = ()
    notes: tuple[Note, ...] = ()
    # What to do next if there are no cases.
    advice: str = ''
    # The files and folders whose change would make this catalog stale, with their stamps.
    inputs: Mapping[str, str] = field(default_factory=dict, repr=False)

    @cached_property
    def targets_by_id(self) -> dict[str, Target]:
        return {target.id: target for target in self.targets}

    @cached_property
    def cases_by_id(self) -> dict[str, Case]:
        return {case.id: case for target in self.targets for case in target.cases}


@dataclass(frozen=True)
class Listing:
    """The part of a catalog that a selection chose."""

    workspaces: tuple[Workspace, ...] = ()
    targets: tuple[Target, ...] = ()
    cases: tuple[Case, ...] = field(default=(), repr=False)
    # The targets that were asked for as a whole, cases that the listing lacks included.
    whole: frozenset[str] = frozenset()
    problems: tuple[Problem, ...] = ()
    notes: tuple[Note, ...] = ()
    advice: str = ''

    @property
    def has_errors(self) -> bool:
        return any(problem.is_error for problem in self.problems)

    def cases_by_target(self) -> dict[str, list[Case]]:
        groups: dict[str, list[Case]] = {}
        for case in self.cases:
            groups.setdefault(case.target_id, []).append(case)
        return groups


def target_of(case_id: str) -> str:
    return case_id.partition('::')[0]


def package_of(id_: str) -> str:
    """Return the package in the id of a package, target or case."""
    return id_.partition('/')[0].rpartition(':')[2]
