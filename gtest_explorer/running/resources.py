"""The slots, locks and ROS domains that all runs of an explorer share."""

import os
from dataclasses import dataclass

from gtest_explorer.running.job import Job
from gtest_explorer.running.policies import pinned_domain
from gtest_explorer.system.domains import DomainPool, Lease, domain_of, lease_domain

NO_DOMAIN = 'a free ROS domain'


@dataclass(frozen=True)
class Grant:
    slots: tuple[int, ...]
    locks: frozenset[str]
    domain: int | None
    lease: Lease | None


class Resources:
    def __init__(self, slots: int, domains: DomainPool) -> None:
        self._size = slots
        self._free = list(range(slots))
        self._locks: set[str] = set()
        self._domains = domains
        self._avoided = {domain_of(os.environ)}
        self._reserved: dict[int, Lease] = {}

    @property
    def has_free_slot(self) -> bool:
        return bool(self._free)

    def avoid(self, domains: set[int]) -> None:
        self._avoided |= domains

    def acquire(self, job: Job) -> Grant | str:
        """Return what the job needs, or what it has to wait for."""
        rules = job.target.rules
        width = self._size if rules.serial else min(rules.processors, self._size)
        if width > len(self._free):
            return 'every slot (RUN_SERIAL)' if rules.serial else f'{width} slots (PROCESSORS)'
        if held := job.policy.locks & self._locks:
            return f'the lock {min(held)}'
        domain = pinned_domain(job.target) if job.policy.isolate else None
        lease = None
        if job.target.ros.runner_wrapper or (domain is None and _needs_domain(job)):
            lease = self._domains.lease(self._avoided | {domain_of(job.target.command.env)})
            if not lease:
                return NO_DOMAIN
            domain = lease.domain
        elif domain is not None:
            lease = lease_domain(domain)  # If it can be had, so that others stay out.
        if job.target.ros.runner_wrapper and lease:
            # The wrapper takes the first free port itself: leave one, and block the avoided.
            self._reserve(self._avoided | {domain_of(job.target.command.env)})
            lease.release()
        self._free.sort()
        slots, self._free = tuple(self._free[:width]), self._free[width:]
        self._locks |= job.policy.locks
        return Grant(slots, job.policy.locks, domain, lease)

    def release(self, grant: Grant) -> None:
        self._free += grant.slots
        self._locks -= grant.locks
        if grant.lease:
            grant.lease.release()
        if len(self._free) == self._size:
            while self._reserved:
                self._reserved.popitem()[1].release()

    def _reserve(self, domains: set[int]) -> None:
        for domain in domains - self._reserved.keys():
            if lease := lease_domain(domain):
                self._reserved[domain] = lease


def _needs_domain(job: Job) -> bool:
    if job.policy.isolate:
        return True
    opted_out = {'ROS_DOMAIN_ID', 'DISABLE_ROS_ISOLATION'} & job.target.command.env.keys()
    return job.target.ros.runner_leases and not opted_out
