"""Starts a job's process, and stays with it until it ends, runs out of time or is cancelled."""

import signal
from collections.abc import Callable, Sequence
from functools import partial

from gtest_explorer.frameworks.trace import Trace
from gtest_explorer.jobs import Cause, Ending, Job, Placement, Usage
from gtest_explorer.model import Command, Mode
from gtest_explorer.plain_data import dataclass, replace
from gtest_explorer.system.children import ExecChild
from gtest_explorer.system.cpu_meter import CpuMeter
from gtest_explorer.system.fork_server import ForkServer
from gtest_explorer.system.observer import unobserved
from gtest_explorer.system.process import Launcher, Process
from gtest_explorer.system.supervisor import Supervisor

_FATAL_SIGNALS = (
    *(signal.SIGSEGV, signal.SIGABRT, signal.SIGFPE, signal.SIGILL),
    *(signal.SIGBUS, signal.SIGKILL, signal.SIGTRAP),
)


@dataclass(frozen=True)
class Ended:
    """What is known about a process besides its output."""

    ending: Ending
    seconds: float
    # When each process that it left behind was started, on the monotonic clock.
    leak_times: Sequence[float]
    usage: Usage


def run_process(
    job: Job,
    command: Command,
    trace: Trace,
    placement: Placement,
    supervisor: Supervisor,
    at_timeout: Callable[[Process], None] | None = None,
    server: ForkServer | None = None,
) -> Ended:
    """Run `command`, by exec or as a child of `server`, and feed its output to `trace`."""
    wrapper, limit = job.target.ros.runner_wrapper, job.policy.timeout
    argv = [wrapper, *command.argv] if wrapper else command.argv
    stopped_as: Cause | None = None
    age_at_boundary = 0.0
    is_per_case = not (limit.is_from_ctest and job.policy.mode is Mode.REGISTERED)
    launch: Launcher = partial(server.fork if server else ExecChild, argv, command.cwd)
    with supervisor.start_with(
        launch, command.env, group=placement.run_id, use_pipe=job.is_exact
    ) as process:
        meter = CpuMeter(process.pid)
        for text in process.output():
            if events := trace.feed(text):
                placement.emit(events)
            if is_per_case and trace.last_boundary == trace.now:
                age_at_boundary = process.age
            if stopped_as or process.has_ended:
                continue
            if (
                placement.tell_cpus
                and meter.is_due
                and (cpus := unobserved(meter.read)) is not None
            ):
                placement.tell_cpus(cpus)
            if placement.should_stop():
                stopped_as = Cause.CANCELLED
            elif 0 < limit.seconds < process.age - age_at_boundary:
                stopped_as = Cause.TIMED_OUT
                if at_timeout:
                    at_timeout(process)
            if stopped_as:
                trace.freeze()
                process.terminate()
        if job.target.rules.fixtures_setup and not stopped_as:
            process.spare_children()  # It may have started a service for its dependants.
        placement.emit(trace.close())
        leak_times = process.leftover_births()
    code = process.code
    if wrapper and 256 - code in _FATAL_SIGNALS:  # ament's wrapper exits with minus the signal.
        code -= 256
    elif (
        command.launcher or job.target.binary.launched_files or wrapper
    ) and code - 128 in _FATAL_SIGNALS:
        code = 128 - code  # As a shell reports it.
    ending = Ending(stopped_as, code, limit) if stopped_as else Ending.of_code(code)
    ending = replace(ending, had_children=process.usage.had_children)
    return Ended(ending, process.age, leak_times, process.usage)
