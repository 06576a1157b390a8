"""Takes stacks with gdb: of a crashed case by running it again, and of a hanging one."""

import os
import re
import shutil
from contextlib import suppress
from dataclasses import replace

from gtest_explorer.gtest.flags import RunFiles
from gtest_explorer.results import CaseResult, Status
from gtest_explorer.running import gdb
from gtest_explorer.running.invocation import command_of
from gtest_explorer.running.job import Job, Outcome, Placement
from gtest_explorer.system.descendants import MARK_VARIABLE
from gtest_explorer.system.supervisor import Supervisor
from gtest_explorer.text import shorten, without_colours

_GDB = ['gdb', '-batch', '-nx', '-iex', 'set debuginfod enabled off', '-ex', 'set width 0']
_ALL_STACKS = 'thread apply all backtrace 64'
_GDB_SECONDS = 60
_MAX_STACKS = 16 * 1024
_FIRST_THREAD = re.compile(r'^Thread \d+ \(', re.MULTILINE)


def of_live(pids: list[int], program: str, placement: Placement, supervisor: Supervisor) -> str:
    attach = [['-p', str(pid), '-ex', _ALL_STACKS] for pid in pids if _is_running(pid, program)]
    return '\n'.join(
        _stacks(each, placement, supervisor, _GDB_SECONDS, 'ptrace is refused') for each in attach
    )


def with_stacks(
    job: Job, outcome: Outcome, at_timeout: str, placement: Placement, supervisor: Supervisor
) -> Outcome:
    def extend(result: CaseResult) -> CaseResult:
        stacks = at_timeout if result.status is Status.TIMED_OUT else ''
        if result.status is Status.CRASHED and not placement.should_stop():
            cases = tuple(case for case in job.cases if case.id == result.id)
            stacks = _of_rerun(Job(job.target, cases, job.policy), placement, supervisor)
        return replace(result, message=f'{result.message}\n{stacks}') if stacks else result

    results = tuple(map(extend, outcome.results))
    problems = outcome.problems
    if at_timeout and not any(result.status is Status.TIMED_OUT for result in results):
        problems = tuple(replace(each, output=f'{each.output}\n{at_timeout}') for each in problems)
    return replace(outcome, results=results, problems=problems)


def _is_running(pid: int, program: str) -> bool:
    with suppress(OSError):
        return os.path.samefile(f'/proc/{pid}/exe', program)
    return False


def _of_rerun(job: Job, placement: Placement, supervisor: Supervisor) -> str:
    with supervisor.scratch() as folder:
        command = command_of(job, placement.domain, RunFiles(folder), *gdb.DEBUG_FLAGS)
        mark = supervisor.new_mark(placement.run_id)
        command = replace(command, env={**command.env, MARK_VARIABLE: mark})
        commands = [*gdb.start_commands(command, folder), 'run', _ALL_STACKS]
        arguments = [*gdb.as_options(commands), '--args', command.program]
        limit = job.policy.timeout.seconds and job.policy.timeout.seconds + _GDB_SECONDS
        return _stacks(
            arguments, placement, supervisor, limit, 'it did not crash again alone, under gdb'
        )


def _stacks(
    arguments: list[str], placement: Placement, supervisor: Supervisor, limit: float, why_none: str
) -> str:
    if not shutil.which('gdb'):
        return 'No backtrace: gdb is not installed.'
    env = gdb.gdb_environment() | {'TERM': 'dumb'}
    ran = supervisor.capture(
        [*_GDB, *arguments], '/', env, limit, should_stop=placement.should_stop
    )
    if placement.should_stop():
        return 'No backtrace: the run was cancelled.'
    output = without_colours(ran.output)
    start = _FIRST_THREAD.search(output)
    if not start:
        return f'No backtrace: {why_none}.'
    lines = output[start.start() :].splitlines()
    frames = [line for line in lines if line.startswith(('Thread ', '#'))]
    return shorten('\n'.join(frames), _MAX_STACKS)
