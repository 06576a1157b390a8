"""Remembers what each target read when it last passed, for --changed and --watch."""

import os
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple

from gtest_explorer.events import TargetWatched
from gtest_explorer.inputs.environments import command_of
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


def keep_pass(memo: Memo, target: Target, manner: str, seen: TargetWatched) -> None:
    if seen.has_passed and seen.inputs is not None:
        left = set(filter(os.path.lexists, seen.written))
        value = manner, Inputs.of(seen.inputs, memo.root).checksums, left
        memo.store(('pass', target.id), command_of(target).env, value, seen.inputs)


def unchanged_among(
    targets: Iterable[Target],
    memos: Mapping[str, Memo],
    passed_as: Mapping[str, str],
    options: RunOptions,
) -> set[str]:
    """Return the ids of the targets whose last run was a pass, and would read the same again."""
    same, rewritten = {}, set[str]()
    for target in targets:
        if entry := memos[target.workspace].load(('pass', target.id), command_of(target).env):
            (manner, checksums, left), records = entry.value, entry.inputs or b''
            is_alike = manner == passed_as.get(target.id) == manner_of(target, options)
            if is_alike and not any(Inputs(records, checksums).changes()):
                same[target.id] = records, left
            else:
                rewritten |= left
    # A test that runs again may leave another file for one that would not.
    while rewritten:
        names = [os.fsencode(path) + b'\0' for path in rewritten]
        readers = [id_ for id_, (records, _) in same.items() if any(n in records for n in names)]
        rewritten = {path for id_ in readers for path in same.pop(id_)[1]}
    return set(same)


def _content(path: str) -> str:
    is_recent = look_at(path).is_recent
    return checksum(path) if is_recent else _checksum_at(path, stamp(path))


@lru_cache(100_000)
def _checksum_at(path: str, stamp_: str) -> str:
    return checksum(path)
