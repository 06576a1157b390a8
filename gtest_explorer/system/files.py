"""Where state lives, and how files are told apart and replaced."""

import hashlib
import os
import stat
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


def cache_directory() -> Path:
    return _xdg_directory('XDG_CACHE_HOME', '~/.cache')


def state_directory() -> Path:
    return _xdg_directory('XDG_STATE_HOME', '~/.local/state')


def _xdg_directory(variable: str, default: str) -> Path:
    value = os.environ.get(variable, '')
    return Path(value if os.path.isabs(value) else os.path.expanduser(default), 'gtest_explorer')


def boot_id() -> str:
    """The same for all processes on one running kernel, and different on any other."""
    return Path('/proc/sys/kernel/random/boot_id').read_text().strip()


def digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:32]


def stamp(path: str) -> str:
    """Return text that changes with a file, or with a folder's subfolders; empty for neither."""
    try:
        status = os.stat(path)
        if stat.S_ISDIR(status.st_mode):
            return digest(sorted(entry.name for entry in os.scandir(path) if entry.is_dir()))
    except OSError:
        return ''
    return f'{status.st_ino}:{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}'


def is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip('/') + '/')


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Write a file so that readers see its old content or all of the new."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.parent / f'.{uuid.uuid4().hex}.tmp'
    try:
        with temporary.open('xb') as file:
            yield file
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)
