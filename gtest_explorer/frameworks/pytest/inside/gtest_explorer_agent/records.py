"""Tells the explorer what happens. This package runs inside the test's own Python.

Each record is a line of JSON in a file. A tick on stdout says where it belongs in the output.
"""

import faulthandler
import json
import os
import random
import signal
import sys
from collections.abc import Callable
from typing import Any, TypeVar

FOLDER_VARIABLE = 'GTEST_EXPLORER_PYTHON'
REQUEST, RECORDS, TICK = 'request.json', 'records.jsonl', '\x1e'
# On this signal, the agent writes its threads' stacks to the file of that name and its process id.
STACKS_SIGNAL, STACKS = signal.SIGRTMAX - 3, 'stacks-'
_KEPT = 250 * 1024
_Test = TypeVar('_Test')


def shortened(text: str) -> str:
    """Return the head and the tail of a text, with its surrogates spelt out."""
    if (cut := len(text) - 2 * _KEPT) > 0:
        text = f'{text[:_KEPT]}\n[... {cut:,} characters cut ...]\n{text[-_KEPT:]}'
    return text.encode(errors='backslashreplace').decode()


class Channel:
    def __init__(self, folder: str) -> None:
        with open(os.path.join(folder, REQUEST), encoding='utf-8') as file:
            self.request: dict[str, Any] = json.load(file)
        self._records = os.open(
            os.path.join(folder, RECORDS), os.O_WRONLY | os.O_CREAT | os.O_APPEND
        )
        # pytest will soon point stdout at its own capture.
        self._stdout = os.dup(1)
        self._pid = os.getpid()
        self.folder = folder
        stacks = os.open(os.path.join(folder, f'{STACKS}{self._pid}'), os.O_WRONLY | os.O_CREAT)
        faulthandler.register(STACKS_SIGNAL, stacks)
        # Tests may patch these.
        self._write, self._dumps, self._getpid = os.write, json.dumps, os.getpid

    @classmethod
    def open(cls) -> 'Channel | None':
        """Return the channel, or None in a process that a test has started."""
        folder = os.environ.pop(FOLDER_VARIABLE, '')
        return cls(folder) if folder else None

    def send(self, event: str, **values: Any) -> None:
        if self._getpid() == self._pid:  # A forked child does not speak for its parent.
            self._write(self._records, f'{self._dumps({"event": event, **values})}\n'.encode())
            if self.request.get('ticks'):
                self._write(self._stdout, TICK.encode())

    def wants(self, name: str) -> bool:
        return self.request.get('names') is None or name in self.request['names']

    def chosen(self, tests: list[_Test], name_of: Callable[[_Test], str]) -> list[_Test]:
        """Return the tests to run, in their order."""
        tests = [test for test in tests if self.wants(name_of(test))]
        if seed := self.request.get('seed'):
            random.Random(seed).shuffle(tests)
        return tests

    def send_imports(self) -> None:
        """Name the modules that the list of cases depends on, apart from Python's own."""
        own = os.path.dirname(os.__file__)
        files = (
            vars(each).get('__file__')
            for each in list(sys.modules.values())
            if hasattr(each, '__dict__')
        )
        foreign = {
            f for f in files if isinstance(f, str) and ('-packages' in f or not f.startswith(own))
        }
        self.send('imports', files=sorted(map(os.path.abspath, foreign)))
