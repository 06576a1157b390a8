"""Empty folders for short use."""

import itertools
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


class ScratchFolders:
    """To make and remove a folder on a disk can take longer than a test, so each is used again."""

    def __init__(self, root: str) -> None:
        self._root = root
        self._numbers = itertools.count()
        self._spare: list[str] = []

    @contextmanager
    def borrowed(self) -> Iterator[Path]:
        """Yield an empty folder, with a path that none has had before."""
        try:
            folder = self._spare.pop()
        except IndexError:
            os.mkdir(folder := self._new_path())
        try:
            yield Path(folder)
        finally:
            self._take_back(folder)

    def _take_back(self, folder: str) -> None:
        try:
            # First, so that a process which is still there cannot write to the next user's files.
            os.rename(folder, renamed := self._new_path())
            os.chmod(folder := renamed, 0o700)
            for name in os.listdir(folder):
                os.unlink(f'{folder}/{name}')
            self._spare.append(folder)
        except OSError:  # Such as a folder within it.
            shutil.rmtree(folder, ignore_errors=True)

    def _new_path(self) -> str:
        return f'{self._root}/{next(self._numbers)}'
