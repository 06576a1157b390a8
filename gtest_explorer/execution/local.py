"""Runs a job as a process on this machine."""

import os
import time
from collections.abc import Mapping
from contextlib import nullcontext, suppress
from dataclasses import replace
from functools import partial

from gtest_explorer import frameworks
from gtest_explorer.errors import ExplorerError
from gtest_explorer.execution.backtrace import Backtraces
from gtest_explorer.execution.counting import counting, lost_counts
from gtest_explorer.execution.ctest_rules import judge_fixture, judge_with_rules, overtime_problems
from gtest_explorer.execution.extras import with_extras
from gtest_explorer.execution.forking import ForkServers
from gtest_explorer.execution.launcher import run_process
from gtest_explorer.execution.leaks import with_leaks
from gtest_explorer.execution.places import Places
from gtest_explorer.execution.replaying import ResultCaches
from gtest_explorer.frameworks.trace import Trace
from gtest_explorer.inputs.environments import Environments, command_of
from gtest_explorer.inputs.passes.keys import counted_for
from gtest_explorer.inputs.sharing import Footprint
from gtest_explorer.jobs import Job, Outcome, Placement, Purpose
from gtest_explorer.model import Command
from gtest_explorer.results import CaseResult, Status
from gtest_explorer.system.domains.policy import pinned_domain
from gtest_explorer.system.elf import FileKind, file_kind
from gtest_explorer.system.fork_server import CannotFork
from gtest_explorer.system.limits import spare_fork_servers
from gtest_explorer.system.observer import observe, why_unobservable
from gtest_explorer.system.supervisor import Supervisor

_LINKER_SECONDS = 5.0


class LocalExecutor:
    def __init__(self, supervisor: Supervisor, slots: int) -> None:
        self._supervisor = supervisor
        self._environments = Environments(supervisor, frameworks.callers_variables())
        self._servers = ForkServers(supervisor, spare_fork_servers(slots))
        self._caches = ResultCaches()
        self._gone_since: dict[str, float] = {}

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
        if job.caching and job.is_watched and job.purpose is Purpose.CASES:
            run = partial(self._start, job, env, placement)
            return self._caches.replay_or_run(job, env, placement.run_id, run)
        return self._start(job, env, placement)[0]

    def end_run(self, run_id: str) -> None:
        self._caches.end_run(run_id)
        self._servers.end_run(run_id)
        self._supervisor.end_group(run_id)

    def _start(
        self, job: Job, env: Mapping[str, str], placement: Placement
    ) -> tuple[Outcome, Footprint | None]:
        env = counted_for(job, env) if job.caching and job.is_watched else env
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
        framework = frameworks.of(job.target)
        takes_stacks = job.policy.backtrace and 'backtrace' not in framework.unsupported_options
        places, emit = Places(job.target), placement.emit
        placement = replace(placement, emit=lambda events: emit(places.in_events(events)))
        stacks = Backtraces(job, plain, placement, self._supervisor)
        with self._supervisor.scratch() as folder:
            monitor = framework.monitor(job, folder)
            command = monitor.command(plain)
            command = replace(command, launcher=(*command.launcher, *job.policy.wrapper))
            at_timeout = stacks.take_from if takes_stacks else None
            borrowed = (
                self._servers.borrowed(job, command, placement.run_id) if forks else nullcontext()
            )
            with borrowed as server:
                trace, supervisor, seen = monitor.trace, self._supervisor, None
                run = partial(
                    run_process, job, command, trace, placement, supervisor, at_timeout, server
                )
                if job.is_watched and not why_unobservable():
                    private = (job.target.rules.result_file or '//',)
                    ended, seen = observe(run, with_reads=bool(job.caching), private=private)
                else:
                    ended = run()
            evidence = monitor.finish(ended.ending)
        outcome = with_leaks(job, judge_with_rules(job, evidence), monitor.trace, ended.leak_times)
        outcome = replace(
            outcome,
            problems=(
                *outcome.problems,
                *overtime_problems(job, ended.ending, ended.seconds),
                *lost_counts(job, ended.ending, evidence),
            ),
            usage=ended.usage,
            was_forked=forks,
            order=monitor.trace.cases.keys(),
        )
        footprint = None
        if seen:
            # Others may be in a domain that the registration has chosen.
            domain = placement.domain if pinned_domain(job.target.ros) is None else None
            footprint = Footprint(seen, command.env, domain)
            outcome = replace(outcome, shares=footprint.shares)
        if seen and footprint and job.caching:
            inputs = None if footprint.why_inputs_unknown else footprint.inputs
            outcome = replace(outcome, inputs=inputs, written=tuple(w.path for w in seen.writes))
        if takes_stacks and not placement.should_stop():
            outcome = stacks.added_to(outcome)
        if job.takes_new_cases and job.registration and evidence.reported_names is not None:
            is_same = set(evidence.reported_names) == {case.full_name for case in job.cases}
            outcome = replace(outcome, confirms_case_list=is_same)
        return places.in_outcome(outcome), footprint

    def _debug(self, job: Job, plain: Command, placement: Placement) -> Outcome:
        from gtest_explorer.debugging.session import debug  # Most runs never need it.

        evidence, has_exited = debug(job, plain, placement, self._supervisor)
        if evidence.expected_code or (evidence.expected_code == 0 and has_exited):
            return judge_with_rules(job, evidence)
        what = 'the process exited' if evidence.expected_code == 0 else 'the case wrote its report'
        message = f'the debugger ended before {what}'
        return Outcome(
            tuple(CaseResult(case.id, Status.CANCELLED, message=message) for case in job.cases)
        )

    def _wait_for_linker(self, program: str, placement: Placement) -> None:
        """Wait while a build replaces the program. One that stays away is waited for only once."""
        while file_kind(program) is not FileKind.NATIVE:
            since = self._gone_since.setdefault(program, time.monotonic())
            if time.monotonic() - since > _LINKER_SECONDS or placement.should_stop():
                return
            time.sleep(0.05)
        self._gone_since.pop(program, None)
