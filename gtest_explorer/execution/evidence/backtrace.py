"""Takes stacks with gdb: of a crashed case by running it again, and of a hanging one."""

import os
import re
import shutil
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from gtest_explorer import frameworks
from gtest_explorer.debugging import gdb
from gtest_explorer.execution.evidence.allowance import StackAllowance
from gtest_explorer.expressions import expression
from gtest_explorer.frameworks.pytest.invocation import stacks_of_agent
from gtest_explorer.jobs import Job, Placement
from gtest_explorer.model import Command
from gtest_explorer.options import DebugOptions
from gtest_explorer.plain_data import dataclass, replace
from gtest_explorer.system.descendants import MARK_VARIABLE
from gtest_explorer.system.supervisor import Supervisor
from gtest_explorer.text import without_colours

_GDB = ['gdb', '-batch', '-nx', '-iex', 'set debuginfod enabled off', '-ex', 'set width 0']
_ALL_STACKS = 'thread apply all backtrace 64'
_GDB_SECONDS = 60
_FIRST_THREAD = expression(r'^Thread \d+ \(', re.MULTILINE)
_CURRENT_THREAD = expression(r'^\[Current thread is (\d+) ', re.MULTILINE)


@dataclass(frozen=True)
class Backtraces:
    """Takes the stacks of one job. Each method returns them, why there are none, or nothing."""

    job: Job
    plain: Command
    placement: Placement
    supervisor: Supervisor
    allowance: StackAllowance

    def of_hanging(self, pids: Collection[int], scratch: Path) -> str:
        """`scratch` is the folder of the job's monitor."""
        if python := stacks_of_agent(pids, scratch):
            return python
        programs = (self.plain.program, *self.job.target.binary.launched_files[-1:])
        own = [pid for pid in pids if any(_runs(pid, each) for each in programs)]
        first = self.job.cases[0].id if self.job.cases else self.job.target.id
        return '\n'.join(
            self._stacks(['-p', str(pid), '-ex', _ALL_STACKS], _GDB_SECONDS, 'ptrace is refused')
            for pid in (own if own and self._is_allowed(first) else ())
        )

    def of_crash(self, case_id: str) -> str:
        job = self.job
        # Outside ROS isolation a test may drive hardware. An observed one will run again anyway.
        may_repeat = job.policy.backtrace or (job.policy.isolate and not job.is_observed)
        can_run_alone = not (job.target.binary.why_whole or self.placement.should_stop())
        is_taken = may_repeat and can_run_alone and self._is_allowed(case_id)
        return self._crash_again(case_id) if is_taken else ''

    def _is_allowed(self, subject: str) -> bool:
        if 'backtrace' in frameworks.of(self.job.target).unsupported_options:
            return False
        is_usual = shutil.which('gdb') and not self.job.policy.wrapper
        return self.job.policy.backtrace or bool(
            is_usual and self.allowance.covers(self.placement.run_id, subject)
        )

    def _crash_again(self, case_id: str) -> str:
        target, policy = self.job.target, self.job.policy
        alone = Job(target, tuple(case for case in self.job.cases if case.id == case_id), policy)
        with self.supervisor.scratch() as folder:
            command = frameworks.of(target).debug_command(
                alone, self.plain, DebugOptions(), folder
            )
            mark = self.supervisor.new_mark(self.placement.run_id)
            command = replace(command, env={**command.env, MARK_VARIABLE: mark})
            commands = [*gdb.start_commands(command, folder), 'run', 'thread', _ALL_STACKS]
            arguments = [*gdb.as_options(commands), '--args', command.program]
            limit = policy.timeout.seconds and policy.timeout.seconds + _GDB_SECONDS
            return self._stacks(arguments, limit, 'it did not crash again alone, under gdb')

    def _stacks(self, arguments: list[str], limit: float, why_none: str) -> str:
        """Run gdb, and return the stacks that it prints, or why there are none."""
        if not shutil.which('gdb'):
            return 'No backtrace: gdb is not installed.'
        env, should_stop = gdb.gdb_environment() | {'TERM': 'dumb'}, self.placement.should_stop
        ran = self.supervisor.capture(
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
        return '\n'.join(threads)


def _runs(pid: int, program: str) -> bool:
    with suppress(OSError):
        return os.path.samefile(f'/proc/{pid}/exe', program)
    return False
