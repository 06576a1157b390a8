"""Decides which of the jobs that are ready goes first."""

import math
import random
from collections.abc import Collection

from gtest_explorer.jobs import Job, Purpose
from gtest_explorer.model import Mode
from gtest_explorer.scheduling.backlog import Priority
from gtest_explorer.scheduling.splitting import LEAST_SAVING, Estimates

_FIRST, _ORDINARY, _LAST = range(3)


def position_of(job: Job) -> float:
    """Return the job's place in CTest's order. Unregistered jobs come last."""
    return math.inf if job.position is None else job.position


def is_urgent(job: Job, urgent: Collection[str]) -> bool:
    return bool(urgent) and any(case.id in urgent for case in job.cases)


def is_confirmed_last(job: Job) -> bool:
    """A confirmation needs its package to itself, which costs least at the end of the run.

    It comes at once for --fail-fast, and if the job had its package to itself anyway.
    """
    return not job.policy.fail_fast and job.remaining_seconds is None


def priority(job: Job, estimates: Estimates, urgent: Collection[str]) -> Priority:
    """Return a key that is lower for a job that should start sooner."""
    policy, position = job.policy, position_of(job)
    if job.purpose in (Purpose.CONFIRMATION, Purpose.TRIAL, Purpose.NEIGHBOUR):
        return (_LAST if is_confirmed_last(job) else _FIRST, 0)
    if policy.shuffle_seed:
        first_case = job.cases[0].id if job.cases else job.target.id
        return (_ORDINARY, random.Random(f'{policy.shuffle_seed} {first_case}').random())
    if job.policy.mode is Mode.REGISTERED:
        return (_ORDINARY, 0, position)
    if job.target.rules.fixtures_setup or is_urgent(job, urgent):
        return (_FIRST, -job.estimate)
    if job.policy.keeps_apart:
        # Within a package this is CTest's order. The package with the most work left goes first.
        return (_ORDINARY, -(job.remaining_seconds or 0), position)
    if policy.needs_room:
        return (_FIRST, 0)  # Once the CPUs are full, others would keep passing it.
    if job.position is None:
        return (_ORDINARY, -job.estimate)
    # We leave CTest's order only for a job that is known to be long.
    if not estimates.known_count(job.target):
        return (_ORDINARY, -math.inf, position)
    return (_ORDINARY, -job.estimate if job.estimate >= LEAST_SAVING else 0, position)
