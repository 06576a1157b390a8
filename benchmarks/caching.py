"""`run --cache` against colcon, and against a run without the cache."""

import itertools
from collections.abc import Callable
from pathlib import Path

import workloads
from measuring import COLCON_TEST, Cost, command, in_turn, report_faster, report_within


def replaying_nothing(root: Path, says: str) -> Callable[[], Cost]:
    """Each round gives the tests another variable, so all run, and all are stored."""
    numbers = itertools.count()
    return lambda: command(f'gtest-explore run --cache --env N={next(numbers)}', root, says)()


def cached_packages() -> None:
    root = workloads.many_packages()
    command('gtest-explore run --cache', root, '1200 passed')()
    replayed, peer = in_turn(
        command('gtest-explore run --cache', root, '1200 replayed'),
        command(COLCON_TEST, root, '20 packages finished'),
    )
    report_faster('20 unchanged packages with --cache, against colcon test', replayed, peer, 12)
    plain = command('gtest-explore run', root, '1200 passed')
    ours, peer = in_turn(replaying_nothing(root, '1200 passed'), plain)
    report_within('20 packages with --cache and nothing to replay, against none', ours, peer, 1.3)


def cached_waiting() -> None:
    root = workloads.waiting_cases()
    command('gtest-explore run --cache', root, '40 passed')()
    ours, peer = in_turn(
        command('gtest-explore run --cache', root, '40 replayed'),
        command(COLCON_TEST, root, '1 package finished'),
        rounds=3,
    )
    report_faster('40 unchanged waiting cases with --cache, against colcon test', ours, peer, 40)
