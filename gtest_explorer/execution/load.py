"""Keeps the CPUs busy, as other jobs do on a CI machine."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from gtest_explorer.system.limits import usable_cpus
from gtest_explorer.system.supervisor import Supervisor

_LOOPS_PER_CPU = 4


@contextmanager
def busy_cpus(supervisor: Supervisor) -> Iterator[None]:
    with ExitStack() as stack:
        for _ in range(_LOOPS_PER_CPU * usable_cpus()):
            stack.enter_context(
                supervisor.start(['/bin/sh', '-c', 'while :; do :; done'], '/', {})
            )
        yield
