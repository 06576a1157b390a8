"""`run --cluster`, on worker processes of this machine. The cases wait, to spare the cores."""

import json
import os
import resource
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import workloads
from measuring import command, report

_WORKERS = 16
# What the waiting cases take on one worker.
_TOTAL_SECONDS = 300
_QUICK = 1000


def cluster() -> None:
    sys.path.append(str(Path(__file__).resolve().parents[1] / 'test'))
    from support.cluster import DaskCluster, dask_folder

    os.environ['PYTHONPATH'] = f'{dask_folder()}:{os.environ["PYTHONPATH"]}'
    with tempfile.TemporaryDirectory() as folder, closing(DaskCluster(Path(folder))) as dask:
        run = f'gtest-explore run --mode case --cluster {dask.file}'
        dask.add_workers(1)
        local, remote = (
            _seconds_per_job(each) for each in ('gtest-explore run --mode case -j1', run)
        )
        extra = (remote - local) * 1000
        report(
            'a job on a cluster',
            f'{remote * 1000:.1f} ms, {extra:.1f} ms more than here',
            '25 ms more',
            extra <= 25,
        )
        dask.add_workers(_WORKERS - 1)
        for count in (1200, 300):
            _report_speed_up(run, count)


def _report_speed_up(line: str, count: int) -> None:
    root = workloads.waiting_cases(count, _TOTAL_SECONDS / count)
    measure = command(line, root, f'{count} passed')
    measure()  # To warm up.
    before = _cpu_of_ended_children()
    ours = measure()
    per_job = (_cpu_of_ended_children() - before) / count
    share = _TOTAL_SECONDS / _WORKERS / ours.seconds
    figure = (
        f'{ours.seconds:.1f} s, {share:.0%} of the ideal speed-up, '
        f"{per_job * 1000:.1f} ms of the client's CPU for each"
    )
    report(f'{count} waiting cases on {_WORKERS} workers', figure, '85%', share >= 0.85)


def _cpu_of_ended_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _seconds_per_job(line: str) -> float:
    """Leave out the start of the command, which a long run pays only once."""
    printed = subprocess.check_output([*line.split(), '--json'], cwd=workloads.one_binary(_QUICK))
    return json.loads(printed.splitlines()[-1])['duration'] / _QUICK
