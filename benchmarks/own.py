"""Any built workspace whose tests pass, named by the variable BENCH_WORKSPACE.

If its tests take long, each figure is of one round.
"""

import os
import tempfile
from pathlib import Path

from caching import replaying_nothing
from measuring import (
    COLCON_TEST,
    command,
    in_turn,
    last_run,
    report,
    report_aside,
    report_faster,
    report_within,
)

_LONG_SECONDS = 30


def own_workspace() -> None:
    if not (folder := os.environ.get('BENCH_WORKSPACE')):
        print('skip own_workspace: set BENCH_WORKSPACE to a built colcon workspace')
        return
    root, run = Path(folder), 'gtest-explore run'
    colcon = command(f'{COLCON_TEST} --return-code-on-test-failure', root, 'finished')
    first_run, later_run = command(run, root, ' passed', cold=True), command(run, root, ' passed')
    peer, cold = colcon(), first_run()
    longest = max(job.duration for job in last_run(root).jobs)
    if peer.seconds < _LONG_SECONDS:
        peer, cold, second, warm = in_turn(colcon, first_run, later_run, later_run)
    else:
        second, warm = later_run(), later_run()
    report_faster('BENCH_WORKSPACE against colcon test, warm', warm, peer, 4, root)
    report_faster('BENCH_WORKSPACE against colcon test, no cache', cold, peer, 2.5, root)
    print(f'     with no cache nothing is split, and its longest process took {longest:.1f} s')
    report_aside('the second run, which stores the case lists', second, peer)
    storing = replaying_nothing(root, ' passed')()
    report_within('BENCH_WORKSPACE with --cache and nothing to replay', storing, warm, 1.1)
    run = f'{run} --env N=0 --cache'
    replayed = command(run, root, ' replayed')()
    report_faster('BENCH_WORKSPACE unchanged, with --cache', replayed, peer, 50)
    _report_share('BENCH_WORKSPACE unchanged', root, 0.95)
    with tempfile.TemporaryDirectory() as store:
        command(f'{run} --shared-cache {store} --publish', root, ' replayed')()
        command(f'{run} --shared-cache {store}', root, ' replayed', cold=True)()
    _report_share('BENCH_WORKSPACE with only a shared store', root, 0.9)


def _report_share(what: str, root: Path, target: float) -> None:
    run = last_run(root)
    saved = run.summary.saved_seconds
    share = saved / (saved + sum(job.duration for job in run.jobs))
    report(what, f'{share:.1%} of the test time replayed', f'{target:.0%}', share >= target)
