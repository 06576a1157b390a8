"""Placeholder cases and their verdicts, for a program that cannot be listed."""

from dataclasses import replace

from gtest_explorer.frameworks.trace import Trace
from gtest_explorer.ids import case_id
from gtest_explorer.jobs import Cause, Ending
from gtest_explorer.model import Case, Target
from gtest_explorer.results import CaseResult, Status


def with_placeholders(target: Target, why_whole: str) -> Target:
    """Return the target with one case for each registration, named after it."""
    cases: dict[str, Case] = {}
    for index, registration in enumerate(target.registrations):
        name = registration.name or target.name
        reason = 'disabled in CTest' if registration.disabled else ''
        cases.setdefault(
            name,
            Case(
                case_id(target.id, name),
                target.id,
                '',
                name,
                skip_reason=reason,
                registration=index,
                is_placeholder=True,
            ),
        )
    binary = replace(target.binary, why_whole=why_whole, is_listed=False)
    return replace(target, cases=tuple(cases.values()), binary=binary)


def as_skipped(target: Target, reason: str) -> Target:
    """Return a target that is turned off, with placeholders that a run counts as skipped."""
    target = with_placeholders(target, 'it is turned off')
    return replace(target, cases=tuple(replace(c, skip_reason=reason) for c in target.cases))


def judged_by_exit(case: Case, trace: Trace, ending: Ending) -> CaseResult:
    """Return a case's verdict from nothing but how its process ended, as CTest would give it."""
    duration = trace.now - trace.started
    if ending.cause is Cause.EXITED and not ending.code:
        return CaseResult(case.id, Status.PASSED, duration, output=trace.outside.text)
    status = Status.FAILED if ending.cause is Cause.EXITED else ending.status
    return CaseResult(
        case.id, status, duration, f'the process {ending}', output=trace.outside.text
    )
