"""Follows the process of a deferred target, which lists its cases as it runs them."""

import time
from collections.abc import Callable
from typing import cast

from gtest_explorer.frameworks.protocol import ListingMonitor, Monitor
from gtest_explorer.jobs import Ending, Job, Listed, Placement
from gtest_explorer.model import TargetState
from gtest_explorer.plain_data import replace


class DeferredProcess:
    """Like any listing, it has a limit on the time in which it must get to its cases."""

    def __init__(self, job: Job, monitor: Monitor, placement: Placement) -> None:
        self._monitor = cast(ListingMonitor, monitor)
        self._is_cancelled: Callable[[], bool] = placement.should_stop
        self._list_cases = placement.list_cases
        seconds = job.policy.listing_seconds
        self._deadline = time.monotonic() + seconds if seconds else None
        # Whether it was ended at that limit, before any of its cases had begun.
        self._was_too_slow = False
        # Whether it has served only as a listing, so that the job has yet to run.
        self.must_run_again = False
        self.has_nothing_to_judge = False
        self.placement = replace(placement, should_stop=self._should_stop)

    def listed(self, ending: Ending) -> Listed | None:
        """Return the job with its cases. None if the run was cancelled before they were known."""
        case_list = None if self._was_too_slow else self._monitor.case_list(ending)
        if not self._list_cases or (not case_list and self._is_cancelled()):
            return None
        listed = self._list_cases(case_list)
        self._monitor.adopt(listed.job)
        target = listed.job.target
        if target.state is TargetState.BROKEN:
            # The listing's error says why, unless this process got further than that one.
            self.has_nothing_to_judge = not self._monitor.knows_its_cases
        elif self._was_too_slow or (case_list and target.binary.why_whole):
            self.must_run_again = self.has_nothing_to_judge = True
        return listed

    def _should_stop(self) -> bool:
        if self._deadline and time.monotonic() > self._deadline:
            self._deadline, self._was_too_slow = None, not self._monitor.knows_its_cases
        return self._was_too_slow or self._is_cancelled()
