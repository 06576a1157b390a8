"""Runs one case under gdb, lldb or gdbserver, on the user's own terminal."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import threading
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO

from gtest_explorer.errors import UsageError
from gtest_explorer.gtest.flags import RunFiles
from gtest_explorer.gtest.symbols import body_pattern
from gtest_explorer.model import Case, Command
from gtest_explorer.options import DebugOptions
from gtest_explorer.results import CaseResult, Status
from gtest_explorer.running import gdb, lldb
from gtest_explorer.running.ctest_rules import judge_with_rules
from gtest_explorer.running.invocation import command_of, with_report
from gtest_explorer.running.job import Job, Outcome, Placement
from gtest_explorer.running.trace import Trace
from gtest_explorer.running.verdict import Evidence
from gtest_explorer.system.process import TERMINATE_GRACE
from gtest_explorer.system.reaper import MARK_VARIABLE
from gtest_explorer.system.supervisor import Supervisor

_KINDS = ('gdbserver', 'lldb', 'gdb')
_EXIT_CODE = re.compile(
    r'(?:^exit code |Child exited with status |exit_status = |status = ?)(\d+)'
)


@dataclass(frozen=True)
class _Session:
    options: DebugOptions
    case: Case
    command: Command
    folder: Path

    @property
    def log(self) -> Path:
        """Where the debugger notes how the test's process ended."""
        return self.folder / 'debugger.log'


def debugger_kind(debugger: str) -> str:
    """Check that the debugger is one that we know, and is installed."""
    kind = next((kind for kind in _KINDS if kind in os.path.basename(debugger)), None)
    if not kind:
        raise UsageError(f'unknown debugger {debugger!r}: choose gdb or lldb')
    if not shutil.which(debugger):
        raise UsageError(f'{debugger} was not found; install it with `sudo apt install {kind}`')
    return kind


def debug_flags(options: DebugOptions) -> list[str]:
    flags = list(gdb.DEBUG_FLAGS)
    if options.break_on_failure:
        flags.append('--gtest_break_on_failure')
    if options.follow_child:
        flags.append('--gtest_death_test_use_fork')  # Debuggers follow a fork, not a clone.
    return flags


def debug(job: Job, placement: Placement, supervisor: Supervisor) -> Outcome:
    options, (case,) = job.policy.debug, job.cases
    assert options
    kind = debugger_kind(options.debugger)
    mark = {MARK_VARIABLE: supervisor.new_mark(placement.run_id)}
    with supervisor.scratch() as folder:
        files = RunFiles(folder)
        command = command_of(job, placement.domain, files, *debug_flags(options))
        session = _Session(options, case, replace(command, env={**command.env, **mark}), folder)
        arguments = {'gdb': _for_gdb, 'lldb': _for_lldb, 'gdbserver': _for_gdbserver}[kind](
            session
        )
        env = {**(os.environ if kind == 'lldb' else gdb.gdb_environment()), **mark}
        own_code = _wait_for([options.debugger, *arguments], env, kind, session, placement)
        code = own_code if kind == 'gdb' else _logged_exit_code(session.log)
        evidence = with_report(Evidence(Trace(job), code or 0), files)
    has_failed = evidence.report and any(c.failures for c in evidence.report.cases.values())
    if evidence.report and (has_failed or code not in (None, 255)):
        return judge_with_rules(job, replace(evidence, code=1 if has_failed else evidence.code))
    status = Status.CANCELLED if placement.should_stop() else Status.ERRORED
    what = 'the process exited' if evidence.report else 'the case wrote its report'
    return Outcome((CaseResult(case.id, status, message=f'the debugger ended before {what}'),))


def _wait_for(
    argv: list[str], env: dict[str, str], kind: str, session: _Session, placement: Placement
) -> int:
    stderr = subprocess.PIPE if kind == 'gdbserver' else None
    process = subprocess.Popen(argv, env=env, stderr=stderr)
    copier = threading.Thread(target=_copy, args=(process.stderr, session.log), daemon=True)
    copier.start()
    while process.poll() is None:
        stopping = placement.should_stop()
        if stopping:
            process.terminate()
        try:
            process.wait(TERMINATE_GRACE if stopping else 0.1)
        except subprocess.TimeoutExpired:
            if stopping:
                process.kill()
    copier.join(TERMINATE_GRACE)
    return process.returncode if process.returncode >= 0 else 255


def _copy(stream: IO[bytes] | None, log: Path) -> None:
    """Pass on gdbserver's messages, and keep the one about the exit code."""
    for line in stream or ():
        sys.stderr.buffer.write(line)
        sys.stderr.buffer.flush()
        if line.startswith((b'Child exited', b'Child terminated')):
            log.write_bytes(line)


def _logged_exit_code(log: Path) -> int | None:
    codes = _EXIT_CODE.findall(log.read_text(errors='replace')) if log.exists() else []
    return int(codes[-1]) if codes else None


def _for_gdb(session: _Session) -> list[str]:
    options = session.options
    commands = gdb.start_commands(session.command, session.folder)
    if options.follow_child:
        commands.append('set follow-fork-mode child')
    if options.break_at_start:
        commands.append(f'rbreak {body_pattern(session.case)}')
    if options.starts_at_once:
        commands.append('run')
    # With this flag, gdb exits with the test's code, or with 255 if the test never exited.
    own = ['-quiet', '-return-child-result', *gdb.as_options(commands)]
    return [*own, *options.arguments, session.command.program]


def _for_lldb(session: _Session) -> list[str]:
    options = session.options
    commands = [f'log enable --file {lldb.quoted(str(session.log))} lldb state']
    commands += lldb.start_commands(session.command)
    if options.follow_child:
        commands.append('settings set target.process.follow-fork-mode child')
    if options.break_at_start:
        commands.append(f'breakpoint set --func-regex {lldb.quoted(body_pattern(session.case))}')
    # In a file, as other users can read a command line, and the values may be secrets.
    script = session.folder / 'commands.lldb'
    script.write_bytes(os.fsencode(''.join(f'{command}\n' for command in commands)))
    own = ['-o', f'command source --silent-run true {lldb.quoted(str(script))}']
    own += ['-o', 'run'] if options.starts_at_once else []
    return [*own, *options.arguments, '--', session.command.program]


def _for_gdbserver(session: _Session) -> list[str]:
    wrapper = map(shlex.quote, gdb.environment_wrapper(session.command, session.folder))
    options = ['--once', *session.options.arguments, '--wrapper', *wrapper, '--']
    return [*options, 'stdio', session.command.program]
