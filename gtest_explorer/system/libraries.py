"""Finds the libraries of many programs. Most tests of a package ask the loader for the same."""

import os
import struct
import threading
from collections.abc import Mapping
from contextlib import suppress

from gtest_explorer.system.elf import has_our_loader, linked_libraries

_LITTLE_ENDIAN_64 = b'\x7fELF\2\1'
_LOADED, _DYNAMIC = 1, 2
_STRING_TABLE, _FLAGS = 5, 0x6FFFFFFB
# NEEDED, SONAME, RPATH, RUNPATH, DEPAUDIT, AUDIT, AUXILIARY and FILTER.
_NAMING_TAGS = (1, 14, 15, 29, 0x6FFFFEFB, 0x6FFFFEFC, 0x7FFFFFFD, 0x7FFFFFFF)


class Libraries:
    """It does not notice a library that changes, so each discovery has its own."""

    def __init__(self) -> None:
        self._found: dict[object, list[str]] = {}
        self._locks: dict[object, threading.Lock] = {}

    def of(self, program: str, cwd: str, env: Mapping[str, str]) -> list[str]:
        """Return the libraries that `linked_libraries` finds."""
        wishes: object = program
        with suppress(struct.error, LookupError, ValueError):
            wishes = _wishes_of(program) if has_our_loader(program) else program
        origin = os.path.dirname(os.path.realpath(program)), os.path.dirname(program)
        key = wishes, origin, cwd, env.get('LD_LIBRARY_PATH')
        with self._locks.setdefault(key, threading.Lock()):
            if key not in self._found:
                self._found[key] = linked_libraries(program, cwd, env)[0]
        return self._found[key]


def _wishes_of(program: str) -> tuple[object, ...]:
    """Return all that a program tells the loader about libraries, from its dynamic section."""
    with open(program, 'rb') as file:

        def read(offset: int, size: int) -> bytes:
            return os.pread(file.fileno(), size, offset)

        if not (header := read(0, 64)).startswith(_LITTLE_ENDIAN_64):
            raise ValueError('it has another layout')
        start, count = struct.unpack_from('<32xQ16xH', header)
        # The kind, offset, address and size of each segment.
        segments = list(struct.iter_unpack('<I4xQQ8xQ16x', read(start, 56 * count)))
        _, offset, _, size = {each[0]: each for each in segments}[_DYNAMIC]
        entries = list(struct.iter_unpack('<qQ', read(offset, min(size, 1 << 20))))
        table = dict(entries)[_STRING_TABLE]
        (strings,) = (
            offset + table - address
            for kind, offset, address, size in segments
            if kind == _LOADED and address <= table < address + size
        )
        texts = ((tag, read(strings + at, 1 << 14)) for tag, at in entries if tag in _NAMING_TAGS)
        return dict(entries).get(_FLAGS), *((tag, text[: text.index(0)]) for tag, text in texts)
