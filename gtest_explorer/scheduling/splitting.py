"""Estimates how long jobs take, and splits the long ones so that slots finish together."""

import heapq
import itertools
from collections.abc import Collection, Iterator, Mapping, Sequence

from gtest_explorer.ids import targets_of
from gtest_explorer.jobs import Job
from gtest_explorer.model import Case, Target, inseparable
from gtest_explorer.plain_data import replace
from gtest_explorer.scheduling.prefixes import MANY_CASES

# A split must save this many seconds to be worth a second start-up.
LEAST_SAVING = 0.5
# A target may overfill its slot by this factor before it is split.
_TOLERANCE = 1.1
# For a target that has never run: a case, and one that starts a launch.
_UNKNOWN_SECONDS, _UNKNOWN_LAUNCH_SECONDS = 0.1, 2.0
_SECONDS_PER_COMPARISON = 3e-8
# Google Test reports whole milliseconds, and mostly none.
_MIN_SECONDS = 5e-6


class Estimates:
    """Recorded durations. A case without one counts as the mean of its target's others."""

    def __init__(self, durations: Mapping[str, float]) -> None:
        self._durations = durations
        # For each target, how many of its cases have a duration, and their sum.
        self._known: dict[str, tuple[int, float]] = {}
        seconds = iter(durations.values())
        for target_id, alike in itertools.groupby(targets_of(durations)):
            (count, total), more = self._known.get(target_id, (0, 0.0)), len(list(alike))
            self._known[target_id] = count + more, total + sum(itertools.islice(seconds, more))

    def of(self, target: Target, cases: Sequence[Case]) -> list[float]:
        """Return the seconds that each of these cases is expected to take."""
        count, total = self._known.get(target.id, (0, 0.0))
        if target.binary.is_deferred:
            return [_UNKNOWN_SECONDS * target.binary.case_count for _ in cases]
        if not count:
            return [_UNKNOWN_LAUNCH_SECONDS if c.together else _UNKNOWN_SECONDS for c in cases]
        mean = total / count
        return [self._durations.get(case.id, mean) + _MIN_SECONDS for case in cases]

    def known_count(self, target: Target) -> int:
        return self._known.get(target.id, (0, 0.0))[0]


def deal_round_robin(job: Job, count: int) -> list[Job]:
    """Return up to `count` jobs that share the job's cases. Very many go in blocks."""
    groups = inseparable(job.cases)
    if (count := min(count, len(groups))) <= 1:
        return [job]
    if (size := -(-len(groups) // count)) >= MANY_CASES:
        shares = [groups[n : n + size] for n in range(0, len(groups), size)]
    else:
        shares = [groups[start::count] for start in range(count)]
    return [job.with_cases(itertools.chain.from_iterable(each)) for each in shares]


def balance(
    jobs: list[Job],
    splittable: Collection[str],
    other_work: float,
    estimates: Estimates,
    slots: int,
) -> list[Job]:
    """Return the jobs, with each one split that would otherwise end long after the others.

    Only jobs of the `splittable` targets are split. `other_work` is the seconds of all other jobs.
    """
    fair_share = (other_work + sum(job.estimate for job in jobs)) / slots
    loads = [other_work / slots] * slots
    balanced = []
    for job in sorted(jobs, key=lambda job: -job.estimate):
        loads.sort()
        fits = loads[0] + job.estimate <= fair_share * _TOLERANCE
        if fits or job.target.id not in splittable or not is_worth_splitting(job, estimates):
            loads[0] += job.estimate
            balanced.append(job)
            continue
        count, room = 0, 0.0
        while count < min(slots, len(job.cases)) and room < job.estimate:
            room += fair_share * _TOLERANCE - loads[count]
            count += 1
        groups, loads[:count] = _deal(job, loads[:count], estimates)
        balanced += _split(job, groups, estimates)
    return balanced


def with_fragile_apart(
    jobs: list[Job], splittable: Collection[str], fragile: Collection[str], estimates: Estimates
) -> Iterator[Job]:
    """Yield the jobs, split so that only the fragile cases hold the room that they need."""
    for job in jobs:
        sturdy: list[Case] = []
        weak: list[Case] = []
        if job.policy.needs_room and job.target.id in splittable:
            for group in inseparable(job.cases):
                (weak if any(case.id in fragile for case in group) else sturdy).extend(group)
        if sum(estimates.of(job.target, sturdy)) < LEAST_SAVING:
            yield job
        else:
            rest, apart = _split(job, [sturdy, weak], estimates)
            yield from (replace(rest, policy=replace(rest.policy, needs_room=False)), apart)


def slice_job(job: Job, seconds: float, estimates: Estimates) -> list[Job]:
    """Cut off a first part that should end within `seconds`, and so free its slot soon."""
    ends = itertools.accumulate(estimates.of(job.target, job.cases))
    count = max(1, sum(1 for _ in itertools.takewhile(lambda end: end <= seconds, ends)))
    while (
        count < len(job.cases) and job.cases[count].together == job.cases[count - 1].together != ''
    ):
        count += 1
    if len(job.cases) - count <= 1:
        return [job]
    return _split(job, [job.cases[:count], job.cases[count:]], estimates)


def _split(job: Job, groups: Sequence[Sequence[Case]], estimates: Estimates) -> list[Job]:
    if len(groups) == 1:
        return [job]
    return [
        job.with_cases(
            group,
            takes_new_cases=job.takes_new_cases and not index,
            estimate=sum(estimates.of(job.target, group)),
            is_split=True,
        )
        for index, group in enumerate(groups)
    ]


def is_worth_splitting(job: Job, estimates: Estimates) -> bool:
    policy, rules = job.policy, job.target.rules
    if policy.locks or policy.needs_room or rules.serial or rules.processors > 1:
        return False  # The pieces could not run side by side.
    # Google Test may compare each name in a filter with each case, so long filters cost time.
    filter_seconds = len(job.cases) * job.target.binary.case_count * _SECONDS_PER_COMPARISON
    if job.estimate / 2 < LEAST_SAVING + filter_seconds:
        return False
    longest = max(estimates.of(job.target, job.cases), default=0)
    return job.estimate - longest >= LEAST_SAVING + filter_seconds


def _deal(
    job: Job, loads: list[float], estimates: Estimates
) -> tuple[list[list[Case]], list[float]]:
    """Give each case, longest first, to the slot with the least to do."""
    units = inseparable(job.cases)
    seconds = [sum(estimates.of(job.target, each)) for each in units]
    heap = [(load, slot) for slot, load in enumerate(loads)]
    dealt: list[list[int]] = [[] for _ in loads]
    for index in sorted(range(len(seconds)), key=seconds.__getitem__, reverse=True):
        load, slot = heap[0]
        dealt[slot].append(index)
        heapq.heapreplace(heap, (load + seconds[index], slot))
    groups = [[case for index in sorted(each) for case in units[index]] for each in dealt if each]
    return groups, [load for load, _ in heap]
