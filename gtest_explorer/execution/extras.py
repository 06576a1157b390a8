"""Adds what `--test-arg` and `--env` ask for to a job's process."""

from gtest_explorer.jobs import Job, Policy, Purpose
from gtest_explorer.model import Command
from gtest_explorer.options import RunOptions
from gtest_explorer.plain_data import replace


def with_extras(job: Job, plain: Command) -> tuple[Job, Command]:
    """Return the job and its command with both. A fixture takes no arguments of a test."""
    options, registration = job.policy, job.registration
    if job.purpose is Purpose.FIXTURE:
        return job, command_with_extras(plain, replace(options, test_arguments=()))
    if options.test_arguments and registration and registration.arguments is not None:
        arguments = registration.arguments + options.test_arguments
        job = replace(job, registration=replace(registration, arguments=arguments))
    return job, command_with_extras(plain, options)


def command_with_extras(plain: Command, options: Policy | RunOptions) -> Command:
    env = dict(assignment.split('=', 1) for assignment in options.env)
    return replace(plain, args=plain.args + options.test_arguments, env={**plain.env, **env})
