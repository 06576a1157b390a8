"""Reads the files that a process has left in its own folders, within limits."""

import os
import stat
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

MOST_BYTES = 48 * 1024 * 1024
MOST_FILES = 50
_LOG_BYTES = 2 * 1024 * 1024
_LEFT_OUT = 'left_out.txt'


def files_to_keep(folder: Path) -> tuple[tuple[str, bytes], ...]:
    """Return their names and contents, the small ones first. Of a long log, that is its end."""
    kept: list[tuple[str, bytes]] = []
    left_out, room = [], MOST_BYTES
    for size, path in sorted(_plain_files(folder)):
        name = os.path.relpath(path, folder)
        wanted = min(size, _LOG_BYTES) if name.endswith('.log') else size
        if wanted > room or len(kept) == MOST_FILES:
            left_out.append(f'{name} ({size} bytes)\n')
            continue
        with suppress(OSError), open(path, 'rb') as file:
            file.seek(size - wanted)
            kept.append((name, file.read(wanted)))
            room -= wanted
    if left_out:
        heading = f'A process keeps at most {MOST_FILES} files and {MOST_BYTES >> 20} MiB.\n'
        kept.append((_LEFT_OUT, os.fsencode(heading + ''.join(left_out[:1000]))))
    return tuple(sorted(kept))


def _plain_files(folder: Path) -> Iterator[tuple[int, str]]:
    """A link could lead anywhere, and an empty log tells nothing."""
    for parent, _, names in os.walk(folder):
        for path in (os.path.join(parent, each) for each in names):
            with suppress(OSError):
                status = os.lstat(path)
                if stat.S_ISREG(status.st_mode) and (status.st_size or not path.endswith('.log')):
                    yield status.st_size, path
