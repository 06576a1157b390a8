"""Works out which CTest fixtures a run needs, and the order that they and DEPENDS impose."""

from collections.abc import Collection, Iterable

from gtest_explorer.model import Target
from gtest_explorer.plain_data import dataclass, field


@dataclass(frozen=True)
class Ordering:
    """Which targets wait for which."""

    # The ids that must have ended before each id starts.
    after: dict[str, set[str]] = field(default_factory=dict)
    # For each target, the fixture set-ups that must have passed before it.
    set_up_by: dict[str, set[str]] = field(default_factory=dict)


def needed_fixtures(
    targets: list[Target], complete: Collection[str], fixtures: Iterable[Target]
) -> list[Target]:
    """Return the set-up and clean-up tests that `targets` require, directly or through others.

    A fixture among the `complete` targets runs anyway, and is not added again.
    """
    selected = {(t.package_id, n) for t in targets if t.id in complete for n in t.ctest_names}
    unused = [f for f in fixtures if (f.package_id, min(f.ctest_names)) not in selected]
    needed: list[Target] = []
    asking = targets
    while asking:
        required = {(t.package_id, name) for t in asking for name in t.rules.fixtures_required}
        asking = [
            fixture
            for fixture in unused
            if any(
                (fixture.package_id, name) in required
                for name in fixture.rules.fixtures_setup | fixture.rules.fixtures_cleanup
            )
        ]
        needed += asking
        unused = [fixture for fixture in unused if fixture not in asking]
    return needed


def make_ordering(targets: Iterable[Target]) -> Ordering:
    packages: dict[str, list[Target]] = {}
    for target in targets:
        packages.setdefault(target.package_id, []).append(target)
    ordering = Ordering()
    for package in packages.values():
        for target in package:
            rules = target.rules
            if not (rules.depends or rules.fixtures_required or rules.fixtures_cleanup):
                continue
            others = [other for other in package if other is not target]
            set_ups = {o.id for o in others if o.rules.fixtures_setup & rules.fixtures_required}
            ordering.set_up_by[target.id] = set_ups
            ordering.after[target.id] = set_ups | {
                other.id
                for other in others
                if other.ctest_names & rules.depends
                or rules.fixtures_cleanup
                & (other.rules.fixtures_required | other.rules.fixtures_setup)
            }
    return ordering
