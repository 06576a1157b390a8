"""The rows of the test tree, with their results rolled up."""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace

from gtest_explorer.grouping import Kind, Node, build_tree
from gtest_explorer.model import Case, Listing
from gtest_explorer.rqt.explorer.state.latest_results import LatestResults
from gtest_explorer.rqt.widgets.states import BAD_STATES, STATES

# A view lays out every row of an open group, so a longer one is folded into ranges.
MAX_CHILDREN = 500
Path = tuple[str, ...]


@dataclass(frozen=True)
class TreeChoices:
    group_by: str = ''
    nest_by: str = ''
    search: str = ''
    # None of them means any.
    states: frozenset[str] = frozenset()


@dataclass(slots=True)
class Totals:
    counts: Counter[str] = field(default_factory=Counter)
    duration: float = 0.0
    # A problem concerns it, whatever its cases say.
    has_error: bool = False

    @property
    def state(self) -> str:
        state = next((each for each in STATES if self.counts[each]), 'not_run')
        return 'errored' if self.has_error and state not in ('running', *BAD_STATES) else state


@dataclass(eq=False, slots=True)
class Item:
    node: Node
    parent: 'Item | None' = None
    row: int = 0
    children: list['Item'] | tuple[()] = ()
    # None until they are needed, and after a change below.
    totals: Totals | None = None

    @property
    def path(self) -> Path:
        """Names it in any tree of the same grouping; a case, in any tree at all."""
        if self.node.case:
            return (self.node.case.id,)
        return (
            (*self.parent.path, f'{self.node.kind.value} {self.node.label}') if self.parent else ()
        )


class Tree:
    def __init__(self, listing: Listing, choices: TreeChoices, latest: LatestResults) -> None:
        """Slow for a large listing, and safe to call off the GUI thread."""
        self.by_path: dict[Path, Item] = {}
        self.by_id: dict[str, Item] = {}
        self._groups: list[Item] = []
        nodes = build_tree(_filtered(listing, choices, latest), choices.group_by, choices.nest_by)
        self.root = self._add_item(Node(Kind.WORKSPACE, '', nodes), None, 0)

    def find(self, path: Path) -> Item | None:
        return self.by_path.get(path) or self.by_id.get(path[0])

    def invalidate_totals(self, ids: Collection[str] | None) -> None:
        for item in self._groups if ids is None else ():
            item.totals = None
        for case in filter(None, map(self.by_id.get, ids or ())):
            group = case.parent
            while group and group.totals:
                group.totals, group = None, group.parent

    def _add_item(self, node: Node, parent: Item | None, row: int) -> Item:
        item = Item(node, parent, row)
        if node.case:
            self.by_id[node.case.id] = item
            return item
        self._groups.append(item)
        self.by_path[item.path] = item
        item.children = [
            self._add_item(each, item, row) for row, each in enumerate(_folded_children(node))
        ]
        return item


def totals_of(item: Item, latest: LatestResults, error_subjects: Collection[str]) -> Totals:
    """`error_subjects` holds the subjects of the problems that are errors."""
    if item.totals:
        return item.totals
    if case := item.node.case:
        verdict = latest.verdict(case)
        return Totals(Counter([verdict.state]), verdict.duration)
    cases = [child.node.case for child in item.children if child.node.case]
    verdicts = list(map(latest.verdict, cases))
    totals = Totals(Counter(v.state for v in verdicts), sum(v.duration for v in verdicts))
    if error_subjects:
        totals.has_error = any(
            subject in error_subjects for subject in _problem_subjects(item, cases)
        )
        totals.has_error |= item.node.kind is Kind.WORKSPACE
    for child in item.children if len(cases) < len(item.children) else ():
        if not child.node.case:
            part = totals_of(child, latest, error_subjects)
            totals.counts.update(part.counts)
            totals.duration += part.duration
            totals.has_error |= part.has_error
    item.totals = totals
    return totals


def _problem_subjects(item: Item, cases: list[Case]) -> Iterator[str]:
    if target := item.node.target:
        yield from (target.id, target.package_id)
    yield from {case.target_id for case in cases}


def _folded_children(node: Node) -> list[Node]:
    if len(node.children) <= MAX_CHILDREN:
        return node.children
    pages = [
        node.children[start : start + MAX_CHILDREN]
        for start in range(0, len(node.children), MAX_CHILDREN)
    ]
    ranges = [Node(Kind.PART, f'{page[0].label} … {page[-1].label}', page) for page in pages]
    return _folded_children(replace(node, children=ranges))


def _filtered(listing: Listing, choices: TreeChoices, latest: LatestResults) -> Listing:
    if not (choices.search.strip() or choices.states):
        return listing
    cases = listing.cases
    for word in choices.search.lower().split():
        cases = tuple(case for case in cases if word in case.id.lower())
    if choices.states:
        cases = tuple(case for case in cases if latest.verdict(case).state in choices.states)
    shown = {case.target_id for case in cases}
    targets = tuple(target for target in listing.targets if target.id in shown)
    return replace(listing, cases=cases, targets=targets)
