"""Decides which packages a selection needs, before its cases may exist."""

import os
import re

from gtest_explorer.discovery.builds.records import BuildRecords
from gtest_explorer.discovery.builds.rules import reachable
from gtest_explorer.ids import target_of
from gtest_explorer.model import Target
from gtest_explorer.options import Selection
from gtest_explorer.selection.affected import reach_of_changes
from gtest_explorer.selection.patterns import Pattern
from gtest_explorer.selection.places import resolve
from gtest_explorer.selection.selector import select
from gtest_explorer.system.files import is_within, text_of


def scope_of(selection: Selection, records: BuildRecords) -> set[str]:
    """Return the ids of the packages whose tests may run."""
    catalog = records.catalog
    admitted = {
        id_ for id_, each in records.packages.items() if selection.wants_package(each.name)
    }
    if selection.only_affected:
        reach = reach_of_changes(records, selection.since)
        affected = (records.package_of(t) for t in catalog.targets if reach.why(t))
        admitted &= {*reach.packages, *(each.id for each in affected if each)}
    if not (selection.patterns or selection.ids or selection.only_targets is not None):
        return admitted
    # A filter by name or label is ignored here, as the build may add cases that it selects.
    plain = Selection(selection.patterns, selection.ids, only_targets=selection.only_targets)
    plain = resolve(plain, records).selection
    targets = list(select(catalog, plain).targets)
    whole = {id_ for text in selection.patterns for id_ in _packages_at(text, records)}
    for text in plain.patterns:
        if owner := catalog.targets_by_id.get(target_of(text)):
            targets.append(owner)
        elif not Pattern(text, catalog).ids:
            whole |= _packages_named_by(text, records) or admitted
        elif not os.path.isabs(text):
            targets += [t for t in catalog.targets if _may_have_gained(t, text, records)]
    targets += [t for t in catalog.targets if t.package_id in whole]
    owners = {package.id for package in map(records.package_of, targets) if package}
    return (whole | owners) & admitted


def _packages_at(text: str, records: BuildRecords) -> set[str]:
    """Return the packages in a folder, which may have no tests until they are built."""
    if not (os.path.isabs(text) and os.path.isdir(text)):
        return set()
    return {
        i for i, each in records.packages.items() if is_within(records.real(each.source), text)
    }


def _packages_named_by(text: str, records: BuildRecords) -> set[str]:
    """Return the packages to which a pattern is confined; none if it may match anywhere."""
    if (head := text.partition('/')[0]) in records.packages:
        return {head}
    if not os.path.exists(path := text.partition(':')[0]):
        return set()
    path = os.path.realpath(path)
    return _packages_at(path, records) or {each.id for each in records.owners_of(path)}


def _may_have_gained(target: Target, pattern: str, records: BuildRecords) -> bool:
    """Return whether a source that is newer than the program has the pattern's last word."""
    program = records.program_of(target)
    if not (package := records.builder_of(program)):
        return False
    word = ['', *re.findall(r'[^\W\d]\w*', re.sub(r'\[.*?\]', '*', pattern))][-1]
    graph, built = records.graph(package), records.modified(program)
    return any(
        records.modified(path) > built and word in text_of(path)
        for path in reachable([program], graph.inputs)
        if graph.is_only_compiled(path)
    )
