"""Looks at a test's ROS domain, and records it, through processes of their own."""

import importlib.util
import json
import os
import sys
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from gtest_explorer.errors import ExplorerError
from gtest_explorer.execution.evidence.graph import Graph
from gtest_explorer.system.supervisor import Supervisor

_INSIDE = Path(__file__).with_name('inside')
_LOOKING_SECONDS = 10
_STARTING_SECONDS, _WRITING_SECONDS = 30, 20
# The middleware may be one of the test's own choosing, in a domain that ament's wrapper chose.
_OF_THE_DOMAIN = ('ROS_', 'RMW_', 'ZENOH_', 'CYCLONEDDS_', 'FASTDDS_', 'FASTRTPS_')


def ros_variables_among(pids: Iterable[int]) -> dict[str, str] | None:
    """Return the ROS variables of the first process that has loaded ROS; None if none has."""
    for pid in pids:
        with suppress(OSError):
            if b'/librcl.so' in Path(f'/proc/{pid}/maps').read_bytes():
                entries = os.fsdecode(Path(f'/proc/{pid}/environ').read_bytes()).split('\0')
                return dict(e.split('=', 1) for e in entries if e.startswith(_OF_THE_DOMAIN))
    return None


def look_at_graph(env: Mapping[str, str], folder: Path, supervisor: Supervisor) -> Graph:
    """Raise ExplorerError with the reason if it cannot be seen."""
    argv = [sys.executable, str(_INSIDE / 'look_at_graph.py'), str(answer := folder / 'graph')]
    done = supervisor.capture(argv, '/', _for_helper(env, folder), _LOOKING_SECONDS)
    if not answer.exists():
        raise ExplorerError(_last_line(done.output) or f'the look {done.ending}')
    return Graph.of(json.loads(answer.read_text()))


class Recorder:
    """Listens from the time that it is made. Raises ExplorerError if it cannot."""

    def __init__(self, env: Mapping[str, str], bag: Path, supervisor: Supervisor) -> None:
        env = _for_helper(env, bag.parent)
        # It is installed for us, and need not be for the test.
        if (mcap := importlib.util.find_spec('mcap')) and mcap.origin:
            folders = env.get('PYTHONPATH'), str(Path(mcap.origin).parents[1])
            env['PYTHONPATH'] = os.pathsep.join(filter(None, folders))
        argv = [sys.executable, str(_INSIDE / 'record_topics.py'), str(bag)]
        self._process, self._bag, printed = supervisor.start(argv, '/', env), bag, ''
        for text in self._process.output():
            if 'recording\n' in (printed := printed + text):
                return
            if self._process.age > _STARTING_SECONDS:
                break
        self._process.__exit__()
        raise ExplorerError(_last_line(printed) or 'the recorder did not start')

    def __enter__(self) -> 'Recorder':
        return self

    def __exit__(self, *_: object) -> None:
        with self._process:
            self._process.terminate()  # Killed, it would leave its shared memory behind.
            self._wait()

    def write_bag(self) -> None:
        self._process.interrupt(0)
        printed = self._wait()
        if not self._process.has_ended or self._process.code:
            self._bag.unlink(missing_ok=True)
            raise ExplorerError(_last_line(printed) or 'the recorder did not finish')

    def _wait(self) -> str:
        printed, limit = '', self._process.age + _WRITING_SECONDS
        for text in self._process.output():
            printed += text
            if self._process.age > limit:
                break
        return printed


def _for_helper(env: Mapping[str, str], folder: Path) -> dict[str, str]:
    kept = {name: value for name, value in env.items() if name != 'LD_PRELOAD'}
    return {**kept, 'ROS_LOG_DIR': str(folder / 'helper_log')}


def _last_line(text: str) -> str:
    return text.strip().rpartition('\n')[2]
