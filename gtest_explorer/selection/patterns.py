"""Reads a user's pattern: an id, a file, a glob or part of an id."""

import fnmatch
import itertools
import os
import re
import shlex
from collections.abc import Collection, Iterable

from gtest_explorer.expressions import expression
from gtest_explorer.ids import Id, case_id, target_of
from gtest_explorer.model import Case, Catalog, Command, Target
from gtest_explorer.options import Selection
from gtest_explorer.plain_data import replace

_FILE_AND_LINE = expression(r'(.+?)(?::(\d{1,9}))?(?::\d+)?:?', re.DOTALL)
_MOST_COMPARED = 20_000
# What matches both of these stand-ins matches a name whatever it is.
_ANY_NAMES = ('\0.\0', '\1\1.\1\1')


class Pattern:
    """A pattern, in the first reading that matches a case of the catalog."""

    def __init__(self, text: str, catalog: Catalog, *, is_exclusion: bool = False) -> None:
        self.text = text
        cases = catalog.cases_by_id.values()
        has_wildcards = bool(set('*?[') & set(text))
        self._glob = re.compile(fnmatch.translate(text)).match
        self._may_be_glob = self._may_be_part = False
        # The ids of the cases that it matches.
        self.ids: set[str]
        if text in catalog.cases_by_id:
            self.ids = {text}
        elif text in catalog.targets_by_id:
            self.ids = {case.id for case in catalog.targets_by_id[text].cases}
        elif (
            target := catalog.targets_by_id.get(target_of(text))
        ) and not target.binary.is_listed:
            # A case that such a target has reported can only run with all the others.
            self.ids = {case.id for case in target.cases if not is_exclusion}
        elif ids := _defined_in(cases, text):
            self.ids = ids
        else:
            by_glob = self._by_glob(cases) if has_wildcards else set()
            self.ids = by_glob or {case.id for case in cases if text in case.id}
            self._may_be_glob, self._may_be_part = has_wildcards, not by_glob

    def covers(self, subject: str) -> bool:
        """Return whether it would match every case of a package or target, known or not."""
        owner = Id.parse(subject)
        targets = [str(owner._replace(target=owner.target or each)) for each in _ANY_NAMES]
        return self.text == subject or all(
            self._would_match(target, name) for target in targets for name in _ANY_NAMES
        )

    def may_reach(self, subject: str) -> bool:
        """Return whether it names a package or target whose cases are unknown, or a part of it."""
        head = target_of(self.text)
        names_case = head != self.text
        if names_case and head and subject.endswith(head):
            return True
        if not names_case and head in f'{subject}/' and (self._may_be_part or head == subject):
            return True
        # A package stands for its unknown targets, and a target's package is named by itself.
        depth = subject.count('/') + 1
        return fnmatch.fnmatchcase(subject, '/'.join(head.split('/')[:depth]))

    def _by_glob(self, cases: Collection[Case]) -> set[str]:
        return {case.id for case in cases if self._glob(case.id) or self._glob(case.full_name)}

    def _would_match(self, target_id: str, name: str) -> bool:
        id_ = case_id(target_id, name)
        if self._may_be_glob and (self._glob(id_) or self._glob(name)):
            return True
        return self._may_be_part and self.text in id_


def confined_to_named_packages(selection: Selection) -> Selection | None:
    """Return the selection for just the packages that it names, if all its patterns may be ids."""
    ids = list(map(Id.parse, selection.patterns))
    if not ids or selection.ids or not all(each.package and each.target for each in ids):
        return None
    names = tuple(filter(selection.wants_package, {each.package for each in ids}))
    return replace(selection, packages_select=names) if names else None


def catalog_of(ids: Iterable[str]) -> Catalog:
    """Return a catalog in which patterns can find cases of which only the ids are known."""
    cases: dict[Id, list[Case]] = {}
    for text in ids:
        id_ = Id.parse(text)
        cases.setdefault(id_._replace(name=''), []).append(Case(text, id_.target_id, '', id_.name))
    return Catalog(
        targets=tuple(
            Target(
                str(id_), id_.workspace, id_.package, id_.target, Command(''), cases=tuple(each)
            )
            for id_, each in cases.items()
        )
    )


def is_id(text: str, catalog: Catalog) -> bool:
    return text in catalog.targets_by_id or text in catalog.cases_by_id


def near_names(text: str, catalog: Catalog) -> list[str]:
    """Return the patterns that match something, and that `text` may be a misspelling of."""
    import difflib  # Only a mistake needs it.

    # A glob must match a whole name, which for a parameterised case has a prefix and a suffix.
    if '*' in text and Pattern(wider := f'*{text.strip("*")}*', catalog).ids:
        return [shlex.quote(wider)]
    names = {each for t in catalog.targets if t.cases for each in (t.id, t.name, t.package)}
    for case in itertools.islice(catalog.cases_by_id.values(), _MOST_COMPARED):
        names.update([case.id] if '::' in text else (case.full_name, case.suite, case.name))
    spellings = {name.lower(): name for name in sorted(names)}
    wanted = text.strip('*').lower()[:200]
    return [spellings[each] for each in difflib.get_close_matches(wanted, spellings, 3, 0.75)]


def file_and_line(text: str) -> tuple[str, int | None]:
    """Read FILE or FILE:LINE, also with a column and a colon as a compiler prints them."""
    parts = _FILE_AND_LINE.fullmatch(text)
    assert parts
    return os.path.normpath(parts[1]), int(parts[2]) if parts[2] else None


def _defined_in(cases: Collection[Case], pattern: str) -> set[str]:
    """Return the cases of a FILE, or those at or nearest above FILE:LINE."""
    path, line = file_and_line(pattern)
    files = {case.file for case in cases}
    files = {file for file in files if file == path or file.endswith(f'/{path}')}
    found = [case for case in cases if case.file in files] if files else []
    if line is None:
        return {case.id for case in found}
    nearest: dict[str, int] = {}
    for case in found:
        if nearest.get(case.file, 0) < case.line <= line:
            nearest[case.file] = case.line
    return {case.id for case in found if case.line == nearest.get(case.file)}
