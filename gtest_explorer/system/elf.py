"""Looks into programs without running them. A file that cannot be read raises OSError."""

import os
import re
import shutil
import stat
import struct
import subprocess
import sys
from collections.abc import Mapping, Sequence
from enum import Enum

from gtest_explorer.expressions import expression
from gtest_explorer.system.files import status_of

_MAGIC = b'\x7fELF'
_CHUNK = 256 * 1024
_LOADER = expression(rb'/lib[\w/]*/ld-linux[\w.-]*(?=\0)')
_LIBRARY = expression(r'^\t(?:.+? => )?(.*/.*) \(0x[0-9a-f]+\)$', re.MULTILINE)


class FileKind(Enum):
    MISSING = 'missing'
    NATIVE = 'native'
    SCRIPT = 'script'
    # Empty, cut short or not yet executable, as while a linker writes it.
    INCOMPLETE = 'incomplete'


def file_kind(path: str) -> FileKind:
    status = status_of(path)
    if not status or not stat.S_ISREG(status.st_mode):
        return FileKind.MISSING
    try:
        with open(path, 'rb') as file:
            header = file.read(64)
    except FileNotFoundError:  # A linker has just removed it.
        return FileKind.INCOMPLETE
    if header.startswith(_MAGIC) and len(header) == 64:
        whole = _declared_size(header) <= status.st_size and os.access(path, os.X_OK)
        return FileKind.NATIVE if whole else FileKind.INCOMPLETE
    return FileKind.SCRIPT if header and b'\0' not in header else FileKind.INCOMPLETE


def _declared_size(header: bytes) -> int:
    """Where the section table ends, which linkers put last."""
    layout = ('<' if header[5] == 1 else '>') + ('40xQ10xHH' if header[4] == 2 else '32xI10xHH')
    offset, entry_size, count = struct.unpack_from(layout, header)
    return int(offset + entry_size * count)


def contains_any(path: str, needles: Sequence[bytes]) -> bool:
    """Return whether the file holds any of these byte strings."""
    overlap, window = max(map(len, needles)), b''
    with open(path, 'rb', buffering=0) as file:
        while chunk := file.read(_CHUNK):
            window = window[-overlap:] + chunk
            if any(needle in window for needle in needles):
                return True
    return False


def linked_libraries(program: str, cwd: str, env: Mapping[str, str]) -> tuple[list[str], bool]:
    """Return the libraries that `program` would load, and whether all were found."""
    cwd = cwd if os.path.isdir(cwd) else '/'
    # ldd is a script, and a test's LD_PRELOAD or PATH is not meant for it.
    ldd_env = {'PATH': os.environ.get('PATH', os.defpath), 'LC_ALL': 'C'}
    ldd_env['LD_LIBRARY_PATH'] = env.get('LD_LIBRARY_PATH', '')
    argv = ['ldd', program]
    # What that script would do with one of this system's programs, in a third of the time.
    if has_our_loader(program):
        argv[0], ldd_env['LD_TRACE_LOADED_OBJECTS'] = loader_of(program), '1'
    ldd = subprocess.run(argv, cwd=cwd, env=ldd_env, capture_output=True)
    listing = os.fsdecode(ldd.stdout)
    libraries = [os.path.join(cwd, path) for path in _LIBRARY.findall(listing)]
    # ldd exits with 1 for a static program. Any other failure leaves libraries unseen.
    return libraries, ldd.returncode in (0, 1) and '=> not found' not in listing


def without_library_path(program: str, env: Mapping[str, str]) -> list[str]:
    """Return the words that start a program of the system's without a search of LD_LIBRARY_PATH.

    The variable stays set, for what the program starts. Return no words if there is no such way.
    """
    path = env.get('LD_LIBRARY_PATH') and shutil.which(program, path=env.get('PATH'))
    if not (path and os.path.isabs(path) and os.access(path, os.R_OK) and has_our_loader(path)):
        return []
    return [loader_of(path), '--library-path', '', path]


def has_our_loader(program: str) -> bool:
    """Return whether the program is linked dynamically, and for this system."""
    return bool(loader := loader_of(program)) and loader == loader_of(sys.executable)


def loader_of(program: str) -> str:
    """Linkers put its name right after the headers."""
    with open(program, 'rb') as file:
        name = _LOADER.search(file.read(4096))
    return name[0].decode() if name else ''
