"""How many processes this machine lets the explorer run at once."""

import os
import resource
from collections.abc import Iterable

# What the explorer keeps open for itself, and at most for each process that it runs.
_OWN_DESCRIPTORS = 20
_DESCRIPTORS_PER_PROCESS = 6


def usable_slots(wishes: Iterable[int]) -> int:
    """Return the smallest wish, where 0 is one for each CPU, within `ulimit -n`."""
    wanted = min(wish or len(os.sched_getaffinity(0)) for wish in wishes)
    descriptors = resource.getrlimit(resource.RLIMIT_NOFILE)[0] - _OWN_DESCRIPTORS
    return max(1, min(wanted, descriptors // _DESCRIPTORS_PER_PROCESS))
