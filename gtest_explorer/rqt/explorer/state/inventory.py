"""The server's tests, with indexes."""

from collections import Counter
from collections.abc import Collection, Iterator

from gtest_explorer.ids import target_of
from gtest_explorer.model import Case, Listing
from gtest_explorer.plain_data import dataclass, field
from gtest_explorer.results import CaseResult


@dataclass(frozen=True)
class Inventory:
    """The server's Listing, with indexes that are too slow to build on the GUI thread."""

    listing: Listing = field(default_factory=Listing)
    # By source file, then by line.
    cases_by_line: dict[str, dict[int, list[Case]]] = field(default_factory=dict)
    # The number of cases, by target id.
    target_sizes: Counter[str] = field(default_factory=Counter)
    # The ids of the placeholder cases, by target id.
    placeholders: dict[str, list[str]] = field(default_factory=dict)

    @classmethod
    def of(cls, listing: Listing) -> 'Inventory':
        """Build the indexes for `listing`."""
        inventory = cls(listing, target_sizes=Counter(case.target_id for case in listing.cases))
        for case in listing.cases:
            lines = inventory.cases_by_line.setdefault(case.file, {})
            lines.setdefault(case.line, []).append(case)
            if case.is_placeholder:
                inventory.placeholders.setdefault(case.target_id, []).append(case.id)
        return inventory

    def without_rows(self, results: list[CaseResult]) -> Iterator[tuple[CaseResult, list[str]]]:
        """Yield each result that has replaced a placeholder, with its target's placeholders."""
        for result in results if self.placeholders else ():
            ids = self.placeholders.get(target_of(result.id))
            if ids and result.id not in ids:
                yield result, ids

    def ids_of(self, cases: Collection[Case]) -> tuple[str, ...]:
        """Return ids that select `cases`.

        If all of a target's cases are among them, the target's id stands for them, so that
        cases added since the last discovery run too.
        """
        counts = Counter(case.target_id for case in cases)
        complete = {id_ for id_, count in counts.items() if count == self.target_sizes[id_]}
        return (*complete, *(case.id for case in cases if case.target_id not in complete))
