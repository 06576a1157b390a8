"""Placeholder cases, for a program that cannot be listed."""

from gtest_explorer.ids import case_id
from gtest_explorer.model import Case, Target
from gtest_explorer.plain_data import replace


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
