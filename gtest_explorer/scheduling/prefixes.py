"""Names a job's many cases by a few beginnings, since a long filter can take quadratic time."""

import bisect
import itertools
from collections.abc import Collection, Iterator

from gtest_explorer.jobs import Job
from gtest_explorer.model import Target
from gtest_explorer.plain_data import replace

# A beginning would also select a case that is not listed yet, so fewer are named in full.
MANY_CASES = 2000
_MOST_PREFIXES = 200


def with_prefixes(job: Job, target: Target) -> Job:
    if job.registration or len(job.cases) < MANY_CASES or any(c.variant for c in job.cases):
        return job
    wanted = {case.full_name for case in job.cases}
    others = {case.full_name for case in target.cases}.union(target.unregistered) - wanted
    found = tuple(itertools.islice(prefixes(wanted, others), _MOST_PREFIXES + 1))
    return replace(job, prefixes=found) if len(found) <= _MOST_PREFIXES else job


def prefixes(wanted: Collection[str], others: Collection[str]) -> Iterator[tuple[str, bool]]:
    """Yield texts that select exactly `wanted`, each with whether it is a whole name."""
    names, unwanted = sorted(wanted), sorted(others)
    index = 0
    while index < len(names):
        name = names[index]
        place = bisect.bisect(unwanted, name)
        nearest = unwanted[max(0, place - 1) : place + 1]
        beginnings = (name[:length] for length in range(len(name) + 1))
        free = (each for each in beginnings if not any(n.startswith(each) for n in nearest))
        if (prefix := next(free, None)) is None:
            yield name, True
            index += 1
        else:
            yield prefix, False
            index = bisect.bisect(names, prefix, index, key=lambda each: each[: len(prefix)])
