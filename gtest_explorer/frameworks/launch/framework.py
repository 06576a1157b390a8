"""launch_testing. Each registration is one case, whose failures are its inner tests'."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace

from gtest_explorer.frameworks.junit_files import InnerResult
from gtest_explorer.frameworks.whole_runs import WholeFramework, plain_failure
from gtest_explorer.model import Target
from gtest_explorer.results import Failure

_FRAME = re.compile(r'File "(.+)", line (\d+)')


class LaunchTest(WholeFramework):
    name = 'launch'
    why_whole = 'it is a launch test'
    source_suffixes: tuple[str, ...] = ('.py', '.xml', '.yaml')

    def is_declared(self, labels: Collection[str], arguments: Sequence[str], result: str) -> bool:
        return 'launch_test' in labels or 'launch_testing.launch_test' in arguments

    def failure_of(self, inner: InnerResult, target: Target) -> Failure:
        """Place the failure at the last line of the test's own file in its traceback."""
        failure = plain_failure(inner, target)
        own = [frame for frame in _FRAME.findall(inner.message) if frame[0] in target.command.args]
        return replace(failure, file=own[-1][0], line=int(own[-1][1])) if own else failure
