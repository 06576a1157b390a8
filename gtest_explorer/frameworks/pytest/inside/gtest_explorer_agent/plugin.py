"""The pytest plugin: chooses the cases, and reports on each. It works from pytest 6.2 on."""

import gc
import os
from collections.abc import Generator
from contextlib import ExitStack
from typing import Any

import pytest
from _pytest.reports import CollectReport

from .launch_items import inner_tests_of, nodes_of, shared_launch_of
from .module_faults import module_faults_plugin
from .node_debugging import debugging_node
from .records import Channel, shortened
from .rewriting import keep_rewritten_in
from .summaries import drop_idle_hypothesis, drop_own_summary

_CHANNEL = Channel.open()
if _CHANNEL and _CHANNEL.request['bytecode']:
    keep_rewritten_in(_CHANNEL.request['bytecode'])
_DEBUGGING = ExitStack()
if _CHANNEL:
    # Now, before pytest captures the terminal.
    _DEBUGGING.enter_context(debugging_node(_CHANNEL))
    gc.freeze()  # So far there is only pytest, which each collection would go through again.


def pytest_configure(config: Any) -> None:
    if _CHANNEL:
        config.option.dist = 'no'  # The explorer spreads the work itself, in place of xdist.
        config.pluginmanager.register(_Reporter(_CHANNEL, str(config.rootpath)))
        config.pluginmanager.register(module_faults_plugin())


class _Reporter:
    def __init__(self, channel: Channel, root: str) -> None:
        self._channel = channel
        self._root = root
        names = channel.request.get('names')
        # A process that runs its cases has ticks, and may list them too.
        self._only_lists = not channel.request.get('ticks') and channel.request.get('lists')
        self._wanted_files = names and {name.partition('::')[0] for name in names}
        self._reports: list[Any] = []
        self._unrun: set[str] = set()
        # By node id, the listed name of each case whose id has changed since the listing.
        self._listed_names: dict[str, str] = {}
        self._variants: dict[str, str] = {}
        self._deselected = self._failures = self._reruns = 0
        # By node id, the inner tests of launch_testing's items; and the running item's nodes.
        self._inner: dict[str, Any] = {}
        self._nodes: Any = None
        channel.send('begin')

    def pytest_sessionstart(self, session: Any) -> None:
        """Keep pytest's progress out of the cases' output. Plugins would notice a -q."""
        if terminal := session.config.pluginmanager.get_plugin('terminalreporter'):
            terminal.showfspath, terminal._show_progress_info = False, False
            if self._channel.request.get('is_brief'):
                drop_own_summary(terminal)

    def pytest_deselected(self, items: list[Any]) -> None:
        self._deselected += len(items)

    @pytest.hookimpl(tryfirst=True)
    def pytest_make_collect_report(self, collector: Any) -> Any:
        """Do not import a module that has none of the chosen cases."""
        is_module = type(collector) is pytest.Module
        if is_module and self._wanted_files and collector.nodeid not in self._wanted_files:
            return CollectReport(collector.nodeid, 'passed', None, [])
        return None

    def pytest_collectreport(self, report: Any) -> None:
        """Make a case of a module that fails to import, or that skips itself."""
        if report.passed:
            return
        self._failures += report.failed
        name = report.nodeid or '.'
        if self._channel.request.get('lists'):
            self._list(name, name.partition('::')[0], 0, is_broken=report.failed)
        if not self._only_lists:
            self._channel.send('start', name=name)
            self._end([report])

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        self._variants = _variants_of([item.nodeid for item in items])
        listed = self._channel.request.get('variants', {})
        gone = {(_function_of(n), v): n for n, v in listed.items() if n not in self._variants}
        self._listed_names = {
            id_: gone.get((_function_of(id_), variant), id_)
            for id_, variant in self._variants.items()
            if id_ not in listed
        }
        found = ((item.nodeid, inner_tests_of(item, self._channel)) for item in items)
        self._inner = {nodeid: inner for nodeid, inner in found if inner}
        items[:] = self._channel.chosen(items, lambda item: [*self._names_of(item.nodeid), ''][0])

    def pytest_collection_finish(self, session: Any) -> None:
        request = self._channel.request
        self._unrun = {name for item in session.items for name in self._names_of(item.nodeid)}
        coverage = getattr(session.config.pluginmanager.get_plugin('_cov'), 'options', None)
        has_threshold = bool(getattr(coverage, 'cov_fail_under', 0))
        if coverage and (self._only_lists or request.get('names') is not None):
            coverage.cov_fail_under = 0  # It is meant for the whole suite.
        if request.get('lists'):
            for item in session.items:
                self._list_item(item)
            self._channel.send('suite', has_threshold=has_threshold, deselected=self._deselected)
            self._channel.send_imports()

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_protocol(self, item: Any) -> Generator[None, Any, None]:
        if inner := self._inner.get(item.nodeid):
            inner.choose()
            following = inner.reporting()
        else:
            self._nodes, following = nodes_of(item, self._channel)
        with following:
            yield
        self._nodes = None

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self._unrun.difference_update(names := self._names_of(nodeid))
        if not (self._reruns or nodeid in self._inner):
            self._channel.send('start', name=names[0])

    def pytest_runtest_logreport(self, report: Any) -> None:
        self._reports.append(report)
        self._failures += report.failed

    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        reports, self._reports = self._reports, []
        # pytest-rerunfailures marks a try that it repeats so.
        if any(each.outcome == 'rerun' for each in reports):
            self._reruns += 1
        elif inner := self._inner.get(nodeid):
            self._end_launches(inner, reports)
        else:
            self._end(reports)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_report_teststatus(self) -> Generator[None, Any, None]:
        """Keep pytest's progress letters out of the cases' output."""
        outcome = yield
        if status := outcome.get_result():
            outcome.force_result((status[0], '', ''))

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: Any) -> None:
        if session.testsfailed > self._failures:
            coverage = session.config.pluginmanager.get_plugin('_cov')
            total = getattr(coverage, 'cov_total', None)
            if total is not None and total < (threshold := coverage.options.cov_fail_under or 0):
                message = f'its coverage of {total:.2f}% is below the required {threshold:g}%'
            else:
                message = 'a plugin of pytest has failed the session'
            self._channel.send('problem', message=message)
        drop_idle_hypothesis(session.config.pluginmanager)
        _DEBUGGING.close()
        self._channel.send('finish', abandoned=sorted(self._unrun))

    def _names_of(self, nodeid: str) -> list[str]:
        inner = self._inner.get(nodeid)
        return list(inner.wanted) if inner else [self._listed_names.get(nodeid, nodeid)]

    def _list_item(self, item: Any) -> None:
        if inner := self._inner.get(item.nodeid):
            inner.send_list()
            return
        file, line_index, _ = item.location
        is_linter, together = bool(item.get_closest_marker('linter')), shared_launch_of(item)
        self._list(item.nodeid, file, line_index or 0, is_linter=is_linter, together=together)

    def _list(self, name: str, file: str, line_index: int, **details: object) -> None:
        path, variant = os.path.join(self._root, file), self._variants.get(name, '')
        self._channel.send(
            'case', name=name, file=path, line=line_index + 1, variant=variant, **details
        )

    def _end(self, reports: list[Any]) -> None:
        verdict, output = self._verdict(reports), _captured(reports)
        output += self._nodes.output() if self._nodes and verdict['failures'] else ''
        attempts, self._reruns = self._reruns + 1, 0
        self._channel.send('end', **verdict, output=output, attempts=attempts)

    def _end_launches(self, inner: Any, reports: list[Any]) -> None:
        """What pytest has skipped or failed by itself holds for every inner test."""
        verdict = self._verdict(reports)
        if verdict['status'] != 'passed' and not inner.failed:
            inner.settle(inner.wanted, **verdict)
        inner.settle_unrun()
        self._channel.send('more_output', names=sorted(inner.failed), output=_captured(reports))

    def _verdict(self, reports: list[Any]) -> dict[str, Any]:
        failed = [each for each in reports if each.failed]
        skipped = [each for each in reports if each.skipped]
        if failed:
            status = 'failed' if any(each.when == 'call' for each in failed) else 'errored'
        elif any(each.passed and each.when == 'call' for each in reports):
            status = 'passed'
        else:
            status = 'skipped' if skipped else 'errored'
        reason = _skip_reason(skipped[0]) if status == 'skipped' else ''
        return {'status': status, 'reason': reason, 'failures': list(map(self._failure, failed))}

    def _failure(self, report: Any) -> tuple[str, int, str]:
        """Return the file, line and message. The place is the last one in the test's own file."""
        file = os.path.join(self._root, report.nodeid.partition('::')[0])
        line = (report.location[1] or 0) + 1 if report.when != 'collect' else 1
        entries = getattr(getattr(report.longrepr, 'reprtraceback', None), 'reprentries', ())
        for place in filter(None, (getattr(each, 'reprfileloc', None) for each in entries)):
            if file.endswith(str(place.path).lstrip('./')):
                line = place.lineno
        crash = getattr(report.longrepr, 'reprcrash', None)
        phase = {'setup': 'in set-up: ', 'teardown': 'in tear-down: '}.get(report.when, '')
        heading = f'{phase}{crash.message.splitlines()[0]}\n' if crash and crash.message else phase
        return file, line, shortened(f'{heading}{report.longreprtext}')


def _captured(reports: list[Any]) -> str:
    texts = [shortened(text) for _, text in reports[-1].sections] if reports else []
    return ''.join(text if text.endswith('\n') else f'{text}\n' for text in texts)


def _function_of(nodeid: str) -> str:
    return nodeid.partition('[')[0]


def _variants_of(nodeids: list[str]) -> dict[str, str]:
    """Return the place of each parametrised case among its function's, as in '2/5'."""
    functions: dict[str, list[str]] = {}
    for each in (each for each in nodeids if '[' in each):
        functions.setdefault(_function_of(each), []).append(each)
    return {
        id_: f'{number}/{len(ids)}'
        for ids in functions.values()
        for number, id_ in enumerate(ids, 1)
    }


def _skip_reason(report: Any) -> str:
    if hasattr(report, 'wasxfail'):
        return f'expected to fail: {report.wasxfail}'.removesuffix(': ')
    reason = report.longrepr[2] if isinstance(report.longrepr, tuple) else report.longreprtext
    return str(reason).removeprefix('Skipped: ')
