"""Remembers what each source file held when we looked, to tell an edit from a touch."""

import json
import time
from contextlib import suppress

from gtest_explorer.inputs.memo import Memo
from gtest_explorer.system.files import checksum, digest, stamp

_MOST_KEPT = 8


class Sightings:
    """A sighting says that a file had some content from one time to another."""

    def __init__(self, memo: Memo) -> None:
        self._memo = memo
        # By folder and file: a stamp, a checksum and the two times of each sighting, oldest first.
        self._folders: dict[str, dict[str, list[tuple[str, str, int, int]]]] = {}
        self._unsaved: set[str] = set()

    def differs_from(self, path: str, modified: int, built: int) -> bool:
        """Return whether a file's content is another than at the time of a build."""
        folder, _, name = path.rpartition('/')
        seen = self._seen_in(folder).setdefault(name, [])
        now, present = time.time_ns(), stamp(path)
        if not seen or seen[-1][0] != present:
            seen[:] = *seen[1 - _MOST_KEPT :], (present, checksum(path), modified, now)
            self._unsaved.add(folder)
        elif seen[-1][3] < built:
            seen[-1] = *seen[-1][:3], now
            self._unsaved.add(folder)
        content = next((each for _, each, since, until in seen if since <= built <= until), None)
        return modified > built if content is None else content != seen[-1][1]

    def save(self) -> None:
        while self._unsaved:
            folder = self._unsaved.pop()
            self._memo.write(_file_for(folder), json.dumps(self._folders[folder]).encode())

    def _seen_in(self, folder: str) -> dict[str, list[tuple[str, str, int, int]]]:
        if folder not in self._folders:
            self._folders[folder] = {}
            with suppress(ValueError):
                self._folders[folder] = json.loads(self._memo.read(_file_for(folder)))
        return self._folders[folder]


def _file_for(folder: str) -> str:
    return f'seen-{digest(folder)}.json'
