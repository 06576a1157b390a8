"""Runs one case under gdb, lldb or gdbserver, on the user's own terminal."""

import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import IO

from gtest_explorer import frameworks
from gtest_explorer.debugging import gdb, lldb
from gtest_explorer.errors import UsageError
from gtest_explorer.expressions import expression
from gtest_explorer.frameworks.evidence import Evidence
from gtest_explorer.jobs import Ending, Job, Placement
from gtest_explorer.model import Case, Command
from gtest_explorer.options import DebugOptions
from gtest_explorer.plain_data import dataclass, replace
from gtest_explorer.system.descendants import MARK_VARIABLE
from gtest_explorer.system.process import TERMINATE_GRACE
from gtest_explorer.system.supervisor import Supervisor

_KINDS = ('gdbserver', 'lldb', 'gdb')
# lldb describes an end only if it caused it.
_LLDB_EXIT = expression(r'SetExitStatus.*status ?= ?(\d+) .*description ?= ?""')
_EXIT_PACKET = expression(rb'\$W([0-9a-f]+)[;#]')
_GDB_SAW_NO_EXIT = 255


@dataclass(frozen=True)
class _Session:
    """What every debugger needs to start the case."""

    options: DebugOptions
    case: Case
    # Matches the function of the case; empty if its line must do.
    body_pattern: str
    # Finds the names of the framework's functions.
    own_functions: str
    command: Command
    folder: Path
    should_stop: Callable[[], bool]

    @property
    def log(self) -> Path:
        """Where lldb notes how the test's process ended."""
        return self.folder / 'lldb.log'

    def start(
        self, arguments: list[str], env: Mapping[str, str], stdout: int | None = None
    ) -> 'subprocess.Popen[bytes]':
        marked = {**env, MARK_VARIABLE: self.command.env[MARK_VARIABLE]}
        return subprocess.Popen([self.options.debugger, *arguments], env=marked, stdout=stdout)

    def wait_for(self, process: 'subprocess.Popen[bytes]') -> int:
        while process.poll() is None:
            if stopping := self.should_stop():
                process.terminate()
            try:
                process.wait(TERMINATE_GRACE if stopping else 0.1)
            except subprocess.TimeoutExpired:
                if stopping:
                    process.kill()
        return process.returncode


def debugger_kind(debugger: str) -> str:
    """Return which debugger a name or path means. It must be installed."""
    kind = next((kind for kind in _KINDS if kind in os.path.basename(debugger)), None)
    if not kind:
        raise UsageError(f'unknown debugger {debugger!r}: choose gdb or lldb')
    if not shutil.which(debugger):
        raise UsageError(f'{debugger} was not found; install it with `sudo apt install {kind}`')
    return kind


def debug(
    job: Job, plain: Command, placement: Placement, supervisor: Supervisor
) -> tuple[Evidence, bool]:
    """Run the job under a debugger. Return what it left, and whether it exited."""
    options, framework = job.policy.debug, frameworks.of(job.target)
    assert options
    case = next(each for each in job.cases if options.case_id in ('', each.id))
    run = {'gdb': _run_gdb, 'lldb': _run_lldb, 'gdbserver': _run_gdbserver}
    plain = replace(plain, env={**plain.env, MARK_VARIABLE: supervisor.new_mark(placement.run_id)})
    with supervisor.scratch() as folder:
        command = framework.debug_command(job, plain, options, folder)
        session = _Session(
            options,
            case,
            framework.body_pattern(case),
            framework.own_functions,
            command,
            folder,
            placement.should_stop,
        )
        is_native = framework.debugger == 'native'
        if options.hand_over:
            code = options.hand_over(command, placement.should_stop)
        else:
            code = (run[debugger_kind(options.debugger)] if is_native else _run_directly)(session)
        monitor = framework.monitor(job, folder)
        # After a reported failure, it does not matter how the user ended the process.
        expected = monitor.finish(Ending.of_code(0)).expected_code
        return monitor.finish(Ending.of_code(expected or code or 0)), code is not None


# Each of these returns the exit code of the test's process, or None if that never exited.


def _run_directly(session: _Session) -> int | None:
    """Run a command that starts a debugger of its own."""
    command = session.command
    code = session.wait_for(subprocess.Popen(command.argv, cwd=command.cwd, env=command.env))
    return code if code >= 0 else None


def _run_gdb(session: _Session) -> int | None:
    options = session.options
    commands = gdb.start_commands(session.command, session.folder)
    if options.follow_child:
        commands.append('set follow-fork-mode child')
    if options.break_at_start:
        commands.append(gdb.break_command(session.case, session.body_pattern))
    if options.break_on_failure:
        commands.append(gdb.users_frame_command(session.own_functions, session.folder))
    if options.starts_at_once:
        commands.append('run')
    own = ['-quiet', '-return-child-result', *gdb.as_options(commands)]
    arguments = [*own, *options.arguments, session.command.program]
    code = session.wait_for(session.start(arguments, gdb.gdb_environment()))
    return code if 0 <= code < _GDB_SAW_NO_EXIT else None


def _run_lldb(session: _Session) -> int | None:
    options = session.options
    commands = [f'log enable --file {lldb.quoted(str(session.log))} lldb state']
    commands += lldb.start_commands(session.command)
    if options.follow_child:
        commands.append('settings set target.process.follow-fork-mode child')
    if options.break_at_start:
        commands.append(lldb.break_command(session.case, session.body_pattern))
    # In a file, as other users can read a command line, and the values may be secrets.
    script = session.folder / 'commands.lldb'
    script.write_bytes(os.fsencode(''.join(f'{command}\n' for command in commands)))
    own = ['-o', f'command source --silent-run true {lldb.quoted(str(script))}']
    own += ['-o', 'run'] if options.starts_at_once else []
    if options.break_on_failure:
        # In batch mode, lldb runs the -k commands after a signal, and the -o commands otherwise.
        select = lldb.failure_commands(session.own_functions)
        own += [*gdb.as_options(select, '-o'), *gdb.as_options(select, '-k')]
    arguments = [*own, *options.arguments, '--', session.command.program]
    session.wait_for(session.start(arguments, os.environ))
    log = session.log.read_text(errors='replace') if session.log.exists() else ''
    codes = _LLDB_EXIT.findall(log)
    return int(codes[-1]) if codes else None


def _run_gdbserver(session: _Session) -> int | None:
    wrapper = map(shlex.quote, gdb.environment_wrapper(session.command, session.folder))
    arguments = ['--once', *session.options.arguments, '--wrapper', *wrapper, '--']
    arguments += ['stdio', session.command.program]
    process = session.start(arguments, gdb.gdb_environment(), stdout=subprocess.PIPE)
    assert process.stdout
    with ThreadPoolExecutor(1) as pool:
        code = pool.submit(_relay_protocol, process.stdout)
        session.wait_for(process)
    return code.result()


def _relay_protocol(packets: IO[bytes]) -> int | None:
    """Copy gdbserver's packets to stdout, and return the exit code, which only they hold."""
    code, recent = None, b''
    with packets, suppress(BrokenPipeError):
        while chunk := os.read(packets.fileno(), 65536):
            recent = recent[-16:] + chunk
            code = next((int(each, 16) for each in _EXIT_PACKET.findall(recent)), code)
            sys.stdout.buffer.write(chunk)
            sys.stdout.buffer.flush()
    return code
