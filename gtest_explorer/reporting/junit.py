"""Writes a run as JUnit XML, with a suite for each target."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from gtest_explorer.errors import ExplorerError, UsageError
from gtest_explorer.events import CaseFinished, Event, ProblemFound, RunFinished
from gtest_explorer.ids import Id, target_of
from gtest_explorer.model import Problem, Severity
from gtest_explorer.results import CaseResult, RunState, Status
from gtest_explorer.system.files import is_stream, output_file
from gtest_explorer.text import KEPT_OUTPUT, printable, shorten, without_colours

_OWN_NAME = 'gtest_explorer'
# A cancelled case is an error, as a CI server would show a skipped one in green.
_ELEMENTS = {
    Status.FAILED: 'failure',
    Status.SKIPPED: 'skipped',
    Status.CRASHED: 'error',
    Status.TIMED_OUT: 'error',
    Status.ERRORED: 'error',
    Status.CANCELLED: 'error',
}
_COUNTED = {'failures': 'failure', 'errors': 'error', 'skipped': 'skipped'}


class JUnitReporter:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._results: list[CaseResult] = []
        self._problems: list[Problem] = []
        self._has_ended = False

    def claim(self) -> None:
        """Replace an old report now, so that a killed run leaves no green one behind."""
        try:
            if not is_stream(self._path):
                self._write([], [Problem(Severity.ERROR, '', 'the run did not finish')])
        except (ExplorerError, OSError) as error:
            raise UsageError(str(error)) from None

    def report(self, events: list[Event]) -> None:
        for event in events:
            if type(event) is CaseFinished:
                self._results.append(event.result)
            elif type(event) is ProblemFound and event.problem.is_error:
                self._problems.append(event.problem)
            elif type(event) is RunFinished:
                self._has_ended = True
                if event.summary.state is RunState.CANCELLED and not event.summary.counts.get(
                    Status.CANCELLED
                ):
                    self._problems.append(Problem(Severity.ERROR, '', 'the run was interrupted'))

    def close(self) -> None:
        if self._has_ended:
            self._write(self._results, self._problems)

    def _write(self, results: Iterable[CaseResult], problems: Iterable[Problem]) -> None:
        from lxml import etree

        root = etree.Element('testsuites', name=_OWN_NAME)
        suites: dict[str, Any] = {}

        def suite(name: str) -> Any:
            if name not in suites:
                suites[name] = _child(root, 'testsuite', name=name or _OWN_NAME)
            return suites[name]

        for result in results:
            _add_result(suite(target_of(result.id)), result)
        for number, problem in enumerate(problems, 1):
            owner = problem.subject or _OWN_NAME
            case = _child(
                suite(problem.subject),
                'testcase',
                classname=owner,
                name=f'problem {number}',
                time='0',
            )
            _child(case, 'error', _output(problem.output), type='problem', message=problem.message)
        for element in (*suites.values(), root):
            _add_totals(element)
        try:
            with output_file(self._path) as file:
                etree.ElementTree(root).write(
                    file, encoding='utf-8', xml_declaration=True, pretty_print=True
                )
        except OSError as error:
            raise ExplorerError(f'cannot write {self._path}: {error.strerror}') from None


def _add_result(suite: Any, result: CaseResult) -> None:
    id_ = Id.parse(result.id)
    suite_name, name = id_.suite_and_case
    owner = f'{id_.target_id}.{suite_name}' if suite_name else id_.target_id
    name += f' (round {result.round})' if result.round > 1 else ''
    time = f'{result.duration:.3f}'
    case = _child(suite, 'testcase', classname=owner, name=name, time=time)
    if tag := 'flakyFailure' if result.flaky else _ELEMENTS.get(result.status):
        details = '\n\n'.join(f'{each.location}\n{each.message}' for each in result.failures)
        message = result.message.partition('\n')[0]
        _child(case, tag, details or result.message, type=result.status.value, message=message)
    if result.output:
        _child(case, 'system-out', _output(result.output))


def _add_totals(element: Any) -> None:
    cases = list(element.iter('testcase'))
    element.set('tests', str(len(cases)))
    for attribute, tag in _COUNTED.items():
        element.set(attribute, str(sum(1 for _ in element.iter(tag))))
    element.set('time', f'{sum(float(case.get("time")) for case in cases):.3f}')


def _child(parent: Any, tag: str, text: str = '', **attributes: str) -> Any:
    child = parent.makeelement(tag, {key: printable(value) for key, value in attributes.items()})
    child.text = printable(text) or None
    parent.append(child)
    return child


def _output(text: str) -> str:
    return without_colours(shorten(text, KEPT_OUTPUT))
