"""What a framework tells the judge about a process that has ended."""

from collections.abc import Collection, Mapping, Sequence

from gtest_explorer.frameworks.trace import Trace, TracedCase
from gtest_explorer.jobs import Ending
from gtest_explorer.plain_data import dataclass, field
from gtest_explorer.results import Failure, Status


@dataclass(slots=True)
class CaseReport:
    """What the framework has said about one case."""

    # None if the case began and never ended.
    status: Status | None = None
    # None leaves the duration, or the output, to the trace.
    duration: float | None = None
    failures: tuple[Failure, ...] = ()
    # Such as why it was skipped. Without one, a failure's message is that of its first assertion.
    message: str = ''
    output: str | None = None
    properties: tuple[tuple[str, str], ...] = ()
    attempts: int = 1
    # Lines for the message of a bad verdict, such as how the nodes of a launch ended.
    remarks: Sequence[str] = ()


@dataclass(frozen=True)
class Evidence:
    """Names are the full names of cases. Only judge.py turns this into verdicts."""

    trace: Trace
    ending: Ending
    # Whether the process got as far as running tests, and whether it got to their end.
    has_begun: bool = True
    is_complete: bool = False
    reports: Mapping[str, CaseReport] = field(default_factory=dict)
    # In place of `reports`, for a process that says nothing about single cases.
    process_report: CaseReport | None = None
    # The suite and the name of each case that ran without being asked for.
    unasked: Mapping[str, tuple[str, str]] = field(default_factory=dict)
    # What failed outside any case, and whether that includes an assertion in a hook.
    outside_failures: Sequence[str] = ()
    has_failed_hook: bool = False
    # Each becomes a warning, unless the message of a bad case already has it.
    warnings: Sequence[str] = ()
    # Whether a case that had the process to itself answers for how the process ended.
    blames_lone_case: bool = False
    # Why there is no report, as the predicate of a sentence; empty if none is missing.
    report_fault: str = ''
    # The exit code that goes with the report, and the names in it. None without a report.
    expected_code: int | None = None
    reported_names: Collection[str] | None = None

    # The next three are about a complete process.

    # Whether its exit code is the framework's way of saying what the reports say.
    explains_code: bool = False
    # The cases that it gave up on after a failure, as pytest's -x does.
    abandoned: Collection[str] = ()
    # What stands for the report of a case that it has passed over.
    unreported: CaseReport = field(default_factory=CaseReport)

    # The rest are about a process that ended early.

    # The case that was running, or that had just ended, and the failures that it had printed.
    last_case: TracedCase | None = None
    last_failures: tuple[Failure, ...] = ()
    # The suite whose hook was running, if no case was.
    last_suite: str = ''
    # Whether the output shows which case runs.
    names_its_cases: bool = True
    # Whether a forked child may have reported on the cases in place of the process.
    may_be_from_child: bool = False
