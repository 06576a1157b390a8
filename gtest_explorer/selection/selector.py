"""Chooses cases from a catalog."""

import re
from collections import Counter
from collections.abc import Iterator

from gtest_explorer import frameworks
from gtest_explorer.errors import NothingSelected, UsageError
from gtest_explorer.ids import Id, target_of
from gtest_explorer.model import (
    Case,
    Catalog,
    Listing,
    Problem,
    Severity,
    Target,
)
from gtest_explorer.options import Selection
from gtest_explorer.plain_data import replace
from gtest_explorer.selection.patterns import Pattern, near_names
from gtest_explorer.system.files import digest

_MOST_LISTED = 30


class EmptySelection(NothingSelected):
    """No case to run. The listing holds the problems that may be the cause."""

    def __init__(self, listing: Listing) -> None:
        super().__init__(listing.advice)
        self.listing = listing


def select(catalog: Catalog, selection: Selection) -> Listing:
    """Return the cases that a selection chooses. Problems outside it become warnings."""
    broken = [Id.parse(each.subject) for each in catalog.problems if each.is_error]
    for id_ in selection.ids:
        is_known = id_ in catalog.cases_by_id or id_ in catalog.targets_by_id
        target = catalog.targets_by_id.get(target_of(id_))
        # After a failed build, say, the problem is the answer.
        if not is_known and (
            (target and target.cases) or not any(b.contains(Id.parse(id_)) for b in broken)
        ):
            raise UsageError(f'no case or target has the id {id_!r}')
    return _Selector(catalog, selection).listing()


def only_case(listing: Listing) -> Case:
    """Return the one selected case, or raise an error that lists the choices."""
    if not listing.cases:
        raise NothingSelected(listing.advice)
    if len(listing.cases) == 1:
        return listing.cases[0]
    ids = [case.id for case in listing.cases[:_MOST_LISTED]]
    ids += ['...'] if len(listing.cases) > _MOST_LISTED else []
    raise UsageError('\n  '.join([f'{len(listing.cases)} cases match; choose one:', *ids]))


class _Selector:
    """Applies one selection to one catalog."""

    def __init__(self, catalog: Catalog, selection: Selection) -> None:
        self._catalog = catalog
        self._selection = selection
        self._patterns = [Pattern(text, catalog) for text in selection.patterns]
        # A request may hold 100,000 ids of cases, which need no reading.
        self._case_ids = {id_ for id_ in selection.ids if id_ in catalog.cases_by_id}
        target_ids = set(selection.ids) - self._case_ids
        self._wanted = [*self._patterns, *(Pattern(id_, catalog) for id_ in target_ids)]
        self._search = re.compile(selection.regex).search
        self._wants_all = not (selection.patterns or selection.ids)
        self._excluded = [Pattern(text, catalog, is_exclusion=True) for text in selection.exclude]

    def listing(self) -> Listing:
        targets = [target for target in self._catalog.targets if self._admits(target)]
        cases, part = self._part_of(self._narrow(self._matching_cases(targets)))
        unmatched = [pattern.text for pattern in self._patterns if not pattern.ids]
        problems = [*self._weighed_problems(), *self._unknown_packages(), *self._idle_exclusions()]
        if cases:
            problems += [
                Problem(Severity.ERROR, '', f'no case matches {text!r}{self._hint(text)}')
                for text in unmatched
            ]
        chosen = Counter(case.target_id for case in cases)
        return Listing(
            workspaces=self._catalog.workspaces,
            targets=tuple(
                t for t in targets if t.id in chosen or (not t.cases and self._reaches(t.id))
            ),
            cases=tuple(cases),
            complete_targets=frozenset(
                t.id
                for t in targets
                if chosen[t.id] == len(t.cases) and not t.binary.lacks_cases and self._covers(t.id)
            ),
            problems=tuple(problems),
            notes=self._catalog.notes,
            part=part,
            advice='' if cases else self._advice(unmatched),
            left_out=dict(
                Counter(
                    kind
                    for package, kind in self._catalog.left_out
                    if self._selection.wants_package(package)
                )
            ),
        )

    def _admits(self, target: Target) -> bool:
        selection = self._selection
        if selection.only_targets is not None and target.id not in selection.only_targets:
            return False
        labelled = not selection.labels or bool(set(selection.labels) & set(target.labels))
        return labelled and selection.wants_package(target.package)

    def _matching_cases(self, targets: list[Target]) -> list[Case]:
        if self._wants_all:
            return [case for target in targets for case in target.cases]
        ids = self._case_ids.union(*(pattern.ids for pattern in self._wanted))
        touched = {target_of(id_) for id_ in ids}
        return [c for t in targets if t.id in touched for c in t.cases if c.id in ids]

    def _narrow(self, cases: list[Case]) -> list[Case]:
        selection = self._selection
        for pattern in self._excluded:
            cases = [case for case in cases if case.id not in pattern.ids]
        if selection.only_cases is not None:
            cases = [case for case in cases if case.id in selection.only_cases]
        if selection.gtest_filter:
            matches = frameworks.gtest_matcher(selection.gtest_filter)
            cases = [case for case in cases if matches(case.full_name)]
        if selection.regex:
            cases = list(filter(self._matches_regex, cases))
        return cases

    def _part_of(self, cases: list[Case]) -> tuple[list[Case], tuple[int, int, str]]:
        """Return the cases of the chosen part, and `Listing.part`."""
        if not self._selection.partition:
            return cases, (0, 0, '')
        from gtest_explorer.selection.partitions import parts_of  # Slow to import.

        (number, count), targets = self._selection.partition, self._catalog.targets_by_id
        parts = parts_of(cases, targets, count, self._selection.saved)
        division = digest([[Id.parse(case.id)[1:] for case in each] for each in parts])
        ids = {case.id for each in parts[number - 1 : number] for case in each}
        return [case for case in cases if case.id in ids], (number, count, division)

    def _matches_regex(self, case: Case) -> bool:
        """Search the id, and the names that `ctest -R` would see."""
        target = self._catalog.targets_by_id[case.target_id]
        registered = [
            each.name for each in target.registrations[case.registration : case.registration + 1]
        ]
        return any(map(self._search, (case.id, case.full_name, *filter(None, registered))))

    def _covers(self, target_id: str) -> bool:
        """Return whether a new case of that target would be selected too."""
        if self._selection.gtest_filter or self._selection.partition or self._selection.covering:
            return False
        if self._selection.regex:
            names = [each.name for each in self._catalog.targets_by_id[target_id].registrations]
            if not (names and all(map(self._search, names))):
                return False
        return self._wants_all or any(pattern.covers(target_id) for pattern in self._wanted)

    def _reaches(self, subject: str) -> bool:
        """Return whether the selection may hold cases of a package or target that has none."""
        if any(pattern.covers(subject) for pattern in self._excluded):
            return False
        if self._wants_all or any(pattern.may_reach(subject) for pattern in self._wanted):
            return True
        owners = map(Id.parse, set(map(target_of, self._case_ids)))
        return any(map(Id.parse(subject).contains, owners))

    def _weighed_problems(self) -> Iterator[Problem]:
        for problem in self._catalog.problems:
            target = self._catalog.targets_by_id.get(problem.subject)
            package = target.package if target else Id.parse(problem.subject).package
            if package and not self._selection.wants_package(package):
                continue
            is_selected = self._reaches(problem.subject) and (not target or self._admits(target))
            if package and not is_selected:
                yield replace(problem, severity=Severity.WARNING)
            else:
                yield problem

    def _unknown_packages(self) -> Iterator[Problem]:
        for name in self._selection.packages_select:
            if name not in self._catalog.packages:
                yield Problem(Severity.ERROR, '', f'there is no package named {name!r}')

    def _idle_exclusions(self) -> Iterator[Problem]:
        """Warn of each that leaves nothing out: a typo would run what the user meant to avoid."""
        catalog = self._catalog
        for name in self._selection.packages_skip:
            if name not in catalog.packages:
                yield Problem(Severity.WARNING, '', f'there is no package named {name!r} to skip')
        if catalog.is_partial or catalog.left_out:
            return  # Its cases may be among those that were not looked at.
        subjects = {*catalog.targets_by_id, *(each.subject for each in catalog.problems)} - {''}
        for pattern in self._excluded:
            if not (pattern.ids or any(map(pattern.covers, subjects))):
                message = f'--exclude {pattern.text!r} matches no case{self._hint(pattern.text)}'
                yield Problem(Severity.WARNING, '', message)

    def _hint(self, pattern: str) -> str:
        names = near_names(pattern, self._catalog)
        return f'; did you mean {" or ".join(names)}?' if names else ''

    def _advice(self, unmatched: list[str]) -> str:
        if not self._catalog.cases_by_id:
            return self._catalog.advice
        if unmatched:
            hint = self._hint(unmatched[0]) or '. `list` shows every case.'
            return f'No case matches {", ".join(map(repr, unmatched))}{hint}'
        return 'The selection leaves no case. `list` shows every case.'
