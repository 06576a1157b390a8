"""Looks into programs without running them."""

import mmap
import os
import re
import struct
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from enum import Enum

_MAGIC = b'\x7fELF'
_LOADER = re.compile(rb'/lib[\w/]*/ld-linux[\w.-]*(?=\0)')
_LIBRARY = re.compile(r'^\t(?:.+? => )?(/.*) \(0x[0-9a-f]+\)$', re.MULTILINE)


class FileKind(Enum):
    MISSING = 'missing'
    NATIVE = 'native'
    SCRIPT = 'script'
    # Empty, cut short or not yet executable, as while a linker writes it.
    INCOMPLETE = 'incomplete'


def file_kind(path: str) -> FileKind:
    if not os.path.isfile(path):
        return FileKind.MISSING
    try:
        with open(path, 'rb') as file:
            header = file.read(64)
            size = os.fstat(file.fileno()).st_size
    except OSError:
        return FileKind.INCOMPLETE
    if header.startswith(_MAGIC) and len(header) == 64:
        whole = _declared_size(header) <= size and os.access(path, os.X_OK)
        return FileKind.NATIVE if whole else FileKind.INCOMPLETE
    return FileKind.SCRIPT if header and b'\0' not in header else FileKind.INCOMPLETE


def _declared_size(header: bytes) -> int:
    """Where the section table ends, which linkers put last."""
    order = '<' if header[5] == 1 else '>'
    layout = '40xQ10xHH' if header[4] == 2 else '32xI10xHH'
    offset, entry_size, count = struct.unpack_from(order + layout, header)
    return int(offset + entry_size * count)


def contains_any(path: str, needles: Sequence[bytes]) -> bool:
    with (
        suppress(OSError, ValueError),
        open(path, 'rb') as file,
        mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as content,
    ):
        return any(content.find(needle) >= 0 for needle in needles)
    return False


def linked_libraries(program: str, cwd: str, env: Mapping[str, str]) -> tuple[list[str], bool]:
    """Return the libraries that `program` would load, and whether all were found."""
    cwd = cwd if os.path.isdir(cwd) else '/'
    # ldd is a script, and a test's LD_PRELOAD or PATH is not meant for it.
    ldd_env = {'PATH': os.environ.get('PATH', os.defpath), 'LC_ALL': 'C'}
    ldd_env['LD_LIBRARY_PATH'] = env.get('LD_LIBRARY_PATH', '')
    try:
        argv = ['ldd', program]
        # What that script would do with one of this system's programs, in a third of the time.
        if (loader := _loader_of(program)) and loader == _loader_of(sys.executable):
            argv[0], ldd_env['LD_TRACE_LOADED_OBJECTS'] = loader, '1'
        ldd = subprocess.run(argv, cwd=cwd, env=ldd_env, capture_output=True)
    except OSError:
        return [], False
    listing = os.fsdecode(ldd.stdout)
    return _LIBRARY.findall(listing), '=> not found' not in listing


def _loader_of(program: str) -> str:
    """Linkers put its name right after the headers."""
    with open(program, 'rb') as file:
        name = _LOADER.search(file.read(4096))
    return name[0].decode() if name else ''
