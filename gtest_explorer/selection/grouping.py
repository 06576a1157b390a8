"""Arranges cases in a tree, for the terminal and the panels alike."""

import os
from collections.abc import Callable, Iterator
from enum import Enum

from gtest_explorer.model import GLOBAL_NAMESPACE, Case, Grouping, Listing, Target
from gtest_explorer.plain_data import dataclass, field, replace
from gtest_explorer.settings.split_by import cutter

GROUP_BY = ('executable', 'namespace', 'name')
NEST_BY = ('folder', 'suite', 'split')


class Kind(Enum):
    WORKSPACE = 'workspace'
    PACKAGE = 'package'
    TARGET = 'target'
    NAMESPACE = 'namespace'
    FOLDER = 'folder'
    SUITE = 'suite'
    PART = 'part'
    CASE = 'case'


Level = tuple[Kind, str]


@dataclass(eq=False, slots=True)
class Node:
    """One row of the tree: a case, or a group of rows."""

    kind: Kind
    label: str
    children: list['Node'] = field(default_factory=list)
    case: Case | None = None
    target: Target | None = None

    def cases(self) -> Iterator[Case]:
        if self.case:
            yield self.case
        for child in self.children:
            yield from child.cases()

    def empty_targets(self) -> Iterator[Target]:
        """Yield the targets here that are unbuilt, broken or without a case."""
        if self.kind is Kind.TARGET and self.target and not self.children:
            yield self.target
        for child in self.children if self.kind in (Kind.WORKSPACE, Kind.PACKAGE) else ():
            yield from child.empty_targets()


def build_tree(listing: Listing, group_by: str = '', nest_by: str = '') -> list[Node]:
    """Return a node for each workspace. An empty choice leaves it to each target's settings."""
    top = Node(Kind.WORKSPACE, '')
    groups: dict[tuple[Level, ...], Node] = {(): top}

    def group(path: tuple[Level, ...]) -> Node:
        if path not in groups:
            groups[path] = Node(*path[-1])
            group(path[:-1]).children.append(groups[path])
        return groups[path]

    cases = listing.cases_by_target()
    for target in listing.targets:
        grouping = replace(
            target.grouping,
            group_by=group_by or target.grouping.group_by,
            nest_by=nest_by or target.grouping.nest_by,
        )
        root: tuple[Level, ...] = ((Kind.WORKSPACE, target.workspace),)
        if grouping.group_by == 'executable' or target.id not in cases:
            root += ((Kind.PACKAGE, target.package), (Kind.TARGET, target.name))
            group(root).target = target
        parents: dict[tuple[object, ...], Node] = {}
        split = _splitter(grouping)
        for case in cases.get(target.id, ()):
            *parts, label = split(case)
            key = (case.namespace, case.file, *parts)
            if key not in parents:
                parents[key] = group(root + _levels(case, parts, target, grouping))
            parents[key].children.append(Node(Kind.CASE, label, case=case, target=target))
    return top.children


def _splitter(grouping: Grouping) -> Callable[[Case], list[str]]:
    """Return the function that cuts a case's name into groups and a label."""
    if grouping.nest_by != 'split':
        return lambda case: [case.suite, case.name] if case.suite else _scopes(case)
    cut = cutter(grouping.split_by, grouping.split_is_regex)
    return lambda case: [part for part in cut(case.full_name) if part] or [case.full_name]


def _scopes(case: Case) -> list[str]:
    """Cut a name such as `test/test_arm.py::Joint::test_limit[a::b]` into its scopes."""
    head, bracket, parameters = case.name.partition('[')
    first, *others = head.split('::')
    scopes = [os.path.basename(first) if case.file.endswith(f'/{first}') else first, *others]
    scopes[-1] += bracket + parameters
    return scopes if all(scopes) else [case.name]


def _levels(case: Case, parts: list[str], target: Target, grouping: Grouping) -> tuple[Level, ...]:
    levels: list[Level] = []
    if grouping.group_by == 'namespace':
        levels += [(Kind.NAMESPACE, name) for name in _namespaces(case)]
    if grouping.nest_by == 'folder':
        levels += [(Kind.FOLDER, name) for name in _folders(case, target)]
    kind = Kind.PART if grouping.nest_by == 'split' else Kind.SUITE
    return (*levels, *((kind, part) for part in parts))


def _namespaces(case: Case) -> list[str]:
    if case.namespace == GLOBAL_NAMESPACE:
        return ['Global namespace']
    return case.namespace.split('::') if case.namespace else ['Unknown namespace']


def _folders(case: Case, target: Target) -> list[str]:
    folder = os.path.dirname(case.file)
    if not folder or folder == target.source_directory:
        return []
    inside = folder.removeprefix(target.source_directory.rstrip('/') + '/')
    return inside.split('/') if target.source_directory and inside != folder else [folder]
