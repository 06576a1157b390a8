"""Gives one process its own folders, and adds what explains its failures to its outcome."""

import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from gtest_explorer.errors import ExplorerError
from gtest_explorer.execution.evidence.allowance import StackAllowance
from gtest_explorer.execution.evidence.files import files_to_keep
from gtest_explorer.jobs import Job, Outcome, Placement
from gtest_explorer.model import Command, Problem, Severity
from gtest_explorer.plain_data import replace
from gtest_explorer.results import CaseResult, Status
from gtest_explorer.system.observer import unobserved
from gtest_explorer.system.process import Process
from gtest_explorer.system.supervisor import Supervisor
from gtest_explorer.text import plural, shorten

# Only a process that goes wrong needs these, so they are imported then.
if TYPE_CHECKING:
    from gtest_explorer.execution.evidence.backtrace import Backtraces
    from gtest_explorer.execution.evidence.domain import Recorder

ARTIFACTS_VARIABLE = 'GTEST_EXPLORER_ARTIFACTS'
_MOST_FAULTS = 8
_STACKS, _MAX_STACKS = 'stacks.txt', 16 * 1024


class Gatherer:
    """Until something goes wrong, it costs a process one empty folder."""

    def __init__(
        self,
        job: Job,
        plain: Command,
        placement: Placement,
        supervisor: Supervisor,
        scratch: Path,
        allowance: StackAllowance,
    ) -> None:
        self.job = job
        self._supervisor = supervisor
        self._scratch = scratch
        self._has_domain = placement.domain is not None
        # Nobody sees the results of a trial or an experiment.
        self._is_wanted = not (job.purpose.is_silent or job.policy.is_experiment)
        self._folder = scratch / 'kept'
        self._folder.mkdir()
        env = {**plain.env, ARTIFACTS_VARIABLE: str(self._folder)}
        chosen = {*job.target.ros.own_variables, *(e.partition('=')[0] for e in job.policy.env)}
        if job.policy.isolate and chosen.isdisjoint(('ROS_LOG_DIR', 'ROS_HOME')):
            env['ROS_LOG_DIR'] = f'{self._folder}/ros_log'
        self.command = replace(plain, env=env)
        self._placement, self._allowance = placement, allowance
        self._recorder: Recorder | None = None
        # What was found out while it hung, as lines.
        self._at_timeout: list[str] = []
        self._seconds_looking = 0.0
        self._warnings: list[str] = []

    @contextmanager
    def recording(self) -> Iterator[None]:
        """Listen to the process's topics during the block, if --record asks for it."""
        with ExitStack() as stack:
            if self.job.policy.record and self._has_domain:
                from gtest_explorer.execution.evidence.domain import Recorder

                with self._warning_of('its topics cannot be recorded'):
                    bag = self._scratch / 'topics.mcap'
                    recorder = Recorder(self.command.env, bag, self._supervisor)
                    self._recorder = stack.enter_context(recorder)
            yield

    def at_timeout(self, hanging: Process) -> None:
        if self._is_wanted:
            began = time.monotonic()
            pids = [each.pid for each in unobserved(hanging.family)]
            faults = unobserved(partial(self._faults_of_graph, pids)) if self._has_domain else []
            stacks = unobserved(lambda: self._stacks().of_hanging(pids, self._scratch))
            self._at_timeout = [*faults, *self._shown_of(stacks)]
            self._seconds_looking = time.monotonic() - began

    def added_to(self, outcome: Outcome) -> Outcome:
        files: tuple[tuple[str, bytes], ...] = ()
        if outcome.went_wrong and self._is_wanted:
            outcome = self._explained(outcome)
            files = self._files() if any(each.is_bad for each in outcome.results) else ()
        warnings = (Problem(Severity.WARNING, self.job.target.id, w) for w in self._warnings)
        if files or self._warnings:
            return replace(outcome, files=files, problems=(*outcome.problems, *warnings))
        return outcome

    def _stacks(self) -> 'Backtraces':
        from gtest_explorer.execution.evidence.backtrace import Backtraces

        return Backtraces(
            self.job, self.command, self._placement, self._supervisor, self._allowance
        )

    def _files(self) -> tuple[tuple[str, bytes], ...]:
        if self._recorder:
            with self._warning_of('its bag cannot be written'):
                self._recorder.write_bag()
                os.renames(self._scratch / 'topics.mcap', self._folder / 'topics.mcap')
        return files_to_keep(self._folder)

    def _explained(self, outcome: Outcome) -> Outcome:
        results, problems = tuple(map(self._explained_result, outcome.results)), outcome.problems
        if self._at_timeout and not any(each.status is Status.TIMED_OUT for each in results):
            problems = tuple(
                replace(each, output='\n'.join((each.output, *self._at_timeout)))
                for each in problems
            )
        return replace(outcome, results=results, problems=problems)

    def _explained_result(self, result: CaseResult) -> CaseResult:
        if result.status is Status.TIMED_OUT:
            lines, duration = self._at_timeout, max(0, result.duration - self._seconds_looking)
        elif result.status is Status.CRASHED:
            lines, duration = self._shown_of(self._stacks().of_crash(result.id)), result.duration
        else:
            return result
        return replace(result, message='\n'.join((result.message, *lines)), duration=duration)

    def _shown_of(self, stacks: str) -> list[str]:
        """A middleware has a dozen threads, so unasked, all but the first go to a file."""
        first, *others = stacks.split('\nThread ')
        if others and not self.job.policy.backtrace:
            with suppress(OSError), open(self._folder / _STACKS, 'ab') as file:
                file.write(os.fsencode(f'{stacks}\n'))
                return [first, f'{_STACKS} has {plural(len(others), "more thread")}']
        return [shorten(stacks, _MAX_STACKS)] * bool(stacks)

    def _faults_of_graph(self, pids: list[int]) -> list[str]:
        from gtest_explorer.execution.evidence.domain import look_at_graph, ros_variables_among

        if (variables := ros_variables_among(pids)) is None:
            return []
        try:
            graph = look_at_graph(
                {**self.command.env, **variables}, self._scratch, self._supervisor
            )
            self._folder.mkdir(exist_ok=True)
            (self._folder / 'ros_graph.txt').write_bytes(os.fsencode(str(graph)))
        except (ExplorerError, OSError) as error:
            return [f'Its ROS graph could not be looked at: {error}']
        faults = graph.faults()
        more = [f'and {len(faults) - _MOST_FAULTS} more'] * (len(faults) > _MOST_FAULTS)
        return [f'ROS: {each}' for each in (*faults[:_MOST_FAULTS], *more)]

    @contextmanager
    def _warning_of(self, what: str) -> Iterator[None]:
        try:
            yield
        except (ExplorerError, OSError) as error:
            self._warnings.append(f'{what}: {error}')
