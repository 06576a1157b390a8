"""The slots of a cluster: one for each thread of its workers, as those join and leave."""

import itertools
import time
from collections import Counter

from gtest_explorer.jobs import Cluster, Job, Worker
from gtest_explorer.model import Problem
from gtest_explorer.scheduling.resources import Grant, Refusal, Resources, Room
from gtest_explorer.system.domains.policy import Assignment, DomainPolicy


class ClusterResources(Resources):
    is_changeable = True

    def __init__(self, cluster: Cluster, domains: DomainPolicy, patience: float) -> None:
        """A job waits `patience` seconds from now for a worker that has the resources it needs."""
        super().__init__(0, domains)
        self._cluster = cluster
        self._deadline = time.monotonic() + patience
        self._numbers = itertools.count()
        self._slots: dict[Worker, frozenset[int]] = {}
        # By package: the machine of its tests that have fixtures.
        self._homes: dict[str, str] = {}

    @property
    def has_free_slot(self) -> bool:
        return any(self._free & each for each in self._slots.values())

    def take_problems(self) -> list[Problem]:
        present = self._cluster.workers()
        self._slots = {worker: slots for worker, slots in self._slots.items() if worker in present}
        for worker in (each for each in present if each not in self._slots):
            self._slots[worker] = frozenset(itertools.islice(self._numbers, worker.threads))
            self._free |= self._slots[worker]
        return self._cluster.take_problems()

    def acquire(self, job: Job) -> Grant | Refusal:
        grant = super().acquire(job)
        if isinstance(grant, Grant) and grant.worker and _has_fixtures(job):
            self._homes.setdefault(job.target.package_id, grant.worker.machine)
        return grant

    def _domain_for(self, job: Job) -> Assignment:
        return Assignment()  # The worker leases one on its own machine.

    def _room_for(self, job: Job) -> Room | Refusal:
        home = self._homes.get(job.target.package_id) if _has_fixtures(job) else None
        at_home = [each for each in self._slots if home in (None, each.machine)]
        able = [each for each in at_home if _offers(each, job, Counter())]
        if not able and (home or time.monotonic() > self._deadline):
            names = ', '.join(sorted(job.policy.resources))
            fault = (
                f'no worker has the resource {names}'
                if at_home
                else 'the machine with its fixture was lost'
            )
            return Room((min(self._free),), fault=fault)
        for worker in sorted(able, key=lambda each: -len(self._free & self._slots[each])):
            if slots := self._slots_on(worker, job):
                return Room(slots, worker)
        return Refusal(
            'a worker' + ''.join(f' with {each}' for each in sorted(job.policy.resources))
        )

    def _slots_on(self, worker: Worker, job: Job) -> tuple[int, ...]:
        """Return the slots that the job would take there; none if they are not free."""
        held = (g.job.policy.resources for g in self._granted if g.worker == worker)
        if job.policy.resources and not _offers(worker, job, Counter(itertools.chain(*held))):
            return ()
        rules, slots = job.target.rules, self._slots[worker]
        if rules.serial:
            slots = slots.union(
                *(s for w, s in self._slots.items() if w.machine == worker.machine)
            )
        # A suspect has a worker to itself, so that a second loss is its own doing.
        width = len(slots) if rules.serial or job.losses else min(rules.processors, len(slots))
        free = sorted(self._free & slots)
        return tuple(free[:width]) if len(free) >= width else ()


def _has_fixtures(job: Job) -> bool:
    rules = job.target.rules
    return bool(rules.fixtures_setup or rules.fixtures_required or rules.fixtures_cleanup)


def _offers(worker: Worker, job: Job, in_use: Counter[str]) -> bool:
    amounts = dict(worker.resources)
    return all(amounts.get(name, 0) >= in_use[name] + 1 for name in job.policy.resources)
