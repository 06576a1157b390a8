"""Runs a job as a process on this machine."""

import os
import signal
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache

from gtest_explorer.errors import ExplorerError
from gtest_explorer.gtest.flags import RunFiles
from gtest_explorer.gtest.markers import COLOUR_FLAG
from gtest_explorer.model import Command, Problem, Severity, Target
from gtest_explorer.results import CaseResult, Status
from gtest_explorer.running import backtrace
from gtest_explorer.running.ctest_rules import judge_fixture, judge_with_rules
from gtest_explorer.running.debugger import debug
from gtest_explorer.running.invocation import command_of, environment_of, with_report
from gtest_explorer.running.job import Job, Outcome, Placement
from gtest_explorer.running.plan import why_skipped
from gtest_explorer.running.trace import Trace
from gtest_explorer.running.verdict import Evidence
from gtest_explorer.sources import locate
from gtest_explorer.system.elf import FileKind, file_kind
from gtest_explorer.system.supervisor import Supervisor

# The kernel counts a process's birth in hundredths of a second, and we read markers late.
_BIRTH_SLACK = 0.04
_LINKER_SECONDS = 5.0


class ProcessExecutor:
    def __init__(
        self,
        supervisor: Supervisor,
        relist: Callable[[Target], tuple[Target, list[Problem]]],
        guarded_domain: int | None,
    ) -> None:
        self._supervisor = supervisor
        self._relist = relist
        self._guarded_domain = guarded_domain
        self._gone_since: dict[str, float] = {}

    def execute(self, job: Job, placement: Placement) -> Outcome:
        self._check(job, placement)
        if not job.cases:
            command = replace(job.target.command, env=environment_of(job, placement.domain))
            return judge_fixture(job, self._watch(job, command, placement)[0])
        if job.policy.debug:
            return _with_located_failures(job, debug(job, placement, self._supervisor))
        with self._supervisor.scratch() as folder:
            files = RunFiles(folder)
            command = command_of(job, placement.domain, files, COLOUR_FLAG)
            command = replace(command, launcher=(*command.launcher, *job.policy.wrapper))
            evidence, births, stacks = self._watch(job, command, placement)
            evidence = with_report(evidence, files)
        outcome = _with_leaks(job, judge_with_rules(job, evidence), evidence.trace, births)
        if job.policy.backtrace and not placement.should_stop():
            outcome = backtrace.with_stacks(job, outcome, stacks, placement, self._supervisor)
        if job.adopts and not placement.should_stop() and _listing_is_in_doubt(job, evidence):
            outcome = self._with_new_cases(job, outcome)
        return _with_located_failures(job, outcome)

    def end_run(self, run_id: str) -> None:
        self._supervisor.end_group(run_id)

    def _wait_for_linker(self, program: str, placement: Placement) -> None:
        """A build may be replacing the binary. One that stays away is waited for only once."""
        while file_kind(program) is not FileKind.NATIVE:
            since = self._gone_since.setdefault(program, time.monotonic())
            if time.monotonic() - since > _LINKER_SECONDS or placement.should_stop():
                return
            time.sleep(0.05)
        self._gone_since.pop(program, None)

    def _check(self, job: Job, placement: Placement) -> None:
        if job.cases:
            self._wait_for_linker(job.target.command.program, placement)
        for file in job.target.rules.required_files:
            if not os.path.exists(file):
                raise ExplorerError(f'the required file {file} is missing')
        if placement.domain is not None and placement.domain == self._guarded_domain:
            raise ExplorerError(
                f"it is set to run in ROS domain {placement.domain}, which is the server's own; "
                'change either, or turn ros_isolation off for it'
            )

    def _watch(
        self, job: Job, command: Command, placement: Placement
    ) -> tuple[Evidence, Sequence[float], str]:
        """Return the evidence, the births of leftover processes, and the stacks at a timeout."""
        wrapper = job.target.ros.runner_wrapper
        argv = [wrapper, *command.argv] if wrapper else command.argv
        trace, limit = Trace(job), job.policy.timeout.seconds
        timed_out = cancelled = False
        stacks, age_at_boundary = '', 0.0
        with self._supervisor.start(
            argv, command.cwd, command.env, group=placement.run_id
        ) as process:
            for text in process.output():
                if events := trace.feed(text):
                    placement.emit(events)
                if trace.last_boundary == trace.now:
                    age_at_boundary = process.age
                if timed_out or cancelled or process.has_ended:
                    continue
                cancelled = placement.should_stop()
                timed_out = not cancelled and 0 < limit < process.age - age_at_boundary
                if timed_out and job.policy.backtrace:
                    stacks = backtrace.of_live(
                        [each.pid for each in process.family()],
                        command.program,
                        placement,
                        self._supervisor,
                    )
                if timed_out or cancelled:
                    trace.freeze()
                    process.terminate()
            if job.target.rules.fixtures_setup and not (timed_out or cancelled):
                process.spare_children()  # It may have started a service for its dependants.
            births = process.leftover_births()
        placement.emit(trace.close())
        code = process.code
        if wrapper or job.policy.wrapper or command.launcher:
            code = _signal_behind(code)
        return Evidence(trace, code, timed_out=timed_out, cancelled=cancelled), births, stacks

    def _with_new_cases(self, job: Job, outcome: Outcome) -> Outcome:
        """Cases can come from a data file, which no cache can know to watch."""
        fresh, problems = self._relist(job.target)
        known = {case.id for case in (*job.target.cases, *outcome.adopted)}
        new = [case for case in fresh.cases if case.id not in known]
        reasons = {case.id: why_skipped(case, job.policy) for case in new}
        skipped = [CaseResult(i, Status.SKIPPED, message=why) for i, why in reasons.items() if why]
        runnable = tuple(case for case in new if not reasons[case.id])
        return Outcome(
            results=(*outcome.results, *skipped),
            problems=(*outcome.problems, *problems),
            remaining=(*outcome.remaining, runnable) if runnable else outcome.remaining,
            adopted=(*outcome.adopted, *new),
        )


def _signal_behind(code: int) -> int:
    """A wrapper passes on its child's death by a signal as 128 plus the signal's number."""
    fatal = (signal.SIGSEGV, signal.SIGABRT, signal.SIGFPE, signal.SIGILL, signal.SIGBUS)
    return 128 - code if code - 128 in (*fatal, signal.SIGKILL, signal.SIGTRAP) else code


def _listing_is_in_doubt(job: Job, evidence: Evidence) -> bool:
    if not job.as_registered or not evidence.report:
        return True
    return evidence.report.cases.keys() != {case.full_name for case in job.cases}


def _with_leaks(job: Job, outcome: Outcome, trace: Trace, births: Sequence[float]) -> Outcome:
    if not births:
        return outcome
    suspects = {
        sighting.id
        for sighting in trace.sightings.values()
        for birth in births
        if sighting.started - _BIRTH_SLACK <= birth <= sighting.ended
    }
    if len(job.cases) == 1:
        suspects = {job.cases[0].id}
    if not suspects:
        problem = Problem(Severity.WARNING, job.target.id, 'it leaked a process, which was ended')
        return replace(outcome, problems=(*outcome.problems, problem))
    who = 'it' if len(suspects) == 1 else 'it, or a case next to it,'
    note = f'{who} leaked a process, which was ended'
    results = tuple(
        replace(result, leaked=True, message=result.message or note)
        if result.id in suspects
        else result
        for result in outcome.results
    )
    return replace(outcome, results=results)


def _with_located_failures(job: Job, outcome: Outcome) -> Outcome:
    where = cache(lambda file: locate(file, job.target.sources) or file)
    results = tuple(
        replace(result, failures=tuple(replace(f, file=where(f.file)) for f in result.failures))
        if result.failures
        else result
        for result in outcome.results
    )
    return replace(outcome, results=results)
