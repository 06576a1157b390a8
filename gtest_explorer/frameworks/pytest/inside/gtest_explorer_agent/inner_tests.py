"""Lists, chooses and reports on the tests inside one file of launch_testing."""

import inspect
import re
import threading
import unittest
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from time import monotonic
from typing import Any
from unittest.mock import patch

from .nodes import Nodes
from .records import Channel, shortened

_ADDRESS = re.compile(' at 0x[0-9a-f]+')
_FRAME = re.compile(r'File "(.+)", line (\d+)')
# Set on each test, so that it survives the copy that launch_testing's pytest plugin makes.
_NAME = 'gtest_explorer_name'


class InnerTests:
    """`runs` has a TestRun for each launch of the file. Each name starts with `prefix`."""

    def __init__(self, channel: Channel, runs: list[Any], file: str, prefix: str = '') -> None:
        self._channel = channel
        self._runs = runs
        self._file = file
        self._prefix = prefix
        self._lock = threading.Lock()
        self._launches_ended = 0
        self._nodes = Nodes(channel)
        self.reported: set[str] = set()
        self.failed: set[str] = set()
        counts = Counter[str]()
        for test in self._tests():
            name = _ADDRESS.sub('', f'{prefix}{type(test).__name__}.{test._testMethodName}')
            counts[name] += 1
            setattr(test, _NAME, name + f' #{counts[name]}' * (counts[name] > 1))

    @property
    def wanted(self) -> list[str]:
        return list(filter(self._channel.wants, map(_name_of, self._tests())))

    def send_list(self) -> None:
        for number, run in enumerate(self._runs):
            for test in run.all_cases():
                file, line = self._place_of(test)
                together = f'{self._prefix}launch {number}'
                self._channel.send(
                    'case', name=_name_of(test), file=file, line=line, together=together
                )

    def choose(self) -> None:
        """Drop the tests that are not wanted. One after the shutdown needs all those before it."""
        wants = self._channel.wants
        self._runs[:] = [r for r in self._runs if any(wants(_name_of(t)) for t in r.all_cases())]
        for run in self._runs:
            run.post_shutdown_tests = self._chosen(run.post_shutdown_tests)
            if not run.post_shutdown_tests.countTestCases():
                run.pre_shutdown_tests = self._chosen(run.pre_shutdown_tests)

    @contextmanager
    def reporting(self) -> Iterator[None]:
        """Report on each test that launch_testing runs during the block."""
        from launch_testing import test_runner

        run_launch = test_runner._RunnerWorker.run

        def run(worker: Any) -> Any:
            return self._run_launch(lambda: run_launch(worker), worker._test_run)

        with (
            self._nodes.followed(),
            patch.object(test_runner._RunnerWorker, 'run', run),
            patch.object(test_runner, 'TestResult', self._reporter(test_runner.TestResult)),
        ):
            yield

    def settle(self, names: list[str], status: str, **details: Any) -> None:
        """Give tests a verdict that is their whole launch's, whether or not they have run."""
        self.reported.update(names)
        self.failed.update(names if status in ('failed', 'errored') else ())
        self._channel.send('settle', names=names, status=status, **details)

    def settle_unrun(self) -> None:
        """launch_testing starts no further launch after one that has stopped early."""
        if self.failed and (unrun := [n for n in self.wanted if n not in self.reported]):
            failure = '', 0, 'not run: an earlier launch stopped before its tests had finished'
            self.settle(unrun, 'errored', failures=[failure])

    def _run_launch(self, run: Any, test_run: Any) -> Any:
        from launch_testing.test_runner import _LaunchDiedException

        names, began = list(map(_name_of, test_run.all_cases())), monotonic()
        try:
            try:
                result = run()
            finally:
                with self._lock:  # A test may still be running, on its thread.
                    self._launches_ended += 1
            self._settle_hooks(result, names)
            return result
        except unittest.SkipTest as skip:
            self.settle(names, 'skipped', reason=str(skip))
            raise
        except _LaunchDiedException:
            failure = '', 0, 'the launch stopped before its active tests had finished'
            self.settle(names, 'failed', failures=[failure])
            raise
        finally:
            self._channel.send('launch_ended', names=names, seconds=monotonic() - began)
            if bad := [each for each in names if each in self.failed]:
                self._channel.send('more_output', names=bad, output=self._nodes.output())

    def _settle_hooks(self, result: Any, names: list[str]) -> None:
        """A class's set-up speaks for the tests that it has kept from running."""
        told = [(hook, text, 'errored') for hook, text in result.errors]
        told += ((hook, text, 'skipped') for hook, text in result.skipped)
        for hook, text, status in told:
            if isinstance(hook, unittest.TestCase):
                continue
            owner = hook.id().rstrip(')').rpartition('.')[2] if 'Class' in hook.id() else ''
            start = self._prefix + owner + '.' * bool(owner)
            stopped = [n for n in names if n.startswith(start) and n not in self.reported]
            if status == 'skipped':
                self.settle(stopped, status, reason=text)
            elif stopped and hook.id().startswith('setUp'):
                self.settle(stopped, status, failures=[self._failure(text)])
            else:
                self.failed.add('')
                self._channel.send('problem', message=f'{hook.id()} failed: {shortened(text)}')

    def _reporter(self, base: Any) -> Any:
        inner = self

        class Reporter(base):  # type: ignore[misc]
            def startTest(self, test: Any) -> None:
                self.launch = inner._launches_ended
                self.before = [len(each) for each in _lists_of(self)]
                inner._channel.send('start', name=_name_of(test))
                super().startTest(test)

            def stopTest(self, test: Any) -> None:
                super().stopTest(test)
                new = (each[n:] for each, n in zip(_lists_of(self), self.before, strict=True))
                with inner._lock:
                    if self.launch == inner._launches_ended:
                        inner._send_end(test, *new)

        return Reporter

    def _send_end(self, test: Any, *lists: list[Any]) -> None:
        failures, errors, skipped, expected, surprises = lists
        found = [self._failure(text) for _, text in (*failures, *errors)]
        found += [(*self._place_of(test), 'it passed, but is expected to fail')] * len(surprises)
        reasons = [text for each, text in skipped if each is test]
        reasons += ['expected to fail'] * len(expected)
        status = 'failed' if found else 'skipped' if reasons else 'passed'
        self.reported.add(name := _name_of(test))
        self.failed.update([name] if found else ())
        self._channel.send('end', status=status, failures=found, reason=''.join(reasons[:1]))

    def _failure(self, traceback: str) -> tuple[str, int, str]:
        """Place it at the last line of the test's own file, and put the exception first."""
        traceback = re.sub(r'\x1b\[[\d;]*m', '', traceback)  # Python 3.14 colours it.
        lines = [int(line) for file, line in _FRAME.findall(traceback) if file == self._file]
        frames, _, rest = traceback.rpartition('\n  File "')
        said = re.search(r'^\S.*', rest.partition('\n')[2], re.MULTILINE | re.DOTALL)
        text = (
            f'{said[0].rstrip()}\n{traceback[: -len(said[0])]}' if frames and said else traceback
        )
        return self._file * bool(lines), lines[-1] if lines else 0, shortened(text)

    def _place_of(self, test: Any) -> tuple[str, int]:
        with suppress(AttributeError):
            method = getattr(type(test), test._testMethodName.partition('[')[0])
            code = inspect.unwrap(method).__code__
            return code.co_filename, code.co_firstlineno
        return self._file, 1

    def _chosen(self, suite: Any) -> Any:
        if self._channel.request.get('names') is not None:
            suite._tests[:] = (
                self._chosen(each) if isinstance(each, unittest.TestSuite) else each
                for each in list(suite._tests)
                if isinstance(each, unittest.TestSuite) or self._channel.wants(_name_of(each))
            )
        return suite

    def _tests(self) -> Iterator[Any]:
        return (test for run in self._runs for test in run.all_cases())


def _name_of(test: Any) -> str:
    return str(getattr(test, _NAME, test.id()))


def _lists_of(result: Any) -> tuple[list[Any], ...]:
    surprises = result.unexpectedSuccesses
    return result.failures, result.errors, result.skipped, result.expectedFailures, surprises
