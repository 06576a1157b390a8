"""Finds and runs tests as `python -m unittest` does, and reports on each."""

import inspect
import os
import sys
import traceback
import unittest
import warnings
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from .records import Channel, shortened

_CHANNEL = Channel.open()


def _cases(suite: Any) -> Iterator[Any]:
    for each in suite:
        yield from _cases(each) if isinstance(each, unittest.TestSuite) else [each]


def _file_of(test: Any) -> str:
    return getattr(sys.modules.get(type(test).__module__), '__file__', None) or ''


def _is_ordinary(test: Any) -> bool:
    """Return False for what stands in for a failed import, set-up or tear-down, or a doctest."""
    return type(test).__module__.partition('.')[0] not in ('unittest', 'doctest')


def _name_of(test: Any) -> str:
    """Return the name that pytest would give it."""
    if not _is_ordinary(test):
        return str(test.id()).removeprefix('unittest.loader._FailedTest.')
    return f'{os.path.relpath(_file_of(test))}::{type(test).__name__}::{test._testMethodName}'


def _line_of(test: Any) -> int:
    with suppress(AttributeError):
        return int(inspect.unwrap(getattr(test, test._testMethodName)).__code__.co_firstlineno)
    return 0


class _Result(unittest.TestResult):
    def __init__(self, channel: Channel, tests: list[Any]) -> None:
        super().__init__()
        self._channel = channel
        self._unrun = dict.fromkeys(tests)
        self._running: Any = None
        self._ending: dict[str, Any] = {}

    def startTest(self, test: Any) -> None:
        self._unrun.pop(test, None)
        self._running, self._ending = test, {'status': 'passed', 'failures': []}
        self._channel.send('start', name=_name_of(test))

    def stopTest(self, test: Any) -> None:
        ending, self._running, self._ending = self._ending, None, {}
        self._channel.send('end', **ending)

    def addFailure(self, test: Any, err: Any) -> None:
        frames = [f for f in traceback.extract_tb(err[2]) if f.filename == _file_of(test)]
        text = ''.join(traceback.format_exception_only(*err[:2]) + traceback.format_tb(err[2]))
        place = (frames[-1].filename, frames[-1].lineno) if frames else ('', 0)
        status = 'failed' if _is_ordinary(test) else 'errored'
        self._note(
            test,
            status=status,
            failures=[*self._ending.get('failures', ()), (*place, shortened(text))],
        )

    addError = addFailure

    def addSubTest(self, test: Any, subtest: Any, err: Any) -> None:
        if err:
            self.addFailure(test, err)

    def addSkip(self, test: Any, reason: str) -> None:
        if not self._running or (test is self._running and not self._ending['failures']):
            self._note(test, status='skipped', reason=reason)

    def addExpectedFailure(self, test: Any, err: Any) -> None:
        self._note(test, status='skipped', reason='expected to fail')

    def addUnexpectedSuccess(self, test: Any) -> None:
        failure = (_file_of(test), _line_of(test), 'it passed, but is expected to fail')
        self._note(test, status='failed', failures=[failure])

    def _note(self, test: Any, **ending: Any) -> None:
        if self._running:
            self._ending.update(ending)
            return
        # A set-up of a class or module speaks for the cases that it keeps from running.
        hook, _, owner = test.id().rstrip(')').partition(' (')
        stopped = [
            t for t in self._unrun if hook.startswith('setUp') and t.id().startswith(f'{owner}.')
        ]
        if ending['status'] != 'skipped' and not stopped:
            self._channel.send(
                'problem', message=f'{test.id()} failed: {ending["failures"][0][2]}'
            )
        for each in stopped:
            self.startTest(each)
            self._ending.update(ending)
            self.stopTest(each)

    def stopTestRun(self) -> None:
        self._channel.send('finish', abandoned=[])


class _Runner(unittest.TextTestRunner):
    """Gets the tests that unittest has found for its command line."""

    def run(self, test: Any) -> Any:
        channel = _CHANNEL
        assert channel
        channel.send('begin')
        tests = channel.chosen(list(_cases(test)), _name_of)
        result = _Result(channel, tests)
        if channel.request.get('lists'):
            for each in tests:
                is_broken = type(each).__name__ == '_FailedTest'
                file = _file_of(each) if _is_ordinary(each) else ''
                channel.send(
                    'case',
                    name=_name_of(each),
                    file=file,
                    line=_line_of(each),
                    is_broken=is_broken,
                )
            channel.send_imports()
        else:
            if self.warnings:
                warnings.simplefilter(self.warnings)
            unittest.TestSuite(tests).run(result)
        result.stopTestRun()
        return result


if __name__ == '__main__':
    unittest.main(module=None, testRunner=_Runner, exit=False)
