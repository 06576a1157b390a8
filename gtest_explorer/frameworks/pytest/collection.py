"""Reads the list of cases that the agent gives once pytest has collected them."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from gtest_explorer.frameworks.pytest.invocation import (
    PythonMonitor,
    RecordFile,
    listed_cases,
    request_of,
    steered,
)
from gtest_explorer.jobs import Cause, Ending, Job
from gtest_explorer.model import CaseList, Command

# pytest's exit codes for a collection that got to its end: sound, with errors, and empty.
LISTED_CODES = (0, 1, 5)


class Collected:
    """What the agent has said up to the end of the collection."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        records = list(_until_imports(RecordFile(folder).unread()))
        self.cases = [each for each in records if each['event'] == 'case']
        self.suite = next((each for each in records if each['event'] == 'suite'), {})
        self._imports = [file for each in records for file in each.get('files', ())]
        self.has_ended = bool(records) and records[-1]['event'] == 'imports'

    def case_list(self, *, is_whole_package: bool) -> CaseList:
        content = {
            'cases': listed_cases(self._folder, may_lint=is_whole_package),
            'has_threshold': self.suite.get('has_threshold', False),
            # CTest fails a registration in which pytest finds nothing, so that must run.
            'why_whole': '' if self.cases or is_whole_package else 'pytest finds no case in it',
        }
        is_broken = any(each.get('is_broken') for each in self.cases)
        return CaseList(content, is_lasting=not is_broken, inputs=self._imports)


class DeferredMonitor(PythonMonitor):
    """Has one process list its cases, and then run them."""

    def command(self, plain: Command) -> Command:
        request = request_of(self._job)
        return steered(plain, self._folder, ticks=True, is_brief=True, lists=True, **request)

    @property
    def knows_its_cases(self) -> bool:
        return Collected(self._folder).has_ended

    def case_list(self, ending: Ending) -> CaseList | None:
        collection, registration = Collected(self._folder), self._job.registration
        is_whole_package = not (registration and registration.name)
        is_sound = ending.cause is not Cause.EXITED or ending.code in LISTED_CODES
        # Only a listing says whether it is right for a package to have no case.
        if is_sound and collection.has_ended and (collection.cases or not is_whole_package):
            return collection.case_list(is_whole_package=is_whole_package)
        return None

    def adopt(self, job: Job) -> None:
        self._job = job
        self.trace.expect(job)


def _until_imports(records: Iterator[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    """The records after those hold the tests' output, which may be large."""
    for record in records:
        yield record
        if record['event'] == 'imports':
            return
