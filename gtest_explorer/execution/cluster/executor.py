"""The client's side: admits workers, and turns each job into a task on one of them."""

import importlib
import itertools
import logging
import os
import pickle
import queue
import threading
import time
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from typing import Any, cast

import distributed

from gtest_explorer.errors import ExplorerError, UsageError
from gtest_explorer.events import CaseEnded, Event
from gtest_explorer.execution.cluster import tasks
from gtest_explorer.execution.cluster.tasks import TOPIC
from gtest_explorer.ids import Id
from gtest_explorer.jobs import Job, Outcome, Placement, Worker
from gtest_explorer.model import Problem, Severity, Target
from gtest_explorer.plain_data import dataclass, field
from gtest_explorer.system.files import checksum
from gtest_explorer.system.threads import start_thread
from gtest_explorer.system.version import code_digest

_TICK_SECONDS = 0.1
_POLL_SECONDS = 0.3
_CONNECT_SECONDS = 10


@dataclass
class _Running:
    emit: Callable[[list[Event]], None]
    # The names of the cases that have been heard to end.
    ended: list[str] = field(default_factory=list)


class ClusterExecutor:
    """The `Executor` and the `Cluster` of one run."""

    def __init__(self, address: str, targets: Sequence[Target], patience: float) -> None:
        """Connect, and wait up to `patience` seconds for a worker that can be used."""
        self._id = f'gtest_explorer-{os.urandom(8).hex()}'
        self._address, self._patience = address, patience
        self._numbers = itertools.count()
        self._running: dict[int, _Running] = {}
        self._problems: queue.SimpleQueue[Problem] = queue.SimpleQueue()
        # By address: the task that checks a worker, until it has ended; then None.
        self._checks: dict[str, Any] = {}
        # Each worker in use, with the task that stays on it.
        self._workers: dict[Worker, Any] = {}
        self._dropped: list[Worker] = []
        self._closed = threading.Event()
        self._lock = threading.Lock()
        paths = {path for each in targets for path in each.binary.files}
        self._proof = [each.stripped for each in targets], {p: checksum(p) for p in sorted(paths)}
        self._client = _connect(address)
        self._client.subscribe_topic(TOPIC, self._on_events)
        self._had_workers_at = time.monotonic()
        start_thread(self._watch, 'cluster')

    def wait_for_workers(self) -> None:
        """Return once the workers that are there have been checked, or no run is possible."""
        began = time.monotonic()
        while not self._closed.wait(_TICK_SECONDS / 5):
            is_checking = any(each is not None for each in list(self._checks.values()))
            if self._workers and (not is_checking or time.monotonic() - began > self._patience):
                return

    def workers(self) -> Collection[Worker]:
        return self._workers.keys()

    def take_problems(self) -> list[Problem]:
        if self._client.status != 'running':
            self._give_up(f'the scheduler at {self._address} was lost')
        return [self._problems.get() for _ in range(self._problems.qsize())]

    def execute(self, job: Job, placement: Placement) -> Outcome:
        worker, number = placement.worker, next(self._numbers)
        assert worker
        running = self._running[number] = _Running(placement.emit)
        try:
            answer = self._run(job, worker, number, placement.should_stop)
        finally:
            del self._running[number]
        if answer is None:
            self._drop(worker)
            return Outcome(order=running.ended, lost_with=f'{worker.address} on {worker.host}')
        placement.emit(answer[1])
        return answer[0]

    def end_run(self, run_id: str) -> None:
        if addresses := [each.address for each in self._workers]:
            self._call_now('leave', addresses, self._id, addresses)

    def close(self) -> None:
        self._closed.set()
        with suppress(Exception):  # The scheduler may be gone.
            self._client.close(timeout=2)

    def _run(
        self, job: Job, worker: Worker, number: int, should_stop: Callable[[], bool]
    ) -> tuple[Outcome, list[Event]] | None:
        resources, done, is_told = dict.fromkeys(job.policy.resources, 1), threading.Event(), False
        if self._client.status != 'running':
            return None
        task = self._submit(
            worker.address, 'execute', self._id, worker, number, job, resources=resources
        )
        task.add_done_callback(lambda _: done.set())
        while not done.wait(_TICK_SECONDS):
            if worker not in self._workers:
                return None  # Dropping the future withdraws the task.
            if should_stop() and not is_told:
                is_told = self._call_now('stop', [worker.address], self._id, worker, number)
        try:
            answer = pickle.loads(task.result(_CONNECT_SECONDS))
        except Exception:  # Dask has many words for a worker that died before we had its answer.
            return None
        if isinstance(answer, Exception):
            raise answer
        return cast('tuple[Outcome, list[Event]] | None', answer)

    def _on_events(self, logged: tuple[float, tuple[str, int, bytes]]) -> None:
        run_id, number, content = logged[1]
        if run_id == self._id and (running := self._running.get(number)):
            events = pickle.loads(content)
            running.ended += [Id.parse(each.id).name for each in events if type(each) is CaseEnded]
            running.emit(events)

    def _watch(self) -> None:
        try:
            while not self._closed.is_set():
                self._follow(self._client.nthreads().keys())
                is_checking = any(each is not None for each in list(self._checks.values()))
                if self._workers:
                    self._had_workers_at = time.monotonic()
                elif time.monotonic() - self._had_workers_at > self._patience * (
                    10 if is_checking else 1
                ):
                    self._give_up(f'the cluster has had no usable worker for {self._patience:g} s')
                self._closed.wait(_TICK_SECONDS / 5 if is_checking else _POLL_SECONDS)
        except Exception as error:
            self._give_up(f'the scheduler at {self._address} was lost: {error}')

    def _follow(self, addresses: Collection[str]) -> None:
        for worker, stay in list(self._workers.items()):
            if worker.address not in addresses or stay.done():
                self._drop(worker)
        for address in set(self._checks) - set(addresses):
            self._checks.pop(address, None)
        for address in addresses:
            if address not in self._checks:
                self._checks[address] = self._submit(address, 'admit', *self._proof)
            elif (check := self._checks.get(address)) is not None and check.done():
                self._admit(address, check)
                self._checks[address] = None

    def _admit(self, address: str, check: Any) -> None:
        try:
            answer = pickle.loads(check.result(_CONNECT_SECONDS))
        except Exception as error:
            answer = error
        if answer in self._dropped:
            return
        if isinstance(answer, Worker):
            with self._lock:
                self._workers = {
                    **self._workers,
                    answer: self._submit(address, 'stay', self._id, answer),
                }
        else:
            self._warn(f'the worker {address} is left out: {answer}')

    def _drop(self, worker: Worker) -> None:
        with self._lock:
            if worker in self._workers:
                self._workers = {
                    each: stay for each, stay in self._workers.items() if each != worker
                }
                self._dropped.append(worker)
                self._checks.pop(worker.address, None)  # Another process may get its address.
                self._warn(f'the worker {worker.address} on {worker.host} was lost')

    def _warn(self, message: str) -> None:
        self._problems.put(Problem(Severity.WARNING, '', message))

    def _give_up(self, reason: str) -> None:
        with self._lock:
            if not self._closed.is_set():
                self._problems.put(Problem(Severity.ERROR, '', reason))
                self._workers = {}
                self._closed.set()

    def _submit(self, address: str, name: str, *arguments: Any, resources: Any = None) -> Any:
        key = f'gtest_explorer_{name}-{os.urandom(12).hex()}'
        return self._client.submit(
            _task(name, arguments), key=key, workers=[address], resources=resources or None
        )

    def _call_now(self, name: str, addresses: list[str], *arguments: Any) -> bool:
        """Call a function on those workers, however busy they are. Return whether that worked."""
        with suppress(Exception):  # A worker or scheduler that is gone is noticed elsewhere.
            self._client.run(
                _task(name, arguments),
                workers=addresses,
                on_error='ignore',
                callback_timeout=_CONNECT_SECONDS,
            )
            return True
        return False


def _task(name: str, arguments: tuple[Any, ...]) -> Callable[[], bytes]:
    """Return a call of a function in tasks.py, which a scheduler can load without our code."""
    content, version, module = pickle.dumps(arguments), code_digest(), tasks.__name__

    def call() -> bytes:
        try:
            found = importlib.import_module(module)
            if found.version() != version:
                return pickle.dumps('it has another version of gtest_explorer')
            return pickle.dumps(getattr(found, name)(*pickle.loads(content)))
        except Exception as error:
            return pickle.dumps(error)

    return call


def _connect(address: str) -> Any:
    """Dask's own settings apply, such as those for TLS."""
    for name in ('distributed', 'distributed.client'):  # We say what matters, without tracebacks.
        logging.getLogger(name).setLevel(logging.CRITICAL)
    is_file = os.path.isfile(address)
    if not is_file and ':' not in address:
        raise UsageError(f'--cluster: {address} is neither a scheduler file nor HOST:PORT')
    try:
        where = {'scheduler_file' if is_file else 'address': address}
        return distributed.Client(
            **where, timeout=_CONNECT_SECONDS, set_as_default=False, direct_to_workers=False
        )
    except Exception as error:
        raise ExplorerError(f'cannot reach the cluster at {address}: {error}') from None
