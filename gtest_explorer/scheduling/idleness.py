"""Notices a run whose tests mostly wait, and which `-j auto` would shorten."""

from gtest_explorer.jobs import Job, Outcome
from gtest_explorer.results import JobRecord, Summary
from gtest_explorer.system.limits import MOST_PROCESSES_PER_CPU

_LEAST_SAVING_SECONDS = 3.0


class Idleness:
    def __init__(self) -> None:
        self._seconds = self._cpu_seconds = 0.0
        # The longest case, and all the work that cannot overlap.
        self._longest = self._in_turn = 0.0

    def add(self, job: Job, record: JobRecord, outcome: Outcome) -> None:
        policy = job.policy
        self._seconds += sum(each.duration for each in outcome.results)
        self._cpu_seconds += record.cpu_seconds
        self._longest = max([self._longest, *(each.duration for each in outcome.results)])
        if policy.locks or policy.keeps_apart or job.target.rules.serial:
            self._in_turn += record.duration

    def hint(self, summary: Summary) -> str:
        best = max(
            self._longest,
            self._in_turn,
            2 * self._cpu_seconds / summary.slots,
            self._seconds / (summary.slots * MOST_PROCESSES_PER_CPU),
        )
        best *= 2  # Jobs never divide so evenly.
        if min(summary.duration, self._seconds) - best < max(
            _LEAST_SAVING_SECONDS, summary.duration / 3
        ):
            return ''
        return 'these tests mostly wait, so `-j auto` would run them sooner'
