"""Narrows a selection to what failed, or to what changed, according to the history."""

from collections.abc import Collection

from gtest_explorer.history.queries import History
from gtest_explorer.ids import Id, target_of
from gtest_explorer.model import Listing, Problem, Severity
from gtest_explorer.options import RunOptions, Selection
from gtest_explorer.plain_data import replace
from gtest_explorer.results import RunState
from gtest_explorer.text import plural, some


def narrow_by_history(
    listing: Listing,
    selection: Selection,
    options: RunOptions,
    history: History,
    unchanged: Collection[str] = (),
) -> tuple[Listing, tuple[str, ...]]:
    """Return what is left, and notes that say what was left out.

    `unchanged` has the ids of the targets that have passed with the inputs that they have now.
    """
    notes: tuple[str, ...] = ()
    unknown: set[str] = set()
    if options.changed_only or options.failed_only:
        unknown = history.unknown_among(c.id for c in listing.cases)
    if options.changed_only and listing.cases:
        same = history.passed_targets().intersection(unchanged)
        same -= set(map(target_of, unknown))
        notes = (f'left out {plural(len(same), "target")}, unchanged since the last full pass',)
        cases = tuple(case for case in listing.cases if case.target_id not in same)
        advice = f'Nothing has changed: {notes[0]}.'
        listing = replace(
            listing, cases=cases, complete_targets=listing.complete_targets - same, advice=advice
        )
    if options.failed_only and selection.saved:
        return _failed_there(listing, selection), notes
    if options.failed_only and listing.cases:
        failed, with_problems = history.failed_cases(), history.targets_with_problems()
        if history.database.has_lost_runs:
            return listing, (*notes, '--failed runs everything, as the history cannot be read')
        cases = tuple(
            c
            for c in listing.cases
            if (c.id in failed and not c.is_placeholder)
            or c.target_id in with_problems
            or c.id in unknown
        )
        if unknown:
            notes += (f'--failed also runs {plural(len(unknown), "case")} whose verdict was lost',)
        advice = 'None of these cases failed the last time that it ran.'
        listing = replace(
            listing,
            cases=cases,
            complete_targets=listing.complete_targets & with_problems,
            advice=advice,
        )
    return listing, notes


def _failed_there(listing: Listing, selection: Selection) -> Listing:
    """Keep what went wrong in the saved runs. It is an error if this workspace lacks any of it."""
    failed = {each.id for run in selection.saved for each in run.results if each.is_bad}
    subjects = {p.subject for run in selection.saved for p in run.problems if p.is_error} - {''}
    # The cases of a target that cannot be listed run only all together.
    whole = {t.id for t in listing.targets if any(c.is_placeholder for c in t.cases)}
    whole &= set(map(target_of, failed))
    whole |= {
        t.id for t in listing.targets for s in subjects if Id.parse(s).contains(Id.parse(t.id))
    }
    cases = tuple(c for c in listing.cases if c.id in failed or c.target_id in whole)
    problems = listing.problems
    if any(run.summary.state is not RunState.FINISHED for run in selection.saved):
        message = 'the saved run did not finish, so more may have failed there'
        problems = (*problems, Problem(Severity.ERROR, '', message))
    if selection.wants_all_of_packages and not (selection.exclude or selection.partition):
        absent = sorted(
            id_
            for id_ in failed - {case.id for case in cases}
            if target_of(id_) not in whole and selection.wants_package(Id.parse(id_).package)
        )
        if absent and not (selection.kinds or selection.only_affected or selection.covering):
            message = f'what failed in the saved run is not here: {some(absent)}'
            problems = (*problems, Problem(Severity.ERROR, '', message))
    return replace(
        listing,
        cases=cases,
        complete_targets=listing.complete_targets & whole,
        problems=problems,
        advice='None of these cases failed in the saved run.',
    )
