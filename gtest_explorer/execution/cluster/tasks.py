"""What runs on a Dask worker: the check of its files, its share of a run, and each job."""

import os
import pickle
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any

import dask
import distributed

from gtest_explorer import frameworks
from gtest_explorer.errors import ExplorerError
from gtest_explorer.events import DROPPED_OUTPUT, Event, Output
from gtest_explorer.execution.local import LocalExecutor
from gtest_explorer.inputs.environments import Environments, command_of
from gtest_explorer.jobs import Job, Outcome, Placement, Worker
from gtest_explorer.model import Target
from gtest_explorer.plain_data import replace
from gtest_explorer.system.domains.policy import DomainPolicy
from gtest_explorer.system.elf import FileKind, file_kind, linked_libraries
from gtest_explorer.system.files import boot_id, checksum, digest, text_of
from gtest_explorer.system.supervisor import Supervisor
from gtest_explorer.system.version import code_digest

_INSTANCE = os.urandom(8).hex()
_TICK_SECONDS = 0.1
# One for all runs, since a scheduler keeps the last events of every topic for ever.
TOPIC = 'gtest_explorer'
# Of the output between two ticks. A result's own output is not cut by this.
_MOST_STREAMED = 64 * 1024
_OF_A_NANNY = ('PYTHONHASHSEED', 'DASK_PARENT', 'DASK_INTERNAL_INHERIT_CONFIG')
_lock = threading.Lock()
# By a run's id and the worker's address, as one process can hold several workers. None has ended.
_shares: dict[tuple[str, str], '_Share | None'] = {}


def version() -> str:
    return code_digest()


def admit(targets: Sequence[Target], checksums: Mapping[str, str]) -> Worker | str:
    """Return this worker, or how it differs from the machine that has those checksums."""
    own = cache(checksum)
    for path, expected in checksums.items():
        if own(path) != expected:
            return f'its {path} {"differs" if own(path) else "is missing"}'
    supervisor, known = Supervisor(is_guest=True), set(checksums.values())
    try:
        environments = Environments(supervisor, frameworks.CALLERS_VARIABLES, base=_as_started())
        for target in targets:
            command = command_of(target, env=environments.resolve(target.conditions.environment))
            program = (command.program, *target.binary.launched_files)[-1]
            if checksums.get(program) and file_kind(program) is FileKind.NATIVE:
                libraries, has_all = linked_libraries(program, command.cwd, command.env)
                if others := [each for each in libraries if own(each) not in known]:
                    return f'there, {program} would load {others[0]}, which differs'
                if not has_all:
                    return f'there, {program} lacks a library'
    except ExplorerError as error:
        return str(error)
    finally:
        supervisor.close()
    worker, host = distributed.get_worker(), os.uname().nodename
    machine = digest(boot_id(), host, os.readlink('/proc/self/ns/net'))
    resources = tuple(sorted(worker.state.total_resources.items()))
    return Worker(worker.address, _INSTANCE, host, machine, worker.state.nthreads, resources)


def stay(run_id: str, worker: Worker) -> None:
    """Last as long as the client wants this worker, and then end all that the run has left here.

    Dask cancels this task when the client dies, which is how we learn of that.
    """
    is_abandoned = _abandonment()
    distributed.secede()  # It must not take a slot.
    try:
        while (share := _share_of(run_id, worker)) and not is_abandoned():
            share.ended.wait(_TICK_SECONDS)
    finally:
        leave(run_id, [worker.address])


def leave(run_id: str, addresses: Sequence[str]) -> None:
    with _lock:
        shares = [_shares.get((run_id, each)) for each in addresses]
        _shares.update({(run_id, each): None for each in addresses})
    for share in filter(None, shares):
        share.close()


def stop(run_id: str, worker: Worker, number: int) -> None:
    """Make a job end its process, and return what it has. Cancelling its future would not."""
    if share := _share_of(run_id, worker):
        share.stopped.add(number)


def execute(
    run_id: str, worker: Worker, number: int, job: Job
) -> tuple[Outcome, list[Event]] | None:
    """Return the outcome and the events that have not been sent; None if it must run elsewhere."""
    if not (share := _share_of(run_id, worker)):
        return None
    is_abandoned, stream = _abandonment(), _Stream(run_id, number)

    def should_stop() -> bool:
        stream.tick()
        return number in share.stopped or is_abandoned()

    try:
        outcome = share.execute(job, Placement(run_id, None, stream.put, should_stop))
    except Exception:
        if not share.ended.is_set():
            raise
    # Its process may have died of the worker's end, which is no verdict.
    if share.ended.is_set() or is_abandoned():
        return None
    results = tuple(replace(each, host=worker.host) for each in outcome.results)
    return replace(outcome, results=results, order=tuple(outcome.order)), stream.unsent


class _Share:
    """What one run has on one worker."""

    def __init__(self, threads: int) -> None:
        self.ended = threading.Event()
        self.stopped: set[int] = set()
        self._supervisor = Supervisor(is_guest=True)
        self._executor = LocalExecutor(self._supervisor, threads, _as_started())
        self._domains = DomainPolicy()
        self._run_ids: set[str] = set()

    def execute(self, job: Job, placement: Placement) -> Outcome:
        self._run_ids.add(placement.run_id)
        self._domains.avoid_pinned([job.target.ros])
        while not (assignment := self._domains.assign(job.target.ros, isolate=job.policy.isolate)):
            if placement.should_stop() or self.ended.wait(_TICK_SECONDS):
                return Outcome(remaining=(job.cases,))
        try:
            return self._executor.execute(job, replace(placement, domain=assignment.domain))
        finally:
            assignment.release()

    def close(self) -> None:
        self.ended.set()
        for run_id in list(self._run_ids):
            self._executor.end_run(run_id)
        self._domains.unblock()
        self._supervisor.close()


class _Stream:
    """Sends a job's events to the client ten times a second, with bounded output."""

    def __init__(self, run_id: str, number: int) -> None:
        self.unsent: list[Event] = []
        self._sender = run_id, number
        self._size = 0
        self._sent_at = time.monotonic()

    def put(self, events: list[Event]) -> None:
        for event in events:
            if type(event) is Output:
                room, self._size = _MOST_STREAMED - self._size, self._size + len(event.text)
                if room < 0:
                    continue
                if room < len(event.text):
                    event = event._replace(text=event.text[:room] + DROPPED_OUTPUT)
            self.unsent.append(event)

    def tick(self) -> None:
        if self.unsent and time.monotonic() - self._sent_at > _TICK_SECONDS:
            distributed.get_worker().log_event(TOPIC, (*self._sender, pickle.dumps(self.unsent)))
            self.unsent, self._size, self._sent_at = [], 0, time.monotonic()


def _share_of(run_id: str, worker: Worker) -> _Share | None:
    """Return None in another process: Dask gives a lost task to any worker at that address."""
    if worker.instance != _INSTANCE:
        return None
    with _lock:
        if (key := (run_id, worker.address)) not in _shares:
            _shares[key] = _Share(worker.threads)
        return _shares[key]


def _abandonment() -> Callable[[], bool]:
    """Return the test for whether the calling task is unwanted, or its worker is ending."""
    worker: Any = distributed.get_worker()
    task = worker.state.tasks[worker.get_current_task()]
    return lambda: (
        task.state not in ('executing', 'long-running')
        or worker.status.name not in ('running', 'paused')
    )


def _as_started() -> Mapping[str, str]:
    """Return the worker's variables without those that a nanny sets, such as OMP_NUM_THREADS."""
    if not distributed.get_worker().nanny:
        return os.environ
    entries = text_of(f'/proc/{os.getppid()}/environ').split('\0')
    nannys = dict(each.split('=', 1) for each in entries if '=' in each)
    added = {*dask.config.get('distributed.nanny.pre-spawn-environ', ()), *_OF_A_NANNY}
    kept = {name: value for name, value in os.environ.items() if name not in added}
    return kept | {name: nannys[name] for name in added & nannys.keys()}
