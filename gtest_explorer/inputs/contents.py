"""Says whether the files that some work read have changed. New times alone are no change."""

import os
import stat
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from gtest_explorer.system.accesses import (
    Access,
    Record,
    changed_records,
    encoded,
    files_among,
    look_at,
    partition,
    records_in,
)
from gtest_explorer.system.files import checksum

# Hashing a larger file could take longer than to repeat the work that read it.
SMALL_BYTES = 256 * 1024
_MOST_KNOWN = 200_000
# By `Record.version`.
_known: dict[tuple[object, ...], str] = {}


class Inputs(NamedTuple):
    """The observer's records, and by path, the checksums of the files that count by content."""

    records: bytes
    checksums: Mapping[str, str]

    @classmethod
    def of(
        cls, records: bytes, by_content: Callable[[Record], bool], within: str = '/'
    ) -> 'Inputs':
        """Only files whose paths start with `within` can count by content."""
        near = files_among(partition(records, texts=[within])[0])
        files = (each for each in near if each.path.startswith(within) and by_content(each))
        checksums = {each.path: checksum_of(each) for each in files}
        # The work has not seen the content of a file that has changed since.
        checksums.update((each.path, '') for each in changed_records(records))
        return cls(records, checksums)

    def changes(self) -> Iterator[Record]:
        return (each for each in changed_records(self.records) if not self._rewritten(each))

    def renewed(self) -> 'Inputs | None':
        """Return the inputs with the files' present times, or None if one has changed."""
        newer = {}
        for each in changed_records(self.records):
            if not (now := self._rewritten(each)):
                return None
            newer[each] = now
        records = (newer.get(each, each) for each in records_in(self.records))
        return self._replace(records=encoded(records)) if newer else self

    def spare_hashing(self) -> None:
        """Let `checksum_of` answer from these checksums, for the files that are still the same."""
        for each in files_among(self.records):
            if (known := self.checksums.get(each.path)) and not each.is_recent:
                _known[each.version] = known

    def last_change(self) -> float:
        """Return the latest time at which one of the paths may have changed."""
        # Of a folder that was not listed, only its being there counts.
        records = records_in(self.records)
        paths = (r.path for r in records if r.access == Access.LIST or not stat.S_ISDIR(r.mode))
        return max(map(_changed_at, paths), default=0)

    def _rewritten(self, then: Record) -> Record | None:
        """Return a file's present record, if it has the content and the mode that it had."""
        if not (then.is_file and (known := self.checksums.get(then.path))):
            return None
        now = look_at(then.path, then.access)
        is_alike = (now.mode, now.size) == (then.mode, then.size) and checksum_of(now) == known
        return now if is_alike else None


def checksum_of(record: Record) -> str:
    """Return the checksum of a file as the record has it; nothing if it has changed since."""
    if not (found := _known.get(record.version, '')):
        found = checksum(record.path)
        if look_at(record.path, record.access).version != record.version:
            return ''
        if len(_known) > _MOST_KNOWN:
            _known.clear()
        if not record.is_recent:
            _known[record.version] = found
    return found


def _changed_at(path: str) -> float:
    """A path that is not there may have gone when its folder last changed."""
    try:
        return max(os.lstat(path).st_ctime, os.stat(path).st_ctime)
    except OSError:
        return _changed_at(os.path.dirname(path))
