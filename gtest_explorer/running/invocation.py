"""The exact command of a job, and the evidence that its process leaves in files."""

from dataclasses import replace

from gtest_explorer.gtest.filters import build_filter
from gtest_explorer.gtest.flags import ALSO_RUN_DISABLED, RunFiles, with_flags
from gtest_explorer.gtest.xml_files import BadXml, read_report
from gtest_explorer.model import Command
from gtest_explorer.running.job import Job
from gtest_explorer.running.plan import registered_filter
from gtest_explorer.running.verdict import Evidence
from gtest_explorer.system.ros_environment import isolated


def environment_of(job: Job, domain: int | None) -> dict[str, str]:
    env = job.target.command.env
    return dict(env) if domain is None else isolated(env, domain, job.target.ros.own_variables)


def selection_flags(job: Job) -> tuple[str | None, list[str]]:
    """Return the filter that selects the job's cases, and the flags that go with it."""
    target = job.target
    flags = [ALSO_RUN_DISABLED] if job.policy.run_disabled else []
    if job.policy.shuffle_seed:
        flags += ['--gtest_shuffle', f'--gtest_random_seed={job.policy.shuffle_seed}']
    if job.as_registered:
        return registered_filter(target), flags
    built = build_filter(
        [case.full_name for case in job.cases],
        lambda: (*(case.full_name for case in target.cases), *target.unregistered),
    )
    return built.text, flags


def command_of(job: Job, domain: int | None, files: RunFiles, *extra_flags: str) -> Command:
    filter_, flags = selection_flags(job)
    command = job.target.command
    return replace(
        command,
        args=with_flags(command.args, [*files.flags(filter_, command), *flags, *extra_flags]),
        env=environment_of(job, domain) | files.variables,
    )


def with_report(evidence: Evidence, files: RunFiles) -> Evidence:
    if files.unfinished.exists():
        return replace(evidence, why_no_report='did not get to the end of its tests')
    try:
        return replace(evidence, report=read_report(files.report))
    except BadXml as error:
        began = evidence.trace.has_markers or files.report.exists()
        return replace(evidence, why_no_report=str(error), began=began)
