"""The slots, locks and ROS domains that all runs of an explorer share."""

from typing import NamedTuple

from gtest_explorer import frameworks
from gtest_explorer.jobs import Job, Worker
from gtest_explorer.model import Problem
from gtest_explorer.plain_data import dataclass, field
from gtest_explorer.system.domains.policy import Assignment, DomainPolicy
from gtest_explorer.system.limits import Capacity

A_CPU = 'a CPU'
OWN_PACKAGE = 'the other tests of its package'
# Never 0, so that a test which waits and watches the clock always has a CPU to wake up on.
_LEAST_CPUS = 0.01
# A race between two threads or processes turns out otherwise if they must share a CPU.
_ROOM_CPUS = 2
# A quick forked process spends a third of its turn waiting for the explorer.
_QUICK_SECONDS, _QUICK_CPUS = 0.01, 2 / 3


@dataclass(eq=False)
class Grant:
    """What a job holds while it runs."""

    job: Job
    slots: tuple[int, ...]
    assignment: Assignment
    # The jobs that have run beside it so far: the last few, by the slot that they had.
    neighbours: dict[int, Job] = field(default_factory=dict)
    # Whether `-j auto` has run more processes than there are CPUs, while it was among them.
    was_overcommitted: bool = False
    worker: Worker | None = None
    # Why the job can never run. It then gets no process, only its errors.
    fault: str = ''
    # What `-j auto` counts for it now.
    cpus: float = 1.0


@dataclass(frozen=True)
class Refusal:
    """A job cannot start yet."""

    # For people, as in "the lock usb".
    waits_for: str


class Room(NamedTuple):
    """Where a job could run now."""

    slots: tuple[int, ...]
    worker: Worker | None = None
    fault: str = ''


class Resources:
    # Whether slots may come and go by themselves.
    is_changeable = False

    def __init__(
        self, slots: int, domains: DomainPolicy, capacity: Capacity | None = None
    ) -> None:
        self._capacity = capacity
        self._size = slots
        self._free = set(range(slots))
        self._locks: set[str] = set()
        self._granted: list[Grant] = []
        self.domains = domains

    @property
    def has_free_slot(self) -> bool:
        if self._capacity and len(self._granted) >= (cpus := self._capacity.cpus):
            return bool(self._free) and sum(each.cpus for each in self._granted) < cpus
        return bool(self._free)

    def acquire(self, job: Job) -> Grant | Refusal:
        """Take all that the job needs, or nothing."""
        if isinstance(room := self._room_for(job), Refusal):
            return room
        if self._capacity and self._granted and (lack := self._lack(job, self._capacity)):
            return Refusal(lack)
        if held := job.policy.locks & self._locks:
            return Refusal(f'the lock {min(held)}')
        beside = [g for g in self._granted if g.job.target.package_id == job.target.package_id]
        if beside and (job.policy.keeps_apart or beside[0].job.policy.keeps_apart):
            return Refusal(OWN_PACKAGE)
        if not (assignment := self._domain_for(job)):
            return Refusal('a free ROS domain')
        self._free -= set(room.slots)
        self._locks |= job.policy.locks
        grant = Grant(job, room.slots, assignment, worker=room.worker, fault=room.fault)
        grant.cpus = _cpus_at_start(job)
        for other in self._granted if self._capacity else beside:
            other.neighbours[room.slots[0]], grant.neighbours[other.slots[0]] = job, other.job
        self._granted.append(grant)
        if self._capacity and len(self._granted) > self._capacity.cpus:
            for each in self._granted:
                each.was_overcommitted = True
        return grant

    def follows_cpus(self, job: Job) -> bool:
        """Return whether what the job uses while it runs decides what may start beside it."""
        return bool(self._capacity) and job.policy.may_overcommit

    def note_cpus(self, grant: Grant, cpus: float) -> None:
        grant.cpus = _counted_cpus(grant.job, cpus)

    def release(self, grant: Grant) -> None:
        self._free.update(grant.slots)
        self._locks -= grant.job.policy.locks
        self._granted.remove(grant)
        grant.assignment.release()
        if len(self._free) == self._size:
            self.domains.unblock()

    def take_problems(self) -> list[Problem]:
        """Return what has happened to the slots. After an error, no run can go on."""
        return []

    def _room_for(self, job: Job) -> Room | Refusal:
        rules = job.target.rules
        width = self._size if rules.serial else min(rules.processors, self._size)
        if width <= len(self._free):
            return Room(tuple(sorted(self._free)[:width]))
        return Refusal(
            'every slot (RUN_SERIAL)' if rules.serial else f'{width} slots (PROCESSORS)'
        )

    def _domain_for(self, job: Job) -> Assignment | None:
        return self.domains.assign(job.target.ros, isolate=job.policy.isolate)

    def _lack(self, job: Job, capacity: Capacity) -> str:
        """Return what is too scarce for the job beside those that run, or nothing."""
        jobs = [job, *(each.job for each in self._granted)]
        policies = [each.policy for each in jobs]
        cpus = _cpus_at_start(job) + sum(each.cpus for each in self._granted)
        if any(each.needs_machine for each in policies):
            return A_CPU
        if sum(map(_reserved_cpus, jobs)) > capacity.cpus and (
            cpus > capacity.cpus or not all(each.may_overcommit for each in policies)
        ):
            return A_CPU
        return 'memory' if sum(each.memory for each in policies) > capacity.memory else ''


def _cpus_at_start(job: Job) -> float:
    """An interpreter is busy while it imports, however long its tests then wait."""
    is_compiled = frameworks.of(job.target).program_signatures
    counted = _counted_cpus(job, job.policy.cpus if is_compiled else max(1, job.policy.cpus))
    is_quick = is_compiled and job.may_fork and job.estimate < _QUICK_SECONDS
    return min(counted, _QUICK_CPUS) if is_quick and _reserved_cpus(job) == 1 else counted


def _counted_cpus(job: Job, used: float) -> float:
    """Leave a margin, since on a busy machine a process gets less of a CPU than it would use."""
    reserved = _reserved_cpus(job)
    return max(used, min(1, 2 * used), _LEAST_CPUS, reserved if reserved > 1 else 0)


def _reserved_cpus(job: Job) -> int:
    return max(job.target.rules.processors, _ROOM_CPUS * job.policy.needs_room)
