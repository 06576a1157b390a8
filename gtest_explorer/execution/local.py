"""Runs a job as a process on this machine."""

import os
import threading
import time
from collections.abc import Collection, Mapping
from contextlib import ExitStack, suppress
from functools import partial
from typing import TYPE_CHECKING

from gtest_explorer import frameworks
from gtest_explorer.errors import ExplorerError
from gtest_explorer.execution.counting import counting, lost_counts
from gtest_explorer.execution.ctest_rules import judge_fixture, judge_with_rules, overtime_problems
from gtest_explorer.execution.deferred import DeferredProcess
from gtest_explorer.execution.evidence.allowance import StackAllowance
from gtest_explorer.execution.evidence.gatherer import Gatherer
from gtest_explorer.execution.extras import with_extras
from gtest_explorer.execution.forking import ForkServers
from gtest_explorer.execution.launcher import Ended, run_process
from gtest_explorer.execution.leaks import with_leaks
from gtest_explorer.execution.load import busy_cpus
from gtest_explorer.execution.places import Places
from gtest_explorer.frameworks.protocol import Monitor
from gtest_explorer.frameworks.trace import Trace
from gtest_explorer.inputs.environments import Environments, command_of
from gtest_explorer.inputs.passes.keys import counted_for
from gtest_explorer.inputs.sharing import Footprint
from gtest_explorer.jobs import Job, Outcome, Placement, Purpose
from gtest_explorer.model import Command
from gtest_explorer.observations import Observation
from gtest_explorer.plain_data import replace
from gtest_explorer.results import CaseResult, Status
from gtest_explorer.system.domains.policy import pinned_domain
from gtest_explorer.system.elf import FileKind, file_kind
from gtest_explorer.system.files import stamp
from gtest_explorer.system.fork_server import CannotFork
from gtest_explorer.system.limits import spare_fork_servers
from gtest_explorer.system.observer import observe, why_unobservable
from gtest_explorer.system.supervisor import Supervisor

if TYPE_CHECKING:
    from gtest_explorer.execution.replaying import ResultCaches

_LINKER_SECONDS = 5.0


class LocalExecutor:
    def __init__(
        self, supervisor: Supervisor, slots: int, env: Mapping[str, str] = os.environ
    ) -> None:
        self._supervisor = supervisor
        self._environments = Environments(supervisor, frameworks.CALLERS_VARIABLES, base=env)
        self._servers = ForkServers(supervisor, spare_fork_servers(slots))
        self._caches: ResultCaches | None = None
        self._caches_lock = threading.Lock()
        self._allowance = StackAllowance()
        self._gone_since: dict[str, float] = {}
        # The stamp that each program had when it was last seen whole.
        self._whole_programs: dict[str, str] = {}

    def execute(self, job: Job, placement: Placement) -> Outcome:
        start = time.monotonic() + job.delay
        while (left := start - time.monotonic()) > 0 and not placement.should_stop():
            time.sleep(min(left, 0.05))
        is_compiled = frameworks.of(job.target).program_signatures
        if is_compiled and not job.target.binary.launched_files:
            self._wait_for_linker(job.target.command.program, placement)
        for file in job.target.rules.required_files:
            if not os.path.exists(file):
                raise ExplorerError(f'the required file {file} is missing')
        env = self._environments.resolve(job.target.conditions.environment)
        if job.caching and job.is_observed and job.purpose is Purpose.CASES:
            run = partial(self._start, job, env, placement)
            return self._result_caches().replay_or_run(job, env, placement.run_id, run)
        return self._start(job, env, placement)[0]

    def end_run(self, run_id: str) -> None:
        if self._caches:
            self._caches.end_run(run_id)
        self._allowance.end_run(run_id)
        self._servers.end_run(run_id)
        self._supervisor.end_group(run_id)

    def _result_caches(self) -> 'ResultCaches':
        from gtest_explorer.execution.replaying import ResultCaches  # Most runs have no cache.

        with self._caches_lock:
            self._caches = self._caches or ResultCaches()
            return self._caches

    def _start(
        self, job: Job, env: Mapping[str, str], placement: Placement
    ) -> tuple[Outcome, Footprint | None]:
        env = counted_for(job, env) if job.caching and job.is_observed else env
        plain = command_of(job.target, placement.domain, env)
        job, plain = with_extras(job, counting(job, plain))
        if job.purpose is Purpose.FIXTURE:
            trace = Trace(job)
            ended = run_process(job, plain, trace, placement, self._supervisor)
            return judge_fixture(job, trace, ended.ending), None
        if job.policy.debug:
            return Places(job.target).in_outcome(self._debug(job, plain, placement)), None
        if job.may_fork:
            with suppress(CannotFork):
                return self._run_cases(job, plain, placement, forks=True)
        return self._run_cases(job, plain, placement, forks=False)

    def _run_cases(
        self, job: Job, plain: Command, placement: Placement, *, forks: bool
    ) -> tuple[Outcome, Footprint | None]:
        places, emit, supervisor = Places(job.target), placement.emit, self._supervisor
        placement = replace(placement, emit=lambda events: emit(places.in_events(events)))
        with supervisor.scratch() as folder:
            gatherer = Gatherer(job, plain, placement, supervisor, folder, self._allowance)
            monitor = frameworks.of(job.target).monitor(job, folder)
            deferred = DeferredProcess(job, monitor, placement) if placement.list_cases else None
            with gatherer.recording():
                given = deferred.placement if deferred else placement
                ended, seen = self._run_process(job, monitor, gatherer, given, forks=forks)
                if listed := deferred.listed(ended.ending) if deferred else None:
                    job = gatherer.job = listed.job
                is_moot = deferred and deferred.has_nothing_to_judge
                outcome = Outcome() if is_moot else _judged(job, monitor, ended)
                outcome = gatherer.added_to(outcome)
        if deferred and deferred.must_run_again:
            again = replace(placement, list_cases=None)
            outcome, footprint = self._run_cases(job, plain, again, forks=False)
            return replace(outcome, listed=listed), footprint
        outcome = places.in_outcome(replace(outcome, was_forked=forks, listed=listed))
        if not seen:
            return outcome, None
        # Others may be in a domain that the registration has chosen.
        domain = placement.domain if pinned_domain(job.target.ros) is None else None
        footprint = Footprint(seen, gatherer.command.env, domain)
        inputs = footprint.inputs if job.caching and not footprint.why_inputs_unknown else None
        written = tuple(each.path for each in seen.writes) if job.caching else ()
        return replace(outcome, shares=footprint.shares, inputs=inputs, written=written), footprint

    def _run_process(
        self, job: Job, monitor: Monitor, gatherer: Gatherer, placement: Placement, *, forks: bool
    ) -> tuple[Ended, Observation | None]:
        command, supervisor = monitor.command(gatherer.command), self._supervisor
        command = replace(command, launcher=(*command.launcher, *job.policy.wrapper))
        with ExitStack() as stack:
            server = None
            if forks:
                server = stack.enter_context(
                    self._servers.borrowed(job, command, placement.run_id)
                )
            if job.policy.busy_cpus:
                stack.enter_context(busy_cpus(supervisor))
            trace, at_timeout = monitor.trace, gatherer.at_timeout
            run = partial(
                run_process, job, command, trace, placement, supervisor, at_timeout, server
            )
            if not job.is_observed or why_unobservable():
                return run(), None
            private = (job.target.rules.result_file or '//',)
            if server and server.observer:
                return run(), server.observer.take(private)
            return observe(run, with_reads=bool(job.caching), private=private)

    def _debug(self, job: Job, plain: Command, placement: Placement) -> Outcome:
        from gtest_explorer.debugging.session import debug  # Most runs never need it.

        evidence, has_exited = debug(job, plain, placement, self._supervisor)
        if evidence.expected_code or (evidence.expected_code == 0 and has_exited):
            outcome = judge_with_rules(job, evidence)
            # Most of its time was spent at breakpoints.
            return replace(outcome, results=tuple(replace(r, duration=0) for r in outcome.results))
        what = 'the process exited' if evidence.expected_code == 0 else 'the case wrote its report'
        message = f'the debugger ended before {what}'
        return Outcome(
            tuple(CaseResult(case.id, Status.CANCELLED, message=message) for case in job.cases)
        )

    def _wait_for_linker(self, program: str, placement: Placement) -> None:
        """Wait while a build replaces the program. A missing program costs only one wait."""
        if self._whole_programs.get(program) == (version := stamp(program)):
            return
        while file_kind(program) is not FileKind.NATIVE:
            since = self._gone_since.setdefault(program, time.monotonic())
            if time.monotonic() - since > _LINKER_SECONDS or placement.should_stop():
                return
            time.sleep(0.05)
            version = stamp(program)
        self._gone_since.pop(program, None)
        if version:
            self._whole_programs[program] = version


def _judged(job: Job, monitor: Monitor, ended: Ended) -> Outcome:
    evidence = monitor.finish(ended.ending)
    outcome = with_leaks(job, judge_with_rules(job, evidence), monitor.trace, ended.leak_times)
    problems = (
        *outcome.problems,
        *overtime_problems(job, ended.ending, ended.seconds),
        *lost_counts(job, ended.ending, evidence),
    )
    names = evidence.reported_names if job.takes_new_cases and job.registration else None
    return replace(
        outcome,
        problems=problems,
        usage=ended.usage,
        order=monitor.trace.cases.keys(),
        confirms_case_list=names is not None and _are_the_same(names, monitor.trace.ids),
    )


def _are_the_same(names: Collection[str], others: Collection[str]) -> bool:
    """They are mostly in one order, and lists of many compare much faster than sets."""
    return list(names) == list(others) or set(names) == set(others)
