"""launch_testing. Each inner test is a case. A file that cannot be listed is one case."""

from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import Any

from gtest_explorer.expressions import expression
from gtest_explorer.frameworks.basic import BasicFramework
from gtest_explorer.frameworks.junit_files import InnerResult
from gtest_explorer.frameworks.named_cases import with_named_cases
from gtest_explorer.frameworks.protocol import Monitor
from gtest_explorer.frameworks.pytest.invocation import (
    LAUNCH_TEST,
    PythonMonitor,
    RecordFile,
    listed_cases,
    node_request,
    request_of,
    steered,
)
from gtest_explorer.frameworks.whole_runs import WholeMonitor, plain_failure
from gtest_explorer.jobs import Job
from gtest_explorer.model import CaseList, Command, Target
from gtest_explorer.options import DebugOptions
from gtest_explorer.plain_data import replace
from gtest_explorer.results import Failure
from gtest_explorer.system.supervisor import Captured

_FRAME = expression(r'File "(.+)", line (\d+)')


class LaunchTest(BasicFramework):
    name = 'launch'
    source_suffixes: tuple[str, ...] = ('.py', '.xml', '.yaml')
    debugger = 'node'
    unsupported_options: tuple[str, ...] = ('backtrace',)

    def is_declared(self, labels: Collection[str], arguments: Sequence[str], result: str) -> bool:
        return 'launch_test' in labels or LAUNCH_TEST[1] in arguments

    def list_cases(
        self, target: Target, plain: Command, folder: Path, run: Callable[[Command], Captured]
    ) -> CaseList:
        if plain.args[:2] != LAUNCH_TEST:
            return CaseList({'why_whole': 'it is a launch test with a runner of its own'})
        answer = run(steered(plain, folder, lists=True))
        if answer.code != 0 or not (cases := listed_cases(folder)):
            why = f'when asked for its tests, it {answer.ending} and named none'
            return CaseList({'why_whole': why}, is_lasting=answer.code is not None)
        imported = [file for each in RecordFile(folder).unread() for file in each.get('files', ())]
        return CaseList({'cases': cases}, inputs=imported)

    def with_cases(self, target: Target, content: Any) -> Target:
        binary = replace(target.binary, keeps_cases_together=True)
        return with_named_cases(replace(target, binary=binary), content)

    def monitor(self, job: Job, folder: Path) -> Monitor:
        if job.target.binary.why_whole:
            return WholeMonitor(job, folder, _placed_failure)
        return PythonMonitor(job, folder)

    def debug_command(
        self, job: Job, plain: Command, options: DebugOptions, folder: Path | None
    ) -> Command:
        assert folder
        return steered(plain, folder, **request_of(job), **node_request(options))


def _placed_failure(inner: InnerResult, target: Target) -> Failure:
    """Place the failure at the last line of the test's own file in its traceback."""
    failure = plain_failure(inner, target)
    own = [frame for frame in _FRAME.findall(inner.message) if frame[0] in target.command.args]
    return replace(failure, file=own[-1][0], line=int(own[-1][1])) if own else failure
