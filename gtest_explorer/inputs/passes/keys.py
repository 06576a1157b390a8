"""All that a process's verdicts depend on, besides files."""

import os
from collections.abc import Mapping
from typing import NamedTuple

from gtest_explorer.inputs.environments import command_of
from gtest_explorer.inputs.variables import counted
from gtest_explorer.jobs import Job
from gtest_explorer.system.files import digest


class PassKey(NamedTuple):
    # Tells the process from the others of its workspace, and stays when it changes.
    place: tuple[object, ...]
    # A digest for each thing that could change, by its name in an explanation.
    parts: Mapping[str, str]

    def differences(self, other: Mapping[str, str]) -> list[str]:
        return sorted({name for name, _ in self.parts.items() ^ other.items()})


def counted_for(job: Job, env: Mapping[str, str]) -> dict[str, str]:
    """Return the variables that count as the job's inputs. Its process gets no others."""
    assert job.caching
    given = (each.partition('=')[0] for each in job.policy.env)
    return counted(env, job.caching.ignored_variables, {*given, *job.target.ros.own_variables})


def key_of(job: Job, env: Mapping[str, str] | None = None) -> PassKey:
    """`env` has the target's variables, if they are not those of the discovery."""
    target, policy, registration = job.target, job.policy, job.registration
    # Which domain an isolated test gets makes no difference.
    command = command_of(target, 0 if policy.isolate else None, env)
    variables = counted_for(job, {**command.env, **dict(e.split('=', 1) for e in policy.env)})
    names = digest([case.full_name for case in job.cases])
    chosen = registration and (registration.name, registration.filter, registration.arguments)
    # The order of a set differs between processes.
    rules = [sorted(v) if isinstance(v, frozenset) else v for v in vars(target.rules).values()]
    limit = policy.timeout.seconds, policy.timeout.is_from_ctest
    flags = policy.mode.value, policy.isolate, policy.run_disabled, policy.shuffle_seed
    parts = {
        'its command': (command.argv, target.ros.runner_wrapper, chosen, policy.test_arguments),
        'its folder': command.cwd,
        'its list of cases': (names, job.is_complete, job.takes_new_cases, job.is_exact),
        'its registration': (target.binary.framework, rules),
        'its time limit': limit,
        'an option': (flags, policy.record, policy.busy_cpus),
        'the machine': (os.uname().machine, os.geteuid() == 0),
        **{f'the variable {name}': value for name, value in variables.items()},
    }
    place = 'pass', target.id, chosen if registration and job.is_complete else names
    return PassKey(place, {name: digest(each) for name, each in parts.items()})
