"""Remembers what each target read when it last passed, for --changed and --watch."""

from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple

from gtest_explorer.inputs.environments import variables_of
from gtest_explorer.inputs.memo import Memo
from gtest_explorer.model import Target
from gtest_explorer.options import RunOptions
from gtest_explorer.system.accesses import Access, changed_records, look_at, records_in
from gtest_explorer.system.files import checksum, digest, stamp


class Inputs(NamedTuple):
    """What a test read. A file of its workspace counts by content, as an idle build touches it."""

    records: bytes
    checksums: Mapping[str, str]

    @classmethod
    def of(cls, records: bytes, root: str) -> 'Inputs':
        files = (r for r in records_in(records) if r.inode and r.access != Access.LIST)
        checksums = {r.path: _content(r.path) for r in files if r.path.startswith(f'{root}/')}
        # The test has not seen the content of a file that has changed since.
        for each in changed_records(records):
            checksums.pop(each.path, None)
        return cls(records, checksums)

    def changes(self) -> Iterator[str]:
        for each in changed_records(self.records):
            known = self.checksums.get(each.path)
            is_alike = known and look_at(each.path, each.access).mode == each.mode
            if not is_alike or known != _content(each.path):
                yield each.path


def manner_of(target: Target, options: RunOptions) -> str:
    """Return what changes with the way in which a target runs, or with its program."""
    flags = options.run_disabled, options.wrapper, options.test_arguments, options.env
    program = stamp(target.command.program)
    return digest(target.settings_fingerprint, target.binary.cases_digest, program, flags)


def keep_pass(memo: Memo, target: Target, manner: str, records: bytes) -> None:
    checksums = Inputs.of(records, memo.root).checksums
    memo.store(('pass', target.id), variables_of(target), (manner, checksums), records)


def is_as_when_it_passed(memo: Memo, target: Target, manner: str) -> bool:
    if not (entry := memo.load(('pass', target.id), variables_of(target))):
        return False
    then, checksums = entry.value
    return then == manner and not any(Inputs(entry.inputs or b'', checksums).changes())


def _content(path: str) -> str:
    is_recent = look_at(path).is_recent
    return checksum(path) if is_recent else _checksum_at(path, stamp(path))


@lru_cache(100_000)
def _checksum_at(path: str, stamp_: str) -> str:
    return checksum(path)
