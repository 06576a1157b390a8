"""Drives the real scheduler with an executor that starts no process, and does as a test says."""

import queue
import threading
from dataclasses import dataclass, field, replace

from gtest_explorer.conditions import Conditions, Rules
from gtest_explorer.events import CaseFinished, ProblemFound, RunFinished
from gtest_explorer.jobs import Job, Outcome, Placement, Policy
from gtest_explorer.model import Mode
from gtest_explorer.options import RunOptions
from gtest_explorer.results import CaseResult, RunState, Status, Summary
from gtest_explorer.scheduling.new_cases import NewCases
from gtest_explorer.scheduling.plan import Plan
from gtest_explorer.scheduling.resources import Resources
from gtest_explorer.scheduling.run import Run, RunRequest
from gtest_explorer.scheduling.scheduler import Scheduler
from gtest_explorer.scheduling.splitting import Estimates
from gtest_explorer.system.domains.policy import DomainPolicy
from support.catalogs import make_target

# Only there to end a hang.
PATIENCE = 30


def make_job(id_, count=1, *, rules=None, **policy):
    names = (f'S.c{n}' for n in range(count))
    target = make_target(id_, *names, conditions=Conditions(rules=rules or Rules()))
    return Job(target, target.cases, Policy(**{'mode': Mode.EXECUTABLE, **policy}))


@dataclass
class Started:
    """A job that the scheduler has started, and that waits for the test to end it."""

    job: Job
    placement: Placement
    answers: queue.SimpleQueue = field(default_factory=queue.SimpleQueue)

    def end(self, *statuses, problems=()):
        """Give the first cases these statuses, and leave the rest. With none, all pass."""
        cases = self.job.cases
        statuses = statuses or [Status.PASSED] * len(cases)
        results = tuple(CaseResult(c.id, s) for c, s in zip(cases, statuses, strict=False))
        rest = cases[len(results) :]
        self.answers.put(Outcome(results, problems, (rest,) if rest else ()))


class ScriptedRun:
    def __init__(self, jobs, *, slots=2, skipped=(), **options):
        self._started = queue.SimpleQueue()
        self._lock = threading.Lock()
        self._running = []
        self.clashes, self.events = [], []
        self.slots = slots
        summary = Summary('run', RunState.RUNNING, 0.0, 0, 0, slots)
        targets = tuple({job.target.id: job.target for job in jobs}.values())
        origins = [job for job in jobs if job.policy.mode is Mode.AUTO]
        origins = tuple(replace(job, origin=number) for number, job in enumerate(origins))
        jobs = (*origins, *(job for job in jobs if job.policy.mode is not Mode.AUTO))
        given = RunOptions(**options)
        handed_down = {'fail_fast': given.fail_fast, 'excuses_nothing': given.excuses_nothing}
        jobs = tuple(replace(j, policy=replace(j.policy, **handed_down)) for j in jobs)
        plan, finder = Plan(jobs, skipped, targets, jobs[: len(origins)]), NewCases({}, None, None)
        self.run = Run(RunRequest(summary, plan, given, Estimates({}), finder))
        self.scheduler = Scheduler(Resources(slots, DomainPolicy()), self)
        self.scheduler.submit(self.run)

    def execute(self, job, placement):
        started = Started(job, placement)
        with self._lock:
            self.clashes += [(job, other.job) for other in self._running if clash(started, other)]
            self.clashes += [job] if len(self._running) >= self.slots else []
            self._running.append(started)
        self._started.put(started)
        answer = started.answers.get(timeout=PATIENCE)
        with self._lock:
            self._running.remove(started)
        if isinstance(answer, Exception):
            raise answer
        return answer

    def end_run(self, run_id):
        self._started.put(None)

    def next(self, patience=PATIENCE):
        """The next job that starts, or None when the run has ended."""
        return self._started.get(timeout=patience)

    def cancel(self):
        self.scheduler.cancel(self.run)

    def finish(self):
        """Wait for the end of the run, and return its summary."""
        self.events += [event for batch in self.run.stream.batches() for event in batch]
        self.scheduler.close()
        assert [type(event) for event in self.events].count(RunFinished) == 1
        return self.events[-1].summary

    @property
    def results(self):
        return [event.result for event in self.events if type(event) is CaseFinished]

    @property
    def problems(self):
        return [event.problem for event in self.events if type(event) is ProblemFound]


def clash(one, other):
    """Whether two jobs must not run at the same time."""
    domain = one.placement.domain
    return (
        one.job.policy.locks & other.job.policy.locks
        or (domain is not None and domain == other.placement.domain)
        or one.job.target.rules.serial
        or other.job.target.rules.serial
        or one.job.policy.keeps_apart
        or other.job.policy.keeps_apart
    )
