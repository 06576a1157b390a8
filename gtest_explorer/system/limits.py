"""How much this machine, or the container that we are in, lets the explorer use."""

import math
import os
import re
import resource
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path, PurePath
from typing import NamedTuple

from gtest_explorer.options import MAX_CONCURRENCY

# With `-j auto`, however little the processes are known to use.
MOST_PROCESSES_PER_CPU = 8
# What the explorer keeps open for itself, and at most for each process that it runs.
_OWN_DESCRIPTORS = 20
_DESCRIPTORS_PER_PROCESS = 6
_DESCRIPTORS_PER_FORK_SERVER = 3
_MOST_FORK_SERVERS = 64


class Capacity(NamedTuple):
    """What `-j auto` shares out."""

    cpus: int
    # In bytes.
    memory: float


def usable_slots(wishes: Iterable[int | str]) -> int:
    """Return the smallest wish, a number or `auto`, within `ulimit -n`. 0 is one for each CPU."""
    cpus = usable_cpus()
    most = min(cpus * MOST_PROCESSES_PER_CPU, MAX_CONCURRENCY)
    wanted = min(most if wish == 'auto' else int(wish) or cpus for wish in wishes)
    return max(1, min(wanted, _descriptors() // _DESCRIPTORS_PER_PROCESS))


def spare_fork_servers(slots: int) -> int:
    """Return how many may idle, besides one for each slot; 0 if there is no room to fork."""
    room = (_descriptors() - slots * _DESCRIPTORS_PER_PROCESS) // _DESCRIPTORS_PER_FORK_SERVER
    return max(0, min(room - slots, _MOST_FORK_SERVERS + slots))


def usable_cpus(root: Path = Path('/')) -> int:
    quotas = [
        *_cgroup_numbers(root, '', 'cpu.max'),
        *_cgroup_numbers(root, 'cpu', 'cpu.cfs_quota_us', 'cpu.cfs_period_us'),
    ]
    allowed = (math.ceil(quota / period) for quota, period in quotas if quota > 0)
    return min([len(os.sched_getaffinity(0)), *allowed])


def usable_memory(root: Path = Path('/')) -> int:
    """Return the bytes that the machine has available, within the limit of our cgroups."""
    available = re.findall(r'MemAvailable: *(\d+)', (root / 'proc/meminfo').read_text())
    limits = [
        *_cgroup_numbers(root, '', 'memory.max'),
        *_cgroup_numbers(root, 'memory', 'memory.limit_in_bytes'),
    ]
    return min([int(available[0]) * 1024, *(limit for (limit,) in limits)])


def _descriptors() -> int:
    return resource.getrlimit(resource.RLIMIT_NOFILE)[0] - _OWN_DESCRIPTORS


def _cgroup_numbers(root: Path, controller: str, *names: str) -> Iterator[list[int]]:
    """Yield the numbers in those files, for our cgroup and each above it that sets a limit.

    Version 2 of cgroups has one tree, whose controller is nameless.
    """
    with suppress(OSError):
        for line in (root / 'proc/self/cgroup').read_text().splitlines():
            _, controllers, path = line.split(':', 2)
            group = PurePath(path.lstrip('/'))
            for each in (group, *group.parents) if controller in controllers.split(',') else ():
                folder = root / 'sys/fs/cgroup' / controller / each
                with suppress(OSError, ValueError):  # It is not there, or says `max`.
                    yield [int(w) for name in names for w in (folder / name).read_text().split()]
