"""pytest, and the unittest suites of a package that does not ask for pytest."""

import os
import re
from collections.abc import Callable, Collection, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

from gtest_explorer.expressions import expression
from gtest_explorer.frameworks.basic import BasicFramework
from gtest_explorer.frameworks.named_cases import with_named_cases
from gtest_explorer.frameworks.protocol import Monitor, Registered
from gtest_explorer.frameworks.pytest.collection import LISTED_CODES, Collected, DeferredMonitor
from gtest_explorer.frameworks.pytest.invocation import (
    UNITTEST,
    PythonMonitor,
    RecordFile,
    node_request,
    pytest_server,
    request_of,
    steered,
)
from gtest_explorer.frameworks.whole_runs import WholeMonitor
from gtest_explorer.jobs import Job
from gtest_explorer.model import CaseList, Command, Target
from gtest_explorer.options import DebugOptions
from gtest_explorer.plain_data import replace
from gtest_explorer.system.files import text_of
from gtest_explorer.system.sources import files_in
from gtest_explorer.system.supervisor import Captured

_REPORT_FLAG = expression(r'--(junit-?xml|cov-report)=')
_TEST_FUNCTION = expression(r'^\s*(async )?def (test|generate_test_description)', re.MULTILINE)


class Pytest(BasicFramework):
    name = 'pytest'
    source_suffixes: tuple[str, ...] = ('.py', '.cfg', '.ini', '.toml', '.xml', '.yaml', '.yml')
    debugger = 'pdb'
    unsupported_options: tuple[str, ...] = ('backtrace',)

    def is_declared(self, labels: Collection[str], arguments: Sequence[str], result: str) -> bool:
        program, *rest = arguments
        name = os.path.basename(program)
        return name in ('pytest', 'pytest-3') or (
            name.startswith('python') and ('-m', 'pytest') in pairwise(rest[:4])
        )

    def may_be_empty(self, target: Target) -> bool:
        return _is_package(target)

    def read_registration(self, given: Registered) -> Registered:
        arguments = tuple(each for each in given.arguments if not _REPORT_FLAG.match(each))
        return replace(given, arguments=arguments)

    def list_cases(
        self, target: Target, plain: Command, folder: Path, run: Callable[[Command], Captured]
    ) -> CaseList:
        answer = run(steered(plain, folder, '--collect-only', lists=True))
        has_finished = any(each['event'] == 'finish' for each in RecordFile(folder).unread())
        if answer.code not in LISTED_CODES or not has_finished:
            return CaseList(None, answer.ending, answer.output)
        collection = Collected(folder)
        has_found = collection.cases or collection.suite.get('deselected')
        is_empty_package = _is_package(target) and not has_found
        if is_empty_package and (file := next(filter(self.is_test_file, files_in(plain.cwd)), '')):
            fault = f'finds no test, though there is {file}'
            if plain.args[:2] == UNITTEST:
                fault += (
                    '; colcon runs unittest unless setup.py has pytest in extras_require["test"]'
                )
            return CaseList(None, f'{" ".join(plain.args[:2])} {fault}')
        return collection.case_list(is_whole_package=_is_package(target))

    def can_defer(self, target: Target, plain: Command) -> bool:
        return plain.args[:2] != UNITTEST

    def with_cases(self, target: Target, content: Any) -> Target:
        binary = replace(target.binary, keeps_cases_together=content['has_threshold'])
        return with_named_cases(replace(target, binary=binary), content)

    def is_test_file(self, path: str) -> bool:
        is_named_so = re.fullmatch(r'test_.*\.py|.*_test\.py', os.path.basename(path))
        return bool(is_named_so and _TEST_FUNCTION.search(text_of(path)))

    def monitor(self, job: Job, folder: Path) -> Monitor:
        if job.target.binary.why_whole:
            return _EmptyMonitor(job, folder)
        return (DeferredMonitor if job.target.binary.is_deferred else PythonMonitor)(job, folder)

    def server_command(self, command: Command) -> Command | None:
        return pytest_server(command)

    def debug_command(
        self, job: Job, plain: Command, options: DebugOptions, folder: Path | None
    ) -> Command:
        """Stop in pdb at a failure, or at once. pytest can do that for a unittest case too."""
        assert folder
        if options.node:
            return steered(plain, folder, '-s', **request_of(job), **node_request(options))
        if plain.args[:2] == UNITTEST:
            plain = replace(
                plain, args=('-m', 'pytest', '--rootdir=.', *(c.name for c in job.cases))
            )
        flags = ['--pdb', *['--trace'] * options.break_at_start, *options.arguments]
        return steered(plain, folder, *(['-s'] if options.hand_over else flags), **request_of(job))


class _EmptyMonitor(WholeMonitor):
    """Runs a registration in which no case was found, and leaves no cache behind."""

    def __init__(self, job: Job, folder: Path) -> None:
        super().__init__(job, folder)
        self._folder = folder

    def command(self, plain: Command) -> Command:
        return steered(plain, self._folder)


def _is_package(target: Target) -> bool:
    """Return whether the target stands for a whole Python package, which CTest does not know."""
    return not target.ctest_names
