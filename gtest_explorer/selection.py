"""Chooses cases from a catalog."""

import fnmatch
import os
import re
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import replace

from gtest_explorer.errors import NothingSelected, UsageError
from gtest_explorer.gtest.filters import matcher
from gtest_explorer.model import (
    Case,
    Catalog,
    Listing,
    Problem,
    Severity,
    Target,
    package_of,
    target_of,
)
from gtest_explorer.options import Selection

_FILE_AND_LINE = re.compile(r'(.+?)(?::(\d{1,9}))?(?::\d+)?:?', re.DOTALL)


class EmptySelection(NothingSelected):
    """No case to run. The listing holds the problems that may be the cause."""

    def __init__(self, listing: Listing) -> None:
        super().__init__(listing.advice)
        self.listing = listing


def select(catalog: Catalog, selection: Selection) -> Listing:
    """Apply a selection. Only the problems that concern it remain errors."""
    for id_ in selection.ids:
        if id_ not in catalog.cases_by_id and id_ not in catalog.targets_by_id:
            raise UsageError(f'no case or target has the id {id_!r}')
    matches = {each: matching(catalog, each) for each in (*selection.patterns, *selection.ids)}
    targets = [target for target in catalog.targets if _is_wanted(target, selection)]
    if matches:
        cases = _cases_among(targets, set().union(*matches.values()))
    else:
        cases = [case for target in targets for case in target.cases]
    cases = _narrow(cases, catalog, selection)

    unmatched = [pattern for pattern in selection.patterns if not matches[pattern]]
    problems = [*_weigh_problems(catalog, selection), *_unknown_packages(catalog, selection)]
    if cases:
        severity = Severity.ERROR if selection.strict else Severity.WARNING
        problems += [Problem(severity, '', f'no case matches {p!r}') for p in unmatched]
    chosen = Counter(case.target_id for case in cases)
    return Listing(
        workspaces=catalog.workspaces,
        targets=tuple(
            target
            for target in targets
            if target.id in chosen or (not target.cases and _names(selection, target.id))
        ),
        cases=tuple(cases),
        whole=frozenset(
            target.id
            for target in targets
            if chosen[target.id] == len(target.cases) and _takes_any_case(selection, target.id)
        ),
        problems=tuple(problems),
        notes=catalog.notes,
        advice='' if cases else _advice(catalog, unmatched),
    )


def matching(catalog: Catalog, pattern: str) -> set[str]:
    """Return the ids of the cases that the first fitting reading of `pattern` matches."""
    cases = catalog.cases_by_id.values()
    if pattern in catalog.cases_by_id:
        return {pattern}
    if pattern in catalog.targets_by_id:
        return {case.id for case in catalog.targets_by_id[pattern].cases}
    return (
        _defined_in(cases, pattern)
        or _matching_glob(cases, pattern)
        or {case.id for case in cases if pattern in case.id}
    )


def _defined_in(cases: Collection[Case], pattern: str) -> set[str]:
    parts = _FILE_AND_LINE.fullmatch(pattern)
    assert parts
    path, line = os.path.normpath(parts[1]), parts[2]
    files = {case.file for case in cases}
    files = {file for file in files if file == path or file.endswith(f'/{path}')}
    if not files:
        return set()
    found = [case for case in cases if case.file in files]
    if line is None:
        return {case.id for case in found}
    nearest: dict[str, int] = {}
    for case in found:
        if nearest.get(case.file, 0) < case.line <= int(line):
            nearest[case.file] = case.line
    return {case.id for case in found if case.line == nearest.get(case.file)}


def _matching_glob(cases: Iterable[Case], pattern: str) -> set[str]:
    if not set('*?[') & set(pattern):
        return set()
    matches = re.compile(fnmatch.translate(pattern)).match
    return {case.id for case in cases if matches(case.id) or matches(case.full_name)}


def _is_wanted(target: Target, selection: Selection) -> bool:
    if selection.only_targets is not None and target.id not in selection.only_targets:
        return False
    labelled = not selection.labels or any(label in target.labels for label in selection.labels)
    return labelled and selection.wants_package(target.package)


def _cases_among(targets: list[Target], ids: set[str]) -> list[Case]:
    touched = {target_of(id_) for id_ in ids}
    return [c for target in targets if target.id in touched for c in target.cases if c.id in ids]


def _narrow(cases: list[Case], catalog: Catalog, selection: Selection) -> list[Case]:
    for pattern in selection.exclude:
        excluded = matching(catalog, pattern)
        cases = [case for case in cases if case.id not in excluded]
    if selection.gtest_filter:
        matches = matcher(selection.gtest_filter)
        cases = [case for case in cases if matches(case.full_name)]
    if selection.partition:
        index, count = selection.partition
        # A workspace's name is that of its folder, which differs between machines.
        names = {t.id: (t.package, t.name) for t in catalog.targets}
        ordered = sorted(cases, key=lambda case: (names[case.target_id], case.full_name))
        part = {case.id for case in ordered[index - 1 :: count]}
        cases = [case for case in cases if case.id in part]
    return cases


def _takes_any_case(selection: Selection, target_id: str) -> bool:
    if selection.gtest_filter or selection.partition:
        return False
    wanted = (*selection.patterns, *selection.ids)
    any_case = f'{target_id}::\0.\0'
    return not wanted or any(p in any_case or fnmatch.fnmatchcase(any_case, p) for p in wanted)


def _weigh_problems(catalog: Catalog, selection: Selection) -> Iterable[Problem]:
    for problem in catalog.problems:
        target = catalog.targets_by_id.get(problem.subject)
        package = package_of(problem.subject)
        if package and not selection.wants_package(target.package if target else package):
            continue
        concerns = not package or (
            _names(selection, problem.subject) and (not target or _is_wanted(target, selection))
        )
        if not concerns:
            yield replace(problem, severity=Severity.WARNING)
        elif problem.unbuilt and selection.strict:
            yield replace(problem, severity=Severity.ERROR)
        else:
            yield problem


def _names(selection: Selection, subject: str) -> bool:
    """Whether a selection reaches into a package or target whose cases are unknown."""
    for pattern in selection.exclude:
        if pattern in subject or fnmatch.fnmatchcase(f'{subject}::', pattern):
            return False
    wanted = (*selection.patterns, *selection.ids)
    return not wanted or any(_reaches(pattern, subject) for pattern in wanted)


def _reaches(pattern: str, subject: str) -> bool:
    head, separator, _ = pattern.partition('::')
    if separator and head and subject.endswith(head):
        return True
    if not separator and head in f'{subject}/':
        return True
    # A package stands for its unknown targets, and a target's package is named by itself.
    depth = subject.count('/') + 1
    return fnmatch.fnmatchcase(subject, '/'.join(head.split('/')[:depth]))


def _unknown_packages(catalog: Catalog, selection: Selection) -> Iterable[Problem]:
    for name in selection.packages_select:
        if name not in catalog.packages:
            yield Problem(Severity.WARNING, '', f'there is no package named {name!r}')


def _advice(catalog: Catalog, unmatched: list[str]) -> str:
    if not catalog.cases_by_id:
        return catalog.advice
    if unmatched:
        return f'No case matches {", ".join(map(repr, unmatched))}. `list` shows every case.'
    return 'The selection leaves no case. `list` shows every case.'
