"""Owns the state of every run, on one thread, and hands jobs to workers."""

import queue
from collections import Counter
from collections.abc import Callable
from functools import partial

from gtest_explorer.errors import ExplorerError, is_internal, problem_from
from gtest_explorer.events import Event
from gtest_explorer.ids import Id
from gtest_explorer.jobs import Executor, Job, Outcome, Placement
from gtest_explorer.results import CaseResult, JobRecord, Status
from gtest_explorer.scheduling.resources import Grant, Resources
from gtest_explorer.scheduling.run import Run
from gtest_explorer.system.threads import Workers, start_thread

# Other programs give back ROS domains without telling us.
_RETRY_SECONDS = 0.1
_PAUSE_SECONDS = 0.01
# A job's record names up to that many cases: more if one went wrong, for its diagnosis.
_FEW_NAMES, _MOST_NAMES = 200, 20_000


class Scheduler:
    """Other threads talk to it through its inbox, so run state needs no locks."""

    def __init__(self, resources: Resources, executor: Executor) -> None:
        self._resources = resources
        self._executor = executor
        # SimpleQueue may be written to from a signal handler.
        self._inbox: queue.SimpleQueue[tuple[Run | None, Callable[[], None]]] = queue.SimpleQueue()
        # In order of their turn: a run goes to the back when it starts a job.
        self._runs: list[Run] = []
        self._running: Counter[Run] = Counter()
        self._closing = False
        self._workers = Workers('job')
        self._thread = start_thread(self._serve, 'scheduler')

    def submit(self, run: Run) -> None:
        self._inbox.put((None, partial(self._admit, run)))

    def cancel(self, run: Run) -> None:
        self._inbox.put((run, run.interrupt))

    def close(self) -> None:
        """Cancel every run, and wait until their processes have ended."""
        self._inbox.put((None, self._begin_closing))
        self._thread.join()

    def _serve(self) -> None:
        while self._runs or self._running or not self._closing:
            is_blocked = self._resources.is_changeable or (
                self._resources.has_free_slot and any(r.has_ready_jobs for r in self._runs)
            )
            paused = [run for run in self._runs if run.is_between_rounds]
            try:
                patience = _RETRY_SECONDS if is_blocked else _PAUSE_SECONDS if paused else None
                run, action = self._inbox.get(timeout=patience)
            except queue.Empty:
                pass
            else:
                if run is None:
                    action()
                elif run in self._runs:
                    self._guarded(run, action)
            if self._runs and (problems := self._resources.take_problems()):
                for run in list(self._runs):
                    self._guarded(run, partial(run.hear, problems))
            for run in paused:
                if run in self._runs:
                    self._guarded(run, lambda: None)
            self._dispatch()
        self._workers.close()

    def _guarded(self, run: Run, action: Callable[[], None]) -> None:
        """Do something to a run, and then move it on. An exception ends that run alone."""
        try:
            action()
            if not run.advance():
                self._executor.end_run(run.id)
                self._runs.remove(run)
                run.finish()
        except Exception as error:
            self._abort(run, error)

    def _abort(self, run: Run, error: Exception) -> None:
        self._runs = [each for each in self._runs if each is not run]
        run.abort(error)

    def _admit(self, run: Run) -> None:
        self._runs.insert(0, run)
        self._guarded(run, run.begin)

    def _begin_closing(self) -> None:
        self._closing = True
        for run in list(self._runs):
            self._guarded(run, run.interrupt)

    def _dispatch(self) -> None:
        """Give each free slot to the run that has the fewest."""
        while self._resources.has_free_slot:
            if not any(map(self._start_job, sorted(self._runs, key=self._running.__getitem__))):
                return

    def _start_job(self, run: Run) -> bool:
        """Start the run's next job, if it has one that can start."""
        taken = None
        try:
            if not (taken := run.take(self._resources.acquire)):
                return False
            self._workers.start(partial(self._work, run, *taken))
        except Exception as error:
            if taken:
                self._resources.release(taken[1])
            self._abort(run, error)
            return False
        self._runs.remove(run)
        self._runs.append(run)
        self._running[run] += 1
        return True

    def _work(self, run: Run, job: Job, grant: Grant, waited_for: str) -> None:
        """Execute a job, on a thread of its own, and post the outcome to the inbox."""
        start = run.elapsed
        emit: Callable[[list[Event]], None]
        emit = (
            partial(self._pass_progress, run, job, grant)
            if run.heeds_progress(job)
            else partial(run.pass_on, job)
        )
        if job.purpose.is_silent:
            emit = _ignore
        is_deferred = job.target.binary.is_deferred and not job.purpose.is_silent
        placement = Placement(
            run.id,
            grant.assignment.domain,
            emit,
            partial(run.should_stop, job),
            grant.worker,
            partial(self._pass_cpus, grant) if self._resources.follows_cpus(job) else None,
            partial(run.new_cases.of_deferred, job) if is_deferred else None,
        )
        try:
            if grant.fault:
                raise ExplorerError(grant.fault)
            self._resources.domains.check(job.target.ros, isolate=job.policy.isolate)
            outcome = self._executor.execute(job, placement)
            job = outcome.listed.job if outcome.listed else job
            outcome = run.store_files(outcome) if outcome.files else outcome
            if not (placement.should_stop() or outcome.lost_with or job.purpose.is_silent):
                outcome = run.new_cases.look_for(job, outcome)
        except Exception as error:
            outcome = _failed_to_run(job, error)
        record = _record_of(job, outcome, grant.slots[0], start, run.elapsed - start, waited_for)
        self._inbox.put((None, partial(self._complete, run, job, grant, outcome, record)))

    def _pass_progress(self, run: Run, job: Job, grant: Grant, events: list[Event]) -> None:
        self._inbox.put((run, partial(run.progress, job, grant, events)))

    def _pass_cpus(self, grant: Grant, cpus: float) -> None:
        self._inbox.put((None, partial(self._resources.note_cpus, grant, cpus)))

    def _complete(
        self, run: Run, job: Job, grant: Grant, outcome: Outcome, record: JobRecord
    ) -> None:
        self._resources.release(grant)
        self._running -= Counter([run])
        if run in self._runs:
            self._guarded(run, partial(run.complete, job, grant, outcome, record))


def _record_of(
    job: Job, outcome: Outcome, slot: int, start: float, seconds: float, waited_for: str
) -> JobRecord:
    went_wrong = outcome.went_wrong
    bad = [Id.parse(each.id).name for each in outcome.results if each.is_bad] if went_wrong else []
    names = outcome.order or [case.full_name for case in job.cases]
    return JobRecord(
        job.target.id,
        slot,
        start,
        seconds,
        len(job.cases),
        waited_for,
        went_wrong,
        cpu_seconds=outcome.usage.cpu_seconds,
        peak_megabytes=outcome.usage.peak_bytes >> 20,
        names=tuple(names) if len(names) <= (_MOST_NAMES if bad else _FEW_NAMES) else (),
        bad_names=tuple(bad[:_MOST_NAMES]),
        seed=job.policy.shuffle_seed or 0,
    )


def _ignore(events: list[Event]) -> None:
    pass


def _failed_to_run(job: Job, error: Exception) -> Outcome:
    problem = problem_from(error, job.target.id, 'not run')
    message = problem.message
    return Outcome(
        results=tuple(CaseResult(case.id, Status.ERRORED, message=message) for case in job.cases),
        problems=(problem,) if is_internal(error) or not job.cases else (),
    )
