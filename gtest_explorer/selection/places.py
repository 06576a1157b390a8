"""Turns what a selection says about folders, source files, git and coverage into ids."""

import os

from gtest_explorer import frameworks
from gtest_explorer.discovery.builds.records import BuildRecords
from gtest_explorer.model import Listing, Note, Problem, Severity
from gtest_explorer.options import Selection
from gtest_explorer.plain_data import dataclass, replace
from gtest_explorer.selection.patterns import Pattern, file_and_line
from gtest_explorer.system.files import is_within


@dataclass(frozen=True)
class Resolved:
    """A selection that needs only the catalog, and what to tell the user about it."""

    selection: Selection
    notes: tuple[Note, ...] = ()
    problems: tuple[Problem, ...] = ()
    advice: str = ''

    def explain(self, listing: Listing) -> Listing:
        return replace(
            listing,
            notes=(*listing.notes, *self.notes),
            problems=(*listing.problems, *self.problems),
            advice='' if listing.cases else self.advice or listing.advice,
        )


def resolve(selection: Selection, records: BuildRecords) -> Resolved:
    patterns, ids, exclude = [], list(selection.ids), []
    for text in selection.patterns:
        files, targets = _meaning_of(text, records)
        patterns += files
        ids += targets
    for text in selection.exclude:
        exclude += [each for part in _meaning_of(text, records) for each in part]
    selection = replace(
        selection, patterns=tuple(patterns), ids=tuple(ids), exclude=tuple(exclude)
    )
    resolved = _with_covering(selection, records) if selection.covering else Resolved(selection)
    if not selection.only_affected:
        return resolved
    from gtest_explorer.selection.affected import reach_of_changes  # Few runs need it.

    selection = resolved.selection
    reach = reach_of_changes(records, selection.since)
    reasons = {t.id: why for t in records.catalog.targets if (why := reach.why(t))}
    allowed = reasons if selection.only_targets is None else selection.only_targets
    changes = f'changes since {selection.since}' if selection.since else 'uncommitted changes'
    return Resolved(
        replace(selection, only_targets=frozenset(reasons.keys() & allowed)),
        tuple(Note(id_, why) for id_, why in reasons.items()),
        (*resolved.problems, *reach.problems),
        f'No test is affected by the {changes}.'
        if records.catalog.targets and not reasons
        else '',
    )


def _with_covering(selection: Selection, records: BuildRecords) -> Resolved:
    from gtest_explorer.history.coverage import CoverageStore  # Few runs need it.

    name, line = file_and_line(selection.covering)
    store = CoverageStore(each.root for each in records.workspaces.values())
    ids, changed = store.covering(name, line)
    warnings = (f'{records.shown(each)} has changed since the coverage run' for each in changed)
    return Resolved(
        replace(selection, only_cases=frozenset(ids)),
        problems=tuple(Problem(Severity.WARNING, '', each) for each in warnings),
        advice='' if ids else f'No case reached {selection.covering} in the last coverage run.',
    )


def _meaning_of(text: str, records: BuildRecords) -> tuple[list[str], list[str]]:
    """Return the patterns and the target ids that a pattern stands for."""
    catalog = records.catalog
    if not os.path.exists(text) or Pattern(text, catalog).ids:
        return [text], []
    path = os.path.realpath(text)
    if os.path.isfile(path) and any(f.is_test_file(path) for f in frameworks.every()):
        # No listed case is in it, so only a target that is given this file can answer for it.
        ids = [t.id for t in catalog.targets if path in map(records.real, t.command.args)]
    elif os.path.isfile(path):
        from gtest_explorer.selection.affected import Reach

        reach = Reach(records)
        if records.owners_of(path):
            reach.add_file(path)
        ids = [target.id for target in catalog.targets if reach.why(target)]
    elif not (ids := [t.id for t in catalog.targets if is_within(t.source_directory, path)]):
        files = {case.file for case in catalog.cases_by_id.values()}
        if inside := sorted(file for file in files if is_within(file, path)):
            return inside, []
        owners = {package.id for package in records.owners_of(path)}
        ids = [target.id for target in catalog.targets if target.package_id in owners]
    return [] if ids else [text], ids
