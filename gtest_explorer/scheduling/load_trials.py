"""Finds out whether a quick case fails only while the CPUs are busy.

Such a case has a race, and loses it now and then, never always. So it runs many times, and a coin
decides each time whether the CPUs are kept busy. If that makes no difference to a case, its first
seven failures all fall on busy tries less than one time in a hundred.
"""

import random
import time
from collections import Counter
from collections.abc import Collection

from gtest_explorer.jobs import Job, Purpose
from gtest_explorer.model import inseparable
from gtest_explorer.plain_data import replace
from gtest_explorer.results import CaseResult
from gtest_explorer.scheduling.policies import runs_whole

FAILURES_NEEDED, _QUIET_TRIES_NEEDED = 7, 3
_MOST_TRIES, _MOST_SECONDS = 100, 30.0
# After this many busy tries without a failure, seven are out of reach.
_PATIENCE = 10


class LoadTrials:
    def __init__(self, plain: Job, results: Collection[CaseResult], suspects: set[str]) -> None:
        """`plain` is the process without any shortcut, and `results` are its own."""
        self._job = _narrowed(plain, suspects)
        ids = {case.id for case in self._job.cases}
        seconds = sum(each.duration for each in results if each.id in ids)
        self._open = suspects & ids if 2 * FAILURES_NEEDED * seconds < _MOST_SECONDS else set()
        self._failures: Counter[str] = Counter()
        self._tries = self._quiet_tries = self._busy_passes = 0
        self._deadline: float | None = None
        self._is_busy = False
        # The ids of the cases that have failed often enough; and of those that failed unloaded.
        self.proven: set[str] = set()
        self.refuted: set[str] = set()

    def next_job(self) -> Job | None:
        is_late = self._deadline is not None and time.monotonic() > self._deadline
        is_hopeless = self._tries >= _MOST_TRIES or self._busy_passes >= _PATIENCE
        if is_late or is_hopeless or not self._open:
            return None
        self._is_busy = random.random() < 0.5
        policy = replace(self._job.policy, busy_cpus=self._is_busy, needs_machine=True)
        return replace(self._job, policy=policy, purpose=Purpose.TRIAL)

    def note(self, wrong: set[str]) -> None:
        """Take in the ids of the cases that went wrong in the last job."""
        self._deadline = self._deadline or time.monotonic() + _MOST_SECONDS
        self._tries += 1
        if self._is_busy:
            self._failures.update(wrong & self._open)
            self._busy_passes = 0 if wrong & self._open else self._busy_passes + 1
        else:
            self._quiet_tries += 1
            self.refuted |= wrong
        if self._quiet_tries >= _QUIET_TRIES_NEEDED:
            self.proven |= {id_ for id_ in self._open if self._failures[id_] >= FAILURES_NEEDED}
        self.proven -= self.refuted
        self._open -= self.proven | self.refuted


def _narrowed(job: Job, ids: set[str]) -> Job:
    """Return the smallest job that runs those cases."""
    if runs_whole(job.target, job.policy) or job.target.binary.keeps_cases_together:
        return job
    groups = (each for each in inseparable(job.cases) if any(case.id in ids for case in each))
    return job.with_cases(case for each in groups for case in each)
