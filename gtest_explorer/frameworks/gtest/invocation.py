"""The command of a job, and the evidence that its process leaves in files."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from gtest_explorer.frameworks.gtest.filters import build_filter
from gtest_explorer.frameworks.gtest.flags import ALSO_RUN_DISABLED, RunFiles, with_flags
from gtest_explorer.frameworks.gtest.markers import COLOUR_FLAG
from gtest_explorer.frameworks.gtest.trace import MarkerTrace
from gtest_explorer.frameworks.gtest.verdict import Evidence
from gtest_explorer.frameworks.gtest.xml_files import BadXml, read_report
from gtest_explorer.jobs import Ending, Job
from gtest_explorer.model import Command
from gtest_explorer.options import DebugOptions


class Monitor:
    """Runs a job with coloured markers and an XML report, and reads both."""

    def __init__(self, job: Job, folder: Path) -> None:
        self._job = job
        self._files = RunFiles(folder)
        self.trace = MarkerTrace(job)

    def command(self, plain: Command) -> Command:
        return _steered(self._job, plain, self._files, [COLOUR_FLAG])

    def finish(self, ending: Ending) -> Evidence:
        evidence, files = Evidence(self.trace, ending), self._files
        if files.unfinished.exists():
            return replace(evidence, why_no_report='did not get to the end of its tests')
        try:
            return replace(evidence, report=read_report(files.report))
        except BadXml as error:
            has_begun = self.trace.has_markers or files.report.exists()
            return replace(evidence, why_no_report=str(error), has_begun=has_begun)


def debug_command(job: Job, plain: Command, options: DebugOptions, folder: Path | None) -> Command:
    # Google Test would otherwise catch an exception before the debugger sees it.
    flags = ['--gtest_catch_exceptions=0']
    if options.break_on_failure:
        flags.append('--gtest_break_on_failure')
    if options.follow_child:
        flags.append('--gtest_death_test_use_fork')  # Debuggers follow a fork, not a clone.
    return _steered(job, plain, RunFiles(folder) if folder else None, flags)


def _steered(job: Job, plain: Command, files: RunFiles | None, extra: Sequence[str]) -> Command:
    """Return the target's command with the flags that choose the job's cases."""
    if job.registration:
        filter_ = job.registration.filter
    else:
        names = [case.full_name for case in job.cases]
        filter_ = build_filter(names, job.target.binary.lookalikes).text
    flags = files.flags(filter_, plain) if files else [f'--gtest_filter={filter_}']
    flags += [ALSO_RUN_DISABLED] if job.policy.run_disabled else []
    if seed := job.policy.options.shuffle_seed:
        flags += ['--gtest_shuffle', f'--gtest_random_seed={seed}']
    env = {**plain.env, **files.variables} if files else plain.env
    return replace(plain, args=with_flags(plain.args, [*flags, *extra]), env=env)
