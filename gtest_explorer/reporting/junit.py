"""Writes a run as JUnit XML, with a suite for each target."""

import time
from collections.abc import Sequence
from functools import cache, partial
from typing import Any

from lxml import etree

from gtest_explorer.ids import Id, target_of
from gtest_explorer.reporting.stored import in_repository
from gtest_explorer.results import CaseResult, Status, StoredRun
from gtest_explorer.settings.model import JUnitStyle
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


def junit_xml(run: StoredRun, style: JUnitStyle) -> bytes:
    root = etree.Element('testsuites', name=_OWN_NAME)
    starts = {job.target_id: job.start for job in sorted(run.jobs, key=lambda job: -job.start)}
    suites: dict[str, Any] = {}
    files: dict[str, set[str]] = {}
    relative = cache(partial(in_repository, summary=run.summary))

    def suite(name: str) -> Any:
        if name not in suites:
            began = time.localtime(run.summary.started + starts.get(name, 0))
            details = {'timestamp': time.strftime('%Y-%m-%dT%H:%M:%S', began)}
            details |= {'hostname': run.summary.host} if run.summary.host else {}
            suites[name] = _child(root, 'testsuite', name=name or _OWN_NAME, **details)
        return suites[name]

    for result in run.results:
        file = relative(result.file)
        _add_result(suite(target_of(result.id)), result, file, style)
        files.setdefault(target_of(result.id), set()).add(file)
    for name, hosts in _hosts(run).items():
        suites[name].set('hostname', printable(', '.join(sorted(hosts))))
    for name, (file, *others) in files.items():
        if file and not others:
            suites[name].set('file', printable(file))
    for number, problem in enumerate((each for each in run.problems if each.is_error), 1):
        owner = problem.subject or _OWN_NAME
        case = _child(
            suite(problem.subject), 'testcase', classname=owner, name=f'problem {number}', time='0'
        )
        _child(case, 'error', _output(problem.output), type='problem', message=problem.message)
    for element in (*suites.values(), root):
        _add_totals(element)
    del root.attrib['skipped']  # Jenkins's schema has it only on a suite.
    return bytes(etree.tostring(root, encoding='utf-8', xml_declaration=True, pretty_print=True))


def _hosts(run: StoredRun) -> dict[str, set[str]]:
    """Return the machines of a cluster that ran each target."""
    hosts: dict[str, set[str]] = {}
    for result in (each for each in run.results if each.host):
        hosts.setdefault(target_of(result.id), set()).add(result.host)
    return hosts


def _add_result(suite: Any, result: CaseResult, file: str, style: JUnitStyle) -> None:
    id_ = Id.parse(result.id)
    name = id_.suite_and_case[1] + (f' (round {result.round})' if result.round > 1 else '')
    seconds = f'{0 if result.cached else result.duration:.3f}'
    properties = (*result.properties, *[('cached_from', result.cached_from)] * result.cached)
    case = _child(suite, 'testcase', classname=_class_name(id_, style), name=name, time=seconds)
    place = {'file': file, 'line': str(result.line)} if file else {}
    if style.schema == 'googletest':
        case.attrib.update({key: printable(value) for key, value in place.items()})
        _add_properties(case, properties)
    else:  # Jenkins's schema has no room for these on a case.
        _add_properties(suite, [(f'{id_.name}/{k}', v) for k, v in (*place.items(), *properties)])
    if tag := 'flakyFailure' if result.flaky else _ELEMENTS.get(result.status):
        details = [f'{each.location}\n{each.message}' for each in result.failures]
        if result.has_own_message:
            is_placed = not result.is_bad or any(each.file for each in result.failures)
            where = f'{result.file}:{result.line}\n' if place and not is_placed else ''
            details.append(where + result.message)
        message = result.message.partition('\n')[0]
        if result.is_bad and result.quarantined:
            tag, message = 'skipped', f'in quarantine ({result.quarantine}): {message}'
        _child(case, tag, '\n\n'.join(details), type=result.status.value, message=message)
        attached = ''.join(f'\n[[ATTACHMENT|{path}]]' for _, path in result.artifacts)
        if result.output or attached:
            _child(case, 'system-out', _output(result.output) + attached + '\n' * bool(attached))


def _class_name(id_: Id, style: JUnitStyle) -> str:
    suite = id_.suite_and_case[0]
    if style.class_names != 'colcon':
        return f'{id_.target_id}.{suite}' if suite else id_.target_id
    module, python, classes = suite.partition('.py')
    dotted = module.replace('/', '.') + classes.replace('::', '.') if python else suite
    return f'{id_.package}.{dotted or id_.target}'


def _add_properties(owner: Any, pairs: Sequence[tuple[str, str]]) -> None:
    if pairs and (owner.find('*') is None or owner[0].tag != 'properties'):
        owner.insert(0, owner.makeelement('properties'))
    for name, value in pairs:
        _child(owner[0], 'property', name=name, value=value)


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
    # A CI server would publish any file that a test's own text names in this way.
    return without_colours(shorten(text, KEPT_OUTPUT)).replace('[[ATTACHMENT|', '[[ ATTACHMENT|')
