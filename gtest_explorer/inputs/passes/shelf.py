"""Finds a pass in a store by the content of its inputs, which are not known before it has run.

So a store holds two kinds of entries. A process's key names the lists of the paths that it read
in its last passes. That key and the state of the paths in one such list name a pass.
"""

import hashlib
import json
import os
from functools import partial

from gtest_explorer.inputs.contents import Inputs
from gtest_explorer.inputs.passes.entries import Pass
from gtest_explorer.inputs.passes.keys import PassKey
from gtest_explorer.inputs.passes.stores import Store
from gtest_explorer.jobs import Job
from gtest_explorer.system.accesses import Access, Record, encoded, look_at, records_in
from gtest_explorer.system.version import code_digest

_MOST_LISTS = 8
_LONGEST_PATH = 8192
_READS = tuple(f'{each:d}/' for each in Access if each < Access.WRITE)


class Shelf:
    """One process's entries in one store."""

    def __init__(self, store: Store, key: PassKey) -> None:
        self._store = store
        self._name = _name_of([code_digest(), sorted(key.parts.items())])

    def find(self, job: Job) -> tuple[Pass, Inputs] | None:
        """Return a pass whose inputs are as they are here now."""
        for paths in self._lists():
            records = [look_at(each[1:], int(each[0])) for each in paths]
            if any(each.is_live for each in records):
                continue
            inputs = Inputs.of(encoded(records), lambda _: True)
            if found := self._store.get(self._name_with(inputs), partial(Pass.parse, job=job)):
                self._store.note_saving(found.seconds)
                return found, inputs
        return None

    def add(self, passed: Pass, inputs: Inputs) -> None:
        self._store.put(self._name_with(inputs), passed.encoded())
        paths = sorted({f'{each.access:d}{each.path}' for each in records_in(inputs.records)})
        # A list that another job adds at this moment may get lost, which costs only a hit.
        if paths not in (lists := self._lists()):
            self._store.put(self._name, json.dumps([paths, *lists][:_MOST_LISTS]).encode())

    def _lists(self) -> list[list[str]]:
        return self._store.get(self._name, _parse_lists) or []

    def _name_with(self, inputs: Inputs) -> str:
        states = {_state(each, inputs) for each in records_in(inputs.records)}
        return _name_of([self._name, sorted(states)])


def _state(record: Record, inputs: Inputs) -> str:
    content: object = record.names
    if record.is_file:  # One that we may not read counts by its time.
        content = inputs.checksums.get(record.path) or record.version
    return f'{record.access:d}{record.path}\0{record.mode} {content}'


def _name_of(data: object) -> str:
    return hashlib.sha256(json.dumps(data).encode()).hexdigest()


def _parse_lists(content: bytes) -> list[list[str]]:
    try:
        lists = json.loads(content)[:_MOST_LISTS]
        if all(isinstance(paths, list) and all(map(_is_access, paths)) for paths in lists):
            return list(lists)
    except (TypeError, KeyError, RecursionError):
        pass
    raise ValueError('it is no list of paths')


def _is_access(text: object) -> bool:
    if not (isinstance(text, str) and text.startswith(_READS) and '\0' not in text):
        return False
    return len(os.fsencode(text)) < _LONGEST_PATH
