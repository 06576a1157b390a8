"""What registrations and settings demand of the processes of a target."""

from collections.abc import Mapping
from typing import NamedTuple

from gtest_explorer.plain_data import dataclass, field


class Change(NamedTuple):
    """One change to an environment variable. inputs/environments.py has the operations."""

    operation: str
    name: str
    value: str = ''


@dataclass(frozen=True)
class Environment:
    """How to get from the caller's environment to a test's: source scripts, then apply changes."""

    # The folder in which the scripts are sourced.
    root: str = ''
    scripts: tuple[str, ...] = ()
    changes: tuple[Change, ...] = ()
    # What the scripts gave at the discovery.
    sourced: Mapping[str, str] | None = field(default=None, compare=False, repr=False)

    def __reduce__(self) -> tuple[object, ...]:
        """Leave the variables behind: another machine sources the scripts for itself."""
        return Environment, (self.root, self.scripts, self.changes)


@dataclass(frozen=True)
class Timeout:
    """A limit in seconds, where 0 is none, and where it was set."""

    seconds: float = 60.0
    source: str = 'the default'
    # CTest applies its limit to the process, and we apply it to each case.
    is_from_ctest: bool = False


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
    # ament fails a test that leaves no result file.
    needs_report: bool = False
    # Where ament expects that file.
    result_file: str = ''
    # Whether ament writes that file itself after exit code 0, whatever the test has left there.
    replaces_report: bool = False
    # From CTest's --repeat: more tries after a failure, and more runs after a pass.
    retries: int = 0
    repeats: int = 0

    @property
    def need_registered_process(self) -> bool:
        """Whether a rule gives the right verdict only for the process exactly as registered."""
        return self.will_fail or bool(self.pass_expressions)


@dataclass(frozen=True)
class RosNeeds:
    """What decides a target's ROS domain."""

    # None leaves it to the front end: off on the command line, on in the server.
    isolate: bool | None = None
    # The registration or the settings chose these, so isolation leaves them alone.
    own_variables: frozenset[str] = frozenset()
    # The domain in its environment, before isolation.
    domain: int = 0
    # ament's isolated runner leases a domain (Humble, Jazzy) or wraps the binary (Kilted on).
    runner_leases: bool = False
    runner_wrapper: str = ''


@dataclass(frozen=True)
class Conditions:
    """What the registrations and the settings demand of a target's processes."""

    environment: Environment = Environment()
    timeout: Timeout = Timeout()
    rules: Rules = Rules()
    ros: RosNeeds = RosNeeds()
