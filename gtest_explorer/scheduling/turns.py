"""Decides which jobs of a package `auto` lets overlap, and in which order the others run.

CTest runs a package's tests one after another. A test leaves that order only if it was seen to
share nothing, and it never overtakes a test that may share something.
"""

from collections import Counter
from collections.abc import Collection, Iterator

from gtest_explorer.events import TargetObserved
from gtest_explorer.jobs import Job, Outcome
from gtest_explorer.model import Mode
from gtest_explorer.plain_data import replace
from gtest_explorer.scheduling.priorities import position_of
from gtest_explorer.scheduling.splitting import Estimates, is_worth_splitting

_MANY_CASES = 20


def in_turns(jobs: list[Job], to_observe: Collection[str], estimates: Estimates) -> Iterator[Job]:
    """Yield the jobs with their stages. The targets `to_observe` are observed if that pays."""
    packages: dict[str, list[Job]] = {}
    for job in jobs:
        if job.policy.mode is Mode.AUTO:
            packages.setdefault(job.target.package_id, []).append(job)
        else:
            yield job
    for package in packages.values():
        package.sort(key=position_of)
        first = package[0]
        may_be_many = len(first.cases) >= _MANY_CASES or first.target.binary.is_deferred
        may_be_long = may_be_many and not estimates.known_count(first.target)
        could_overlap = len(package) > 1 or may_be_long or is_worth_splitting(first, estimates)
        yield from _staged(package, to_observe if could_overlap else ())


def _staged(package: list[Job], to_observe: Collection[str]) -> Iterator[Job]:
    stage, remaining = 0, sum(job.estimate for job in package)
    was_apart = package[0].policy.keeps_apart
    for job in package:
        policy = job.policy
        stage += policy.keeps_apart != was_apart and not policy.shuffle_seed
        was_apart = policy.keeps_apart
        yield replace(
            job,
            policy=replace(policy, stage=stage) if stage else policy,
            is_observed=job.is_observed or job.target.id in to_observe,
            remaining_seconds=remaining if policy.keeps_apart else None,
        )
        remaining -= job.estimate


class ObservedTargets:
    """Finds out when every process of a target has been observed to its end."""

    def __init__(self, jobs: Collection[Job], complete: Collection[str]) -> None:
        """`complete` has the ids of the targets of which every case runs."""
        self._open = Counter(
            j.target.id for j in jobs if j.is_observed and j.target.id in complete
        )
        self._seen: dict[str, TargetObserved] = {}

    def note(self, job: Job, outcome: Outcome | None) -> TargetObserved | None:
        """Return what is known of the job's target, once all is. None is a job cut short."""
        id_ = job.target.id
        if not outcome or outcome.shares is None:
            del self._open[id_]
            return None
        if id_ not in self._open:
            return None
        _, shares, inputs = self._seen.get(id_, TargetObserved(id_, '', b''))
        # What the tests before it leave it is not known until they have run again.
        is_fed = job.target.rules.depends or job.target.rules.fixtures_required
        self._seen[id_] = TargetObserved(
            id_,
            shares or outcome.shares,
            None
            if inputs is None or outcome.inputs is None or is_fed
            else inputs + outcome.inputs,
        )
        self._open[id_] -= 1
        return None if self._open[id_] else self._seen.pop(id_)
