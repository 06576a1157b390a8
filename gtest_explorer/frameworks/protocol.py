"""What the explorer asks of a test framework."""

from collections.abc import Callable, Collection, Iterable, Sequence
from pathlib import Path
from typing import Any, Protocol

from gtest_explorer.conditions import Change, Rules
from gtest_explorer.frameworks.evidence import Evidence
from gtest_explorer.frameworks.trace import Trace
from gtest_explorer.jobs import Ending, Job
from gtest_explorer.model import Case, CaseList, Command, Registration, Target
from gtest_explorer.options import DebugOptions
from gtest_explorer.plain_data import dataclass
from gtest_explorer.system.supervisor import Captured


@dataclass(frozen=True)
class Registered:
    """A registration, and the parts of it that several can have in common."""

    registration: Registration
    arguments: tuple[str, ...]
    changes: tuple[Change, ...]
    rules: Rules


class Monitor(Protocol):
    """Follows one process of a job, from its command to its evidence."""

    @property
    def trace(self) -> Trace:
        """What the process has printed, case by case. The executor feeds it."""

    def command(self, plain: Command) -> Command:
        """Return the command that runs the job's cases, given the target's own."""

    def finish(self, ending: Ending) -> Evidence:
        """Gather what the process has left in the scratch folder."""


class ListingMonitor(Monitor, Protocol):
    """Also follows a deferred target's process, from which its case list comes."""

    @property
    def knows_its_cases(self) -> bool:
        """Whether the process has got as far as a listing would."""

    def case_list(self, ending: Ending) -> CaseList | None:
        """Return what `list_cases` would; None unless the process has shown exactly that."""

    def adopt(self, job: Job) -> None:
        """Let `finish` speak of this job, which has the cases."""


class Framework(Protocol):
    """One test framework. It keeps no state."""

    # One of `kinds.KINDS`.
    name: str
    # Byte strings that give it away in a program, and in a library that a program links.
    # Without any, it is known by `is_declared` alone, and its command is taken as registered.
    program_signatures: Sequence[bytes]
    library_signatures: Sequence[bytes]

    # Why its registrations always run as they are, as one case each; empty if it can list cases.
    why_whole: str
    # An edit to a file of the package whose name ends like this makes a new build of its tests.
    source_suffixes: tuple[str, ...]
    # Whether its tests use what is built, and do not just read the sources.
    needs_build: bool
    # `native` for gdb and lldb, `node` if only --node applies, the name of a debugger that
    # `debug_command` starts by itself, or nothing.
    debugger: str
    # A regular expression that finds the names of its functions, to fold them in a stack.
    own_functions: str
    # The fields of `RunOptions` that it cannot honour.
    unsupported_options: tuple[str, ...]

    def is_test_file(self, path: str) -> bool:
        """Return whether a source file holds tests that it could run, registered or not."""

    def may_be_empty(self, target: Target) -> bool:
        """Return whether it is usual for that target to have no case."""

    def is_declared(self, labels: Collection[str], arguments: Sequence[str], result: str) -> bool:
        """Return whether a registration says that it is of this framework."""

    def read_registration(self, given: Registered) -> Registered:
        """Move what chooses cases into the registration, and drop what the explorer replaces."""

    def without_report(self, arguments: Sequence[str]) -> tuple[str, ...]:
        """Return the arguments without those that would write a report into the build folder."""

    def list_cases(
        self, target: Target, plain: Command, folder: Path, run: Callable[[Command], Captured]
    ) -> CaseList:
        """Ask the program for its cases, through `run`. `folder` is for scratch files."""

    def can_defer(self, target: Target, plain: Command) -> bool:
        """Return whether a run of all its cases can serve as its listing: see `ListingMonitor`."""

    def with_cases(self, target: Target, content: Any) -> Target:
        """Return the target with the cases of a `CaseList` that its registrations select."""

    def read_namespaces(self, symbols: Iterable[bytes]) -> Any:
        """Return what `namespace_of` needs from the lines of `nm --demangle`, fit for JSON."""

    def namespace_of(self, case: Case, namespaces: Any) -> str: ...

    def monitor(self, job: Job, folder: Path) -> Monitor:
        """Return the monitor for one process. `folder` is for scratch files."""

    def server_command(self, command: Command) -> Command | None:
        """Return the command of a fork server that could start this one; None if none can.

        If that is another command, it is an interpreter's, and can serve other targets too.
        """

    def debug_command(
        self, job: Job, plain: Command, options: DebugOptions, folder: Path | None
    ) -> Command:
        """Return the command for a debugger. With a `folder`, it leaves its report there."""

    def body_pattern(self, case: Case) -> str:
        """Return a regular expression, for gdb and lldb alike, for the case's function.

        Without one, a debugger stops at the case's line.
        """
