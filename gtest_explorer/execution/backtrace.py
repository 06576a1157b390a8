"""Takes stacks with gdb: of a crashed case by running it again, and of a hanging one."""

import os
import re
import shutil
from contextlib import suppress
from dataclasses import replace

from gtest_explorer import frameworks
from gtest_explorer.debugging import gdb
from gtest_explorer.jobs import Job, Outcome, Placement
from gtest_explorer.model import Command
from gtest_explorer.options import DebugOptions
from gtest_explorer.results import CaseResult, Status
from gtest_explorer.system.descendants import MARK_VARIABLE
from gtest_explorer.system.process import Process
from gtest_explorer.system.supervisor import Supervisor
from gtest_explorer.text import shorten, without_colours

_GDB = ['gdb', '-batch', '-nx', '-iex', 'set debuginfod enabled off', '-ex', 'set width 0']
_ALL_STACKS = 'thread apply all backtrace 64'
_GDB_SECONDS = 60
_MAX_STACKS = 16 * 1024
_FIRST_THREAD = re.compile(r'^Thread \d+ \(', re.MULTILINE)
_CURRENT_THREAD = re.compile(r'^\[Current thread is (\d+) ', re.MULTILINE)


class Backtraces:
    """Adds stacks to the crashes and timeouts of one job."""

    def __init__(
        self, job: Job, plain: Command, placement: Placement, supervisor: Supervisor
    ) -> None:
        self._job = job
        self._plain = plain
        self._placement = placement
        self._supervisor = supervisor
        self._at_timeout = ''

    def take_from(self, hanging: Process) -> None:
        """Attach to a process that has run out of time, and keep its stacks."""
        pids = [each.pid for each in hanging.family() if _runs(each.pid, self._plain.program)]
        self._at_timeout = '\n'.join(
            self._stacks(['-p', str(pid), '-ex', _ALL_STACKS], _GDB_SECONDS, 'ptrace is refused')
            for pid in pids
        )

    def added_to(self, outcome: Outcome) -> Outcome:
        results, problems = tuple(map(self._extended, outcome.results)), outcome.problems
        if self._at_timeout and not any(each.status is Status.TIMED_OUT for each in results):
            problems = tuple(
                replace(p, output=f'{p.output}\n{self._at_timeout}') for p in problems
            )
        return replace(outcome, results=results, problems=problems)

    def _extended(self, result: CaseResult) -> CaseResult:
        stacks = self._at_timeout if result.status is Status.TIMED_OUT else ''
        can_run_alone = not self._job.target.binary.why_whole
        if result.status is Status.CRASHED and can_run_alone and not self._placement.should_stop():
            stacks = self._crash_again(result.id)
        return replace(result, message=f'{result.message}\n{stacks}') if stacks else result

    def _crash_again(self, case_id: str) -> str:
        target, policy = self._job.target, self._job.policy
        alone = Job(target, tuple(case for case in self._job.cases if case.id == case_id), policy)
        with self._supervisor.scratch() as folder:
            command = frameworks.of(target).debug_command(
                alone, self._plain, DebugOptions(), folder
            )
            mark = self._supervisor.new_mark(self._placement.run_id)
            command = replace(command, env={**command.env, MARK_VARIABLE: mark})
            commands = [*gdb.start_commands(command, folder), 'run', 'thread', _ALL_STACKS]
            arguments = [*gdb.as_options(commands), '--args', command.program]
            limit = policy.timeout.seconds and policy.timeout.seconds + _GDB_SECONDS
            return self._stacks(arguments, limit, 'it did not crash again alone, under gdb')

    def _stacks(self, arguments: list[str], limit: float, why_none: str) -> str:
        """Run gdb, and return the stacks that it prints, or why there are none."""
        if not shutil.which('gdb'):
            return 'No backtrace: gdb is not installed.'
        env, should_stop = gdb.gdb_environment() | {'TERM': 'dumb'}, self._placement.should_stop
        ran = self._supervisor.capture(
            [*_GDB, *arguments], '/', env, limit, should_stop=should_stop
        )
        output = without_colours(ran.output)
        if not (start := _FIRST_THREAD.search(output)):
            return f'No backtrace: {"the run was cancelled" if should_stop() else why_none}.'
        lines = output[start.start() :].splitlines()
        frames = [line for line in lines if line.startswith(('Thread ', '#'))]
        threads = re.split(r'\n(?=Thread )', '\n'.join(frames))
        # The thread that crashed, or else the main one, says the most.
        first = f'Thread {[1, *_CURRENT_THREAD.findall(output)][-1]} '
        threads.sort(key=lambda each: not each.startswith(first))
        return shorten('\n'.join(threads), _MAX_STACKS)


def _runs(pid: int, program: str) -> bool:
    with suppress(OSError):
        return os.path.samefile(f'/proc/{pid}/exe', program)
    return False
