"""The pytest plugin: chooses the cases, and reports on each. It works from pytest 6.2 on."""

import os
from collections.abc import Generator
from typing import Any

import pytest
from _pytest.reports import CollectReport

from .records import Channel

_CHANNEL = Channel.open()


def pytest_configure(config: Any) -> None:
    if _CHANNEL:
        config.option.dist = 'no'  # The explorer spreads the work itself, in place of xdist.
        config.pluginmanager.register(_Reporter(_CHANNEL, str(config.rootpath)))


class _Reporter:
    def __init__(self, channel: Channel, root: str) -> None:
        self._channel = channel
        self._root = root
        names = channel.request.get('names')
        self._wanted_files = names and {name.partition('::')[0] for name in names}
        self._reports: list[Any] = []
        self._unrun: set[str] = set()
        channel.send('begin')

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
        name = report.nodeid or '.'
        if self._channel.request.get('lists'):
            self._list(name, name.partition('::')[0], 0, is_broken=report.failed)
        else:
            self._channel.send('start', name=name)
            self._end([report])

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        items[:] = self._channel.chosen(items, lambda item: item.nodeid)

    def pytest_collection_finish(self, session: Any) -> None:
        self._unrun = {item.nodeid for item in session.items}
        if self._channel.request.get('lists'):
            for item in session.items:
                self._list(item.nodeid, item.location[0], item.location[1] or 0)
            self._channel.send_imports()

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self._unrun.discard(nodeid)
        self._channel.send('start', name=nodeid)

    def pytest_runtest_logreport(self, report: Any) -> None:
        self._reports.append(report)

    def pytest_runtest_logfinish(self) -> None:
        reports, self._reports = self._reports, []
        self._end(reports)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_report_teststatus(self) -> Generator[None, Any, None]:
        """Keep pytest's progress letters out of the cases' output."""
        outcome = yield
        if status := outcome.get_result():
            outcome.force_result((status[0], '', ''))

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self) -> None:
        self._channel.send('finish', abandoned=sorted(self._unrun))

    def _list(self, name: str, file: str, line_index: int, *, is_broken: bool = False) -> None:
        path = os.path.join(self._root, file)
        self._channel.send('case', name=name, file=path, line=line_index + 1, is_broken=is_broken)

    def _end(self, reports: list[Any]) -> None:
        failed = [each for each in reports if each.failed]
        skipped = [each for each in reports if each.skipped]
        if failed:
            status = 'failed' if any(each.when == 'call' for each in failed) else 'errored'
        elif any(each.passed and each.when == 'call' for each in reports):
            status = 'passed'
        else:
            status = 'skipped' if skipped else 'errored'
        sections = reports[-1].sections if reports else ()
        self._channel.send(
            'end',
            status=status,
            reason=_skip_reason(skipped[0]) if status == 'skipped' else '',
            failures=list(map(self._failure, failed)),
            output=''.join(text if text.endswith('\n') else f'{text}\n' for _, text in sections),
        )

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
        return file, line, f'{heading}{report.longreprtext}'


def _skip_reason(report: Any) -> str:
    if hasattr(report, 'wasxfail'):
        return f'expected to fail: {report.wasxfail}'.removesuffix(': ')
    reason = report.longrepr[2] if isinstance(report.longrepr, tuple) else report.longreprtext
    return str(reason).removeprefix('Skipped: ')
