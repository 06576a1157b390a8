"""Finds a pass in a store by the content of its inputs, which are not known before it has run.

So a store holds two kinds of entries. A process's key names the lists of the paths that it read
in its last passes. That key and the state of the paths in one such list name a pass.
"""

import hashlib
import json
from functools import partial

from gtest_explorer.inputs.contents import Inputs
from gtest_explorer.inputs.passes.entries import Pass
from gtest_explorer.inputs.passes.keys import PassKey
from gtest_explorer.inputs.passes.stores import Store
from gtest_explorer.jobs import Job
from gtest_explorer.system.accesses import described, files_among, is_description, look_at_all
from gtest_explorer.system.version import code_digest

_MOST_LISTS = 8
_BETWEEN_LISTS = b'\0\0'


class Shelf:
    """One process's entries in one store."""

    def __init__(self, store: Store, key: PassKey) -> None:
        self._store = store
        self._name = _name_of([code_digest(), sorted(key.parts.items())])
        # Whether `find` has seen passes of this process, whatever their inputs.
        self.has_passes = False

    def find(self, job: Job) -> tuple[Pass, Inputs] | None:
        """Return a pass whose inputs are as they are here now."""
        for records in self._store.get(self._name, _look_at_lists) or ():
            self.has_passes = True
            inputs = Inputs.of(records, lambda file: not file.is_live)
            if found := self._store.get(self._name_with(inputs), partial(Pass.parse, job=job)):
                self._store.note_saving(found.seconds)
                return found, inputs
        return None

    def add(self, passed: Pass, inputs: Inputs) -> None:
        self._store.put(self._name_with(inputs), passed.encoded())
        paths = described(inputs.records, with_state=False).removesuffix(b'\0')
        # A list that another job adds at this moment may get lost, which costs only a hit.
        if paths not in (lists := self._store.get(self._name, _lists_in) or []):
            self._store.put(self._name, _BETWEEN_LISTS.join([paths, *lists][:_MOST_LISTS]))

    def _name_with(self, inputs: Inputs) -> str:
        # A file that we may not read counts by its time.
        contents = [inputs.checksums.get(f.path) or f.version for f in files_among(inputs.records)]
        return _name_of([self._name, contents], described(inputs.records, with_state=True))


def _name_of(data: object, more: bytes = b'') -> str:
    return hashlib.sha256(json.dumps(data).encode() + more).hexdigest()


def _lists_in(content: bytes) -> list[bytes]:
    lists = content.split(_BETWEEN_LISTS, _MOST_LISTS)[:_MOST_LISTS]
    return [each for each in lists if is_description(each + b'\0')]


def _look_at_lists(content: bytes) -> list[bytes]:
    if not (lists := _lists_in(content)):
        raise ValueError('it is no list of paths')
    return [look_at_all(each + b'\0') for each in lists]
