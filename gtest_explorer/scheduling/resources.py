"""The slots, locks and ROS domains that all runs of an explorer share."""

from dataclasses import dataclass

from gtest_explorer.jobs import Job
from gtest_explorer.system.domains.policy import Assignment, DomainPolicy
from gtest_explorer.system.limits import Capacity

OWN_PACKAGE = 'the other tests of its package'


@dataclass(eq=False)
class Grant:
    """What a job holds while it runs."""

    job: Job
    slots: tuple[int, ...]
    assignment: Assignment
    # The ids of the targets of its package that have run beside it so far, its own included.
    neighbours: set[str]
    # Whether `-j auto` has run more processes than there are CPUs, while it was among them.
    was_overcommitted: bool = False


@dataclass(frozen=True)
class Refusal:
    """A job cannot start yet."""

    # For people, as in "the lock usb".
    waits_for: str


class Resources:
    def __init__(
        self, slots: int, domains: DomainPolicy, capacity: Capacity | None = None
    ) -> None:
        self._capacity = capacity
        self._size = slots
        self._free = list(range(slots))
        self._locks: set[str] = set()
        self._granted: list[Grant] = []
        self.domains = domains

    @property
    def has_free_slot(self) -> bool:
        return bool(self._free)

    def acquire(self, job: Job) -> Grant | Refusal:
        """Take all that the job needs, or nothing."""
        rules = job.target.rules
        width = self._size if rules.serial else min(rules.processors, self._size)
        if width > len(self._free):
            return Refusal(
                'every slot (RUN_SERIAL)' if rules.serial else f'{width} slots (PROCESSORS)'
            )
        if self._capacity and self._granted and (lack := self._lack(job, self._capacity)):
            return Refusal(lack)
        if held := job.policy.locks & self._locks:
            return Refusal(f'the lock {min(held)}')
        beside = [g for g in self._granted if g.job.target.package_id == job.target.package_id]
        if beside and (job.policy.keeps_apart or beside[0].job.policy.keeps_apart):
            return Refusal(OWN_PACKAGE)
        if not (assignment := self.domains.assign(job.target.ros, isolate=job.policy.isolate)):
            return Refusal('a free ROS domain')
        self._free.sort()
        slots, self._free = tuple(self._free[:width]), self._free[width:]
        self._locks |= job.policy.locks
        for other in beside:
            other.neighbours.add(job.target.id)
        self._granted.append(Grant(job, slots, assignment, {g.job.target.id for g in beside}))
        if self._capacity and len(self._granted) > self._capacity.cpus:
            for each in self._granted:
                each.was_overcommitted = True
        return self._granted[-1]

    def release(self, grant: Grant) -> None:
        self._free += grant.slots
        self._locks -= grant.job.policy.locks
        self._granted.remove(grant)
        grant.assignment.release()
        if len(self._free) == self._size:
            self.domains.unblock()

    def _lack(self, job: Job, capacity: Capacity) -> str:
        """Return what is too scarce for the job beside those that run, or nothing."""
        policies = [job.policy, *(each.job.policy for each in self._granted)]
        if len(policies) > capacity.cpus and (
            sum(each.cpus for each in policies) > capacity.cpus
            or not all(each.may_overcommit for each in policies)
        ):
            return 'a CPU'
        return 'memory' if sum(each.memory for each in policies) > capacity.memory else ''
