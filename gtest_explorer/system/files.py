"""Where state lives, and how files are told apart and replaced."""

import errno
import hashlib
import os
import stat
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import BinaryIO

# The errors that say that nothing is at a path. Any other means that we could not look.
_ABSENT = (errno.ENOENT, errno.ENOTDIR, errno.ENAMETOOLONG, errno.ELOOP)


def status_of(path: str) -> os.stat_result | None:
    """Return a file's status, or None if there is none. Raise OSError if that is unknown."""
    try:
        return os.stat(path)
    except OSError as error:
        if error.errno in _ABSENT:
            return None
        raise


def exists(path: str) -> bool:
    """Like os.path.exists, but raise OSError when we are not allowed to look."""
    return status_of(path) is not None


def modified(path: str) -> int:
    """Return when a file was last written, in nanoseconds; 0 if there is none."""
    return status.st_mtime_ns if (status := status_of(path)) else 0


def changed_since(path: str, nanoseconds: int) -> bool:
    """Return whether a file may have changed since that time."""
    try:
        return os.stat(path).st_ctime_ns >= nanoseconds
    except OSError as error:
        return error.errno not in _ABSENT


def text_of(path: str) -> str:
    """Return a file's text, or '' if there is no such file. Raise OSError if it is unreadable."""
    try:
        with open(path, 'rb', buffering=0) as file:
            return os.fsdecode(file.readall())
    except OSError as error:
        if error.errno in _ABSENT:
            return ''
        raise


def cache_directory() -> Path:
    return _xdg_directory('XDG_CACHE_HOME', '.cache')


def bytecode_directory() -> Path:
    """The observer takes nothing in a folder of this name for an input."""
    return cache_directory() / '__pycache__'


def state_directory() -> Path:
    return _xdg_directory('XDG_STATE_HOME', '.local/state')


def _xdg_directory(variable: str, default: str) -> Path:
    """Return our folder under that base folder. Raise OSError if the user has no home."""
    if os.path.isabs(value := os.environ.get(variable, '')):
        return Path(value, 'gtest_explorer')
    if os.environ.get('HOME') == '' or not os.path.isabs(home := os.path.expanduser('~')):
        raise OSError(f'there is no home folder; set HOME or {variable}')
    return Path(home, default, 'gtest_explorer')


def boot_id() -> str:
    """The same for all processes on one running kernel, and different on any other."""
    return Path('/proc/sys/kernel/random/boot_id').read_text().strip()


def digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:32]


def stamp(path: str) -> str:
    """Return text that changes whenever a file does; nothing if there is none."""
    try:
        if not (status := status_of(path)):
            return ''
    except OSError as error:
        return f'error {error.errno}'
    return f'{status.st_ino}:{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}'


def real_path_finder() -> Callable[[str], str]:
    """Return an `os.path.realpath` that looks at each file and folder only once."""

    @cache
    def real(path: str) -> str:
        folder, _, name = path.rpartition('/')
        if not (folder and name.strip('.')) or os.path.islink(path):
            return os.path.realpath(path)
        return f'{real(folder).rstrip("/")}/{name}'

    return real


def is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip('/') + '/')


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Write a file so that readers see its old content or all of the new."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.parent / f'.{os.urandom(16).hex()}.tmp'
    try:
        with temporary.open('xb') as file:
            yield file
        temporary.replace(path)
    except BaseException:
        temporary.unlink(missing_ok=True)
        raise


def is_stream(path: Path) -> bool:
    """Return whether `path` is a FIFO, a device or an open descriptor: no file to replace."""
    status = status_of(str(path))
    is_special = status and not (stat.S_ISREG(status.st_mode) or stat.S_ISDIR(status.st_mode))
    return bool(is_special) or str(path).startswith(('/dev/std', '/dev/fd/', '/proc/self/fd/'))


def output_file(path: Path) -> AbstractContextManager[BinaryIO]:
    """Open a file that the user named for output, through any symbolic link."""
    return path.open('ab') if is_stream(path) else replacing(Path(os.path.realpath(path)))


def checksum(path: str) -> str:
    """Return a digest of a file's content; nothing if it is no file, or cannot be read."""
    content = hashlib.sha256()
    with suppress(OSError):
        if os.path.isfile(path):
            with open(path, 'rb', buffering=0) as file:
                while chunk := file.read(1 << 20):
                    content.update(chunk)
            return content.hexdigest()[:32]
    return ''
