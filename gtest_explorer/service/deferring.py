"""Decides when a run may serve as its own listing, and keeps the cases that it then finds."""

import time
from collections.abc import Iterable

from gtest_explorer.discovery.discoverer import Discoverer
from gtest_explorer.kinds import KINDS
from gtest_explorer.model import CaseList, Catalog, Mode, Problem, Target
from gtest_explorer.options import RunOptions, Selection
from gtest_explorer.plain_data import replace
from gtest_explorer.settings.model import Settings


def needs_no_case_lists(
    selection: Selection, options: RunOptions, workspaces: Iterable[Settings]
) -> bool:
    """Return whether the run has all cases of its packages, and treats them all alike.

    Only the options that are named here are known not to depend on single cases.
    """
    whole = replace(selection, packages_select=(), packages_skip=(), strict=False, all_kinds=False)
    plain = replace(options, timeout=None, allow_stale=False, no_cache=False)
    return (whole, plain) == (Selection(), RunOptions()) and all(
        each.mode is Mode.AUTO
        and set(selection.chosen_kinds or each.kinds) == set(KINDS)
        and not (each.overrides or each.cache or each.shared_cache)
        for each in workspaces
    )


class RunTargets:
    """One run's targets and cases. A deferred target is replaced before any of its results."""

    def __init__(self, catalog: Catalog, discoverer: Discoverer) -> None:
        self._discoverer = discoverer
        self._began = time.time_ns()
        self.by_id = dict(catalog.targets_by_id)
        self.cases = dict(catalog.cases_by_id) if catalog.has_deferred else catalog.cases_by_id

    def list_deferred(
        self, target_id: str, case_list: CaseList | None
    ) -> tuple[Target, list[Problem]]:
        """Give a target the cases that its process has named. Without those, ask it now."""
        target, problems = self._discoverer.list_deferred(
            self.by_id[target_id], case_list, self._began
        )
        self.cases.update({case.id: case for case in target.cases})
        self.by_id[target_id] = target
        return target, problems
