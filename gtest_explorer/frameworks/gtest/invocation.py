"""The command of a job, and the evidence that its process leaves in files."""

import os
from functools import partial
from pathlib import Path

from gtest_explorer.frameworks.evidence import Evidence
from gtest_explorer.frameworks.gtest import flags
from gtest_explorer.frameworks.gtest.case_list import cases_in_report
from gtest_explorer.frameworks.gtest.evidence import Remains
from gtest_explorer.frameworks.gtest.filters import build_filter, prefix_filter
from gtest_explorer.frameworks.gtest.trace import MarkerTrace
from gtest_explorer.frameworks.gtest.xml_files import BadXml, read_report
from gtest_explorer.jobs import Cause, Ending, Job
from gtest_explorer.model import CaseList, Command
from gtest_explorer.options import DebugOptions
from gtest_explorer.plain_data import replace

_REPORT = 'report.xml'
# Google Test creates both when RUN_ALL_TESTS begins, and removes the second at its normal end.
_BEGUN, _UNFINISHED = 'begun', 'unfinished'


class Monitor:
    """Runs a job with markers and an XML report, and reads both."""

    def __init__(self, job: Job, folder: Path) -> None:
        self._job = job
        self._folder = folder
        self.trace = MarkerTrace(job)

    def command(self, plain: Command) -> Command:
        return _steered(
            self._job, plain, self._folder, {} if self._job.is_exact else {'color': 'yes'}
        )

    def finish(self, ending: Ending) -> Evidence:
        return self._remains(ending).evidence()

    @property
    def knows_its_cases(self) -> bool:
        return self.trace.has_markers or (self._folder / _BEGUN).exists()

    def case_list(self, ending: Ending) -> CaseList | None:
        """After a failure, cases may run again by name, and only a listing shows that they can."""
        if (
            ending.cause is not Cause.EXITED
            or ending.code
            or (self._folder / _UNFINISHED).exists()
        ):
            return None
        return cases_in_report(self._folder / _REPORT, self.trace.outside.text)

    def adopt(self, job: Job) -> None:
        self._job = job
        self.trace.expect(job)

    def _remains(self, ending: Ending) -> Remains:
        folder, remains = self._folder, partial(Remains, self._job, self.trace, ending)
        if os.path.exists(f'{folder}/{_UNFINISHED}'):
            return remains(why_no_report='did not get to the end of its tests')
        files = sorted(folder.glob('*.xml')) if self._job.target.binary.launched_files else []
        try:
            return remains(read_report(*files or [folder / _REPORT]))
        except BadXml as error:
            has_begun = self.knows_its_cases
            return remains(None, str(error), has_begun, has_finished=has_begun)


def debug_command(job: Job, plain: Command, options: DebugOptions, folder: Path | None) -> Command:
    # Google Test would otherwise catch an exception before the debugger sees it.
    settings = {'catch_exceptions': '0'}
    if options.break_on_failure:
        settings['break_on_failure'] = '1'
    if options.follow_child:
        settings['death_test_use_fork'] = '1'  # Debuggers follow a fork, not a clone.
    return _steered(job, plain, folder, settings)


def _steered(job: Job, plain: Command, folder: Path | None, extra: dict[str, str]) -> Command:
    """Return the command that runs the job's cases. With a `folder`, it reports to there."""
    registration, binary = job.registration, job.target.binary
    command, settings = plain, {}
    if registration and registration.arguments is not None:
        command = replace(plain, args=registration.arguments)
    elif registration and registration.filter is not None:
        settings['filter'] = registration.filter
    # CMake registers a name as it is, even one that does not work as a filter.
    if not registration or (registration.is_one_case and job.cases and not binary.why_whole):
        settings['filter'] = (
            prefix_filter(job.prefixes)
            or build_filter([case.full_name for case in job.cases], binary.lookalikes).text
        )
    if not registration:
        command = flags.without(command, (), flags.SHARD_VARIABLES)
    if not job.is_exact:
        command = flags.without(command, flags.OUTPUT_SETTINGS)
    if job.policy.run_disabled:
        settings['also_run_disabled_tests'] = '1'
    if seed := job.policy.shuffle_seed:
        settings |= {'shuffle': '1', 'random_seed': str(seed)}
    if folder:
        # Given a folder, each of the processes that a launcher starts writes a file of its own.
        settings['output'] = f'xml:{folder}/{"" if binary.launched_files else _REPORT}'
        files = {'GTEST_SHARD_STATUS_FILE': _BEGUN, 'TEST_PREMATURE_EXIT_FILE': _UNFINISHED}
        env = {name: f'{folder}/{file}' for name, file in files.items()}
        command = replace(command, env={**command.env, **env})
    else:
        command = flags.without(command, ['output'])
    keep_arguments = job.is_exact or flags.has_own_arguments(command)
    return flags.with_settings(command, settings | extra, folder, keep_arguments=keep_arguments)
