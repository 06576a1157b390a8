"""Divides cases among the jobs of a CI matrix, in the same way on every machine."""

import heapq
import math
import statistics
from collections import Counter
from collections.abc import Mapping, Sequence

from gtest_explorer.ids import target_of
from gtest_explorer.model import Case, Target, inseparable
from gtest_explorer.results import Status, StoredRun

# A target is cut into pieces of at most this much of a part, if its start is cheap enough.
_PIECE_OF_PART = 1 / 10
# A piece's cases take at least this many times as long as its process takes to start.
_WORK_PER_START = 10
_LEAST_SECONDS = 0.001

_Piece = tuple[float, list[Case]]


def parts_of(
    cases: Sequence[Case], targets: Mapping[str, Target], count: int, earlier: Sequence[StoredRun]
) -> list[list[Case]]:
    """Return the parts that have cases. With `earlier` runs, they take about equally long."""

    def name_of(case: Case) -> tuple[str, str, str]:
        # A workspace's name is that of its folder, which differs between machines.
        return targets[case.target_id].package, targets[case.target_id].name, case.full_name

    units = inseparable(sorted(cases, key=name_of))
    count = min(count, len(units))
    if not earlier:
        return [[case for unit in units[n::count] for case in unit] for n in range(count)]
    seconds, starts = _timings_of(earlier)
    usual = max(statistics.median(seconds.values() or [0]), _LEAST_SECONDS)
    by_target: dict[str, list[_Piece]] = {}
    for unit in units:
        cost = sum(max(seconds.get(case.id, usual), _LEAST_SECONDS) for case in unit)
        by_target.setdefault(unit[0].target_id, []).append((cost, unit))
    work = {id_: sum(cost for cost, _ in each) for id_, each in by_target.items()}
    ideal = sum(cost + starts.get(id_, 0) for id_, cost in work.items()) / max(count, 1)
    pieces: list[_Piece] = []
    for id_, own in by_target.items():
        start, cuts = starts.get(id_, 0), _cuts(targets[id_], work[id_], starts.get(id_, 0), ideal)
        pieces += ((cost + start, each) for cost, each in _dealt(own, cuts))
    return [each for _, each in _dealt(pieces, count)]


def _cuts(target: Target, work: float, start: float, ideal: float) -> int:
    """Return into how many pieces to cut a target."""
    if target.rules.need_registered_process or target.binary.why_whole:
        return 1
    affordable = int(work / max(start * _WORK_PER_START, _LEAST_SECONDS))
    wanted = min(math.ceil(work / (ideal * _PIECE_OF_PART)), affordable)
    return max(1, wanted, math.ceil(work / ideal))


def _dealt(pieces: list[_Piece], count: int) -> list[_Piece]:
    """Give each piece, longest first, to the pile with the least."""
    piles: list[tuple[float, int, list[Case]]] = [(0, n, []) for n in range(count)]
    for cost, cases in sorted(pieces, key=lambda each: -each[0]):
        load, number, pile = piles[0]
        pile += cases
        heapq.heapreplace(piles, (load + cost, number, pile))
    return [(load, pile) for load, _, pile in sorted(piles, key=lambda each: each[1]) if pile]


def _timings_of(runs: Sequence[StoredRun]) -> tuple[dict[str, float], dict[str, float]]:
    """Return each case's seconds, and each target's start-up seconds per process."""
    seconds: dict[str, float] = {}
    outside: dict[str, float] = {}
    processes = Counter[str]()
    for run in sorted(runs, key=lambda each: (each.summary.started, each.summary.run_id)):
        for job in run.jobs:
            outside[job.target_id] = outside.get(job.target_id, 0) + job.duration
            processes[job.target_id] += 1
        for result in (each for each in run.results if each.status is not Status.CANCELLED):
            seconds[result.id] = result.duration
            if not result.cached and (target := target_of(result.id)) in outside:
                outside[target] -= result.duration
    return seconds, {id_: max(0, each) / processes[id_] for id_, each in outside.items()}
