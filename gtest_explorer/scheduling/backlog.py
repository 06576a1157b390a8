"""A run's jobs that are ready to start, most urgent first."""

import heapq
import itertools
from collections import Counter
from collections.abc import Callable, Iterable

from gtest_explorer.jobs import Job, Policy, Purpose
from gtest_explorer.model import Mode
from gtest_explorer.scheduling.resources import A_CPU, Grant, Refusal

Priority = tuple[float, ...]
# The search for a job that needs less CPU time ends here, or each start would go through all.
_MOST_TOO_HEAVY = 8
_Lane = tuple[str, Policy]


class Backlog:
    """A priority queue of jobs, in lanes.

    The jobs of one target and policy share a lane. They need the same resources, so when the first
    is refused, the others need not be asked.
    """

    def __init__(self, priority: Callable[[Job], Priority]) -> None:
        self._priority = priority
        self._order = itertools.count()
        self._lanes: dict[_Lane, list[tuple[Priority, int, Job]]] = {}
        # The head of each lane, among old heads that `take` throws away.
        self._heads: list[tuple[Priority, int, _Lane]] = []
        self._waited_for: dict[_Lane, str] = {}
        # By package, how many jobs of each stage wait for their first start.
        self._stages: dict[str, Counter[int]] = {}

    def add(self, jobs: Iterable[Job]) -> None:
        for job in jobs:
            key = job.target.id, job.policy
            lane = self._lanes.setdefault(key, [])
            entry = self._priority(job), next(self._order), job
            heapq.heappush(lane, entry)
            self._count(job, 1)
            if lane[0] is entry:
                heapq.heappush(self._heads, (entry[0], entry[1], key))

    def take(self, acquire: Callable[[Job], Grant | Refusal]) -> tuple[Job, Grant, str] | None:
        """Return the first job that can start, its grant, and what it had to wait for."""
        refused = []
        taken, patience = None, _MOST_TOO_HEAVY
        while self._heads and patience and not taken:
            head = _, number, key = heapq.heappop(self._heads)
            lane = self._lanes.get(key)
            if not lane or lane[0][1] != number:
                continue
            grant = acquire(lane[0][2])
            if isinstance(grant, Refusal):
                self._waited_for[key] = grant.waits_for
                refused.append(head)
                patience -= grant.waits_for is A_CPU
                continue
            taken = heapq.heappop(lane)[2], grant, self._waited_for.pop(key, '')
            self._count(taken[0], -1)
            if lane:
                heapq.heappush(self._heads, (lane[0][0], lane[0][1], key))
            else:
                del self._lanes[key]
        for head in refused:
            heapq.heappush(self._heads, head)
        return taken

    def is_ahead_of_turn(self, job: Job) -> bool:
        """Return whether a job of its package and of an earlier stage is waiting."""
        stages = self._stages.get(job.target.package_id)
        return bool(stages and job.purpose is Purpose.CASES and job.policy.stage > min(stages))

    def _count(self, job: Job, change: int) -> None:
        if job.purpose is Purpose.CASES and job.policy.mode is Mode.AUTO:
            stages = self._stages.setdefault(job.target.package_id, Counter())
            stages[job.policy.stage] += change
            if not stages[job.policy.stage]:
                del stages[job.policy.stage]

    def drain(self) -> list[Job]:
        """Remove and return all jobs, in the order in which they were added."""
        entries = sorted((e for lane in self._lanes.values() for e in lane), key=lambda e: e[1])
        self._lanes, self._heads, self._stages = {}, [], {}
        return [job for _, _, job in entries]

    def __bool__(self) -> bool:
        return bool(self._lanes)
