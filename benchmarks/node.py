"""The ROS node against the bare binary and the command line."""

import re
import time
from pathlib import Path

import workloads
from measuring import Cost, command, in_turn, report, report_latency, report_within, server

from gtest_explorer.events import CaseFinished
from gtest_explorer.options import RunOptions, Selection
from gtest_explorer.ros.client import Client, connect
from gtest_explorer.ros.remote_run import RemoteRun

# Enough to fill what is bounded: the topics' histories, the stored runs and SQLite's cache.
_WARM_UP_RUNS = 400


def latency() -> None:
    root, name = workloads.one_binary(20), 'All/Sums.hold/0'
    selection = Selection(ids=(f'large/cases::{name}',))
    with server(root), connect() as client:

        def ours() -> Cost:
            start = time.perf_counter()
            summary = client.wait(client.run(selection, wait=True))
            assert (summary.exit_code, summary.done) == (0, 1)
            return Cost(time.perf_counter() - start)

        bare = command(f'build/cases --gtest_filter={name}', root, 'PASSED  ] 1 test')
        remote, peer = in_turn(ours, bare, rounds=50)
    report_latency('one case through the node', remote, peer)


def results() -> None:
    root = workloads.one_binary(100_000)
    with server(root), connect() as client:
        local = command('gtest-explore run', root, '100000 passed')
        remote, peer = in_turn(lambda: _receive_all(client, 100_000), local, rounds=3)
    report_within('100,000 results at a client against the command line', remote, peer, 2)


def memory() -> None:
    with server(workloads.one_binary(20)) as process, connect() as client:
        sizes = []
        for count in (_WARM_UP_RUNS, 500):
            for _ in range(count):
                assert client.wait(client.run(wait=True)).exit_code == 0
            status = Path(f'/proc/{process.pid}/status').read_text()
            sizes.append(int(re.findall(r'VmRSS:\s+(\d+)', status)[0]) / 1024)
    figure = f'{sizes[0]:.1f} MB before and {sizes[1]:.1f} MB after'
    report("the node's memory over 500 runs", figure, 'within 5%', sizes[1] <= sizes[0] * 1.05)


def _receive_all(client: Client, count: int) -> Cost:
    start = time.perf_counter()
    batches = RemoteRun(client).start(Selection(), RunOptions()).events()
    ids = [event.result.id for batch in batches for event in batch if type(event) is CaseFinished]
    assert len(ids) == len(set(ids)) == count
    return Cost(time.perf_counter() - start)
