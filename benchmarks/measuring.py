"""Times commands in turn, and prints how each figure stands to its target."""

import os
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from gtest_explorer.history.queries import History
from gtest_explorer.results import StoredRun
from gtest_explorer.system.files import cache_directory, state_directory
from gtest_explorer.system.limits import usable_cpus

ROUNDS = 5
COLCON_TEST = 'colcon test --event-handlers desktop_notification-'
# What has fallen short of its target so far.
misses: list[str] = []


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float = 0.0


def command(line: str, folder: Path, says: str, *, cold: bool = False) -> Callable[[], Cost]:
    """A run counts only if it exits 0 and prints `says`. A cold one has no cache or history."""

    def measure() -> Cost:
        for stored in (cache_directory(), state_directory()) if cold else ():
            shutil.rmtree(stored, ignore_errors=True)
        with tempfile.TemporaryFile('w+') as output:
            start = time.perf_counter()
            process = subprocess.Popen(line.split(), cwd=folder, stdout=output, stderr=output)
            _, status, usage = os.wait4(process.pid, 0)
            seconds, process.returncode = time.perf_counter() - start, status
            output.seek(0)
            if status or not any(says in each for each in output):
                output.seek(0)
                raise SystemExit(f'`{line}` went wrong:\n{output.read()[-2000:]}')
        return Cost(seconds, usage.ru_maxrss / 1024)

    return measure


def in_turn(*contestants: Callable[[], Cost], rounds: int = ROUNDS) -> list[Cost]:
    """Return each one's median time and peak memory, after a round to warm up."""
    costs = [[measure() for measure in contestants] for _ in range(rounds + 1)][1:]
    return [
        Cost(statistics.median(c.seconds for c in each), max(c.megabytes for c in each))
        for each in zip(*costs, strict=True)
    ]


def report(what: str, figure: str, target: str, is_met: bool) -> None:
    misses.extend([] if is_met else [what])
    print(f'{"ok  " if is_met else "MISS"} {what}: {figure} (target: {target})', flush=True)


def last_run(root: Path) -> StoredRun:
    history = History([str(root.resolve())])
    with closing(history.database):
        return history.run()


def report_faster(
    what: str, ours: Cost, peer: Cost, target: float, root: Path | None = None
) -> None:
    """With a `root`, add the floor: the CPU time of the tests of its last run, over the CPUs."""
    ratio = peer.seconds / ours.seconds
    figure = f'{ours.seconds:.2f} s against {peer.seconds:.2f} s, {ratio:.1f}x faster'
    if root:
        floor = sum(job.cpu_seconds for job in last_run(root).jobs) / usable_cpus()
        figure += f'; the floor is {floor:.2f} s, {peer.seconds / floor:.1f}x'
    report(what, figure, f'{target:g}x', ratio >= target)


def report_aside(what: str, cost: Cost, peer: Cost) -> None:
    """Print a figure that has no target."""
    print(f'     {what}: {cost.seconds:.2f} s, {peer.seconds / cost.seconds:.1f}x')


def report_latency(what: str, ours: Cost, bare: Cost) -> None:
    more = (ours.seconds - bare.seconds) * 1000
    figure = f'{ours.seconds * 1000:.0f} ms, {more:.0f} ms more than the bare binary'
    report(what, figure, '50 ms more', more <= 50)


def report_within(what: str, ours: Cost, peer: Cost, target: float) -> None:
    ratio = ours.seconds / peer.seconds
    figure = f'{ours.seconds:.2f} s against {peer.seconds:.2f} s, {ratio:.1f}x its time'
    report(what, figure, f'at most {target:g}x', ratio <= target)


@contextmanager
def server(folder: Path) -> Iterator['subprocess.Popen[bytes]']:
    from ament_index_python import get_package_prefix

    program = Path(get_package_prefix('gtest_explorer'), 'lib/gtest_explorer/server')
    with subprocess.Popen([program], cwd=folder, stderr=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.terminate()
