"""The rows of the test tree, and the totals that each group of cases shows."""

from collections import Counter
from collections.abc import Collection, Iterator

from gtest_explorer.model import Case, Catalog, Listing
from gtest_explorer.plain_data import dataclass, field, replace
from gtest_explorer.rqt.explorer.state.latest_results import LatestResults
from gtest_explorer.rqt.widgets.states import BAD_STATES, STATES
from gtest_explorer.selection.grouping import Kind, Node, build_tree
from gtest_explorer.selection.patterns import Pattern

# A view lays out every row of an open group, so a longer one is folded into ranges.
MAX_CHILDREN = 500
Path = tuple[str, ...]


@dataclass(frozen=True)
class TreeChoices:
    """How the user wants the tree grouped and filtered. Empty values mean the defaults."""

    group_by: str = ''
    nest_by: str = ''
    search: str = ''
    # Show only the cases in these states; if empty, show all.
    states: frozenset[str] = frozenset()
    # `duration` or `status`; otherwise the rows stay in the order of the listing.
    sort_by: str = ''

    @property
    def narrows(self) -> bool:
        return bool(self.search.strip() or self.states)


@dataclass(slots=True)
class Totals:
    """How many cases at or below a row are in each state, and their summed duration."""

    counts: Counter[str] = field(default_factory=Counter)
    duration: float = 0.0
    # An error was reported for something in this group, even if all its cases passed.
    has_error: bool = False

    @property
    def state(self) -> str:
        """The state for the row's icon. An error keeps a group of passes from looking green."""
        state = next((each for each in STATES if self.counts[each]), 'not_run')
        return 'errored' if self.has_error and state not in ('running', *BAD_STATES) else state


@dataclass(eq=False, slots=True)
class Item:
    """One row of the tree: a grouping Node, its position, and its cached totals."""

    node: Node
    parent: 'Item | None' = None
    row: int = 0
    children: list['Item'] | tuple[()] = ()
    # A cache for `totals_of`: None until computed, and again when a case below changes.
    totals: Totals | None = None

    @property
    def path(self) -> Path:
        """A key that finds this row again after the tree is rebuilt.

        A case's key is its id. A group's is the kinds and labels from the root down to it, so
        it holds only while the grouping stays the same.
        """
        if self.node.case:
            return (self.node.case.id,)
        return (
            (*self.parent.path, f'{self.node.kind.value} {self.node.label}') if self.parent else ()
        )


class Tree:
    """The rows for one Listing and TreeChoices, with groups by path and cases by id."""

    def __init__(self, listing: Listing, choices: TreeChoices, latest: LatestResults) -> None:
        """Build the rows. Slow for many cases, and safe to call off the GUI thread."""
        self.by_path: dict[Path, Item] = {}
        self.by_id: dict[str, Item] = {}
        self._groups: list[Item] = []
        nodes = build_tree(_filtered(listing, choices, latest), choices.group_by, choices.nest_by)
        for node in nodes:
            _arrange(node, choices.sort_by, latest)
        self.root = self._add_item(Node(Kind.WORKSPACE, '', nodes), None, 0)

    def find(self, path: Path) -> Item | None:
        """Return the group or case with that `Item.path`, if it is in this tree."""
        return self.by_path.get(path) or self.by_id.get(path[0])

    def invalidate_totals(self, ids: Collection[str] | None) -> None:
        """Drop the cached totals of the groups above these cases, or of all if given None."""
        for item in self._groups if ids is None else ():
            item.totals = None
        for case in filter(None, map(self.by_id.get, ids or ())):
            group = case.parent
            while group and group.totals:
                group.totals, group = None, group.parent

    def _add_item(self, node: Node, parent: Item | None, row: int) -> Item:
        """Create and index the rows for `node` and all below it, and return the top one."""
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
    """Return a row's totals, and cache them if it is a group.

    `error_subjects` holds the subject of each problem that is an error. A group is marked if it
    contains one of them, and a workspace's row is marked if there is any at all.
    """
    if item.totals:
        return item.totals
    if case := item.node.case:
        verdict = latest.verdict(case)
        return Totals(Counter([verdict.state]), verdict.duration)
    cases = [child.node.case for child in item.children if child.node.case]
    verdicts = list(map(latest.verdict, cases))
    totals = Totals(Counter(v.state for v in verdicts), sum(v.duration for v in verdicts))
    if error_subjects:
        totals.has_error = any(id_ in error_subjects for id_ in _problem_subjects(item, cases))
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
    """Yield the ids of the targets and the package whose errors mark this group."""
    if target := item.node.target:
        yield from (target.id, target.package_id)
    yield from {case.target_id for case in cases}


def _arrange(node: Node, sort_by: str, latest: LatestResults) -> float:
    """Merge each folder that is an only child into its parent, and sort. Return the node's key."""
    while len(node.children) == 1 and (only := node.children[0]).kind is Kind.FOLDER:
        node.label += f'/{only.label}' if node.kind is Kind.FOLDER else ''
        node.children = only.children
    if node.case:
        verdict = latest.settled(node.case)
        return -verdict.duration if sort_by == 'duration' else STATES.index(verdict.state)
    keys = {
        each: _arrange(each, sort_by, latest) for each in node.children if sort_by or not each.case
    }
    if sort_by:
        node.children.sort(key=keys.__getitem__)
    return sum(keys.values()) if sort_by == 'duration' else min(keys.values(), default=0)


def _searched(listing: Listing, text: str) -> set[str]:
    """Return the ids of the cases that match any of the command line's patterns in `text`.

    Failing that, a pattern may be in any letter case, or be a part of a source's path.
    """
    groups = listing.cases_by_target()
    targets = (replace(each, cases=tuple(groups.get(each.id, ()))) for each in listing.targets)
    catalog = Catalog(targets=tuple(targets))

    def matches(word: str) -> set[str]:
        lower = word.lower()
        return Pattern(word, catalog).ids or {
            case.id
            for case in listing.cases
            if lower in case.id.lower() or ('/' in word and word in case.file)
        }

    return matches(text) or set().union(*map(matches, text.split() if ' ' in text else ()))


def _folded_children(node: Node) -> list[Node]:
    """Return the node's children, grouped into ranges if there are more than MAX_CHILDREN."""
    if len(node.children) <= MAX_CHILDREN:
        return node.children
    starts = range(0, len(node.children), MAX_CHILDREN)
    pages = [node.children[start : start + MAX_CHILDREN] for start in starts]
    ranges = [Node(Kind.PART, f'{page[0].label} … {page[-1].label}', page) for page in pages]
    return _folded_children(replace(node, children=ranges))


def _filtered(listing: Listing, choices: TreeChoices, latest: LatestResults) -> Listing:
    """Return the part of `listing` that matches the search and the chosen states."""
    if not choices.narrows:
        return listing
    cases = listing.cases
    if text := choices.search.strip():
        ids = _searched(listing, text)
        cases = tuple(case for case in cases if case.id in ids)
    if choices.states:
        cases = tuple(case for case in cases if latest.settled(case).state in choices.states)
    shown = {case.target_id for case in cases}
    targets = tuple(target for target in listing.targets if target.id in shown)
    return replace(listing, cases=cases, targets=targets)
