"""Decides whether a program holds a test framework, without running it."""

import time
from collections.abc import Mapping

from gtest_explorer.frameworks.protocol import Framework
from gtest_explorer.system import elf
from gtest_explorer.system.elf import FileKind
from gtest_explorer.system.files import stamp

_LINKER_PATIENCE = 10.0
_LINKER_PAUSE = 0.5


def settled_kind(path: str) -> FileKind:
    """Return the file's kind, once no linker is writing it."""
    deadline = time.monotonic() + _LINKER_PATIENCE
    while (kind := elf.file_kind(path)) is FileKind.INCOMPLETE and time.monotonic() < deadline:
        before = stamp(path)
        time.sleep(_LINKER_PAUSE)
        if stamp(path) == before:
            break
    return kind


def holds(framework: Framework, path: str, cwd: str, env: Mapping[str, str]) -> bool | None:
    """Look in a native program, then in its libraries. None when one of those is missing."""
    if elf.contains_any(path, framework.program_signatures):
        return True
    libraries, is_complete = elf.linked_libraries(path, cwd, env)
    found = any(elf.contains_any(library, framework.library_signatures) for library in libraries)
    return found if found or is_complete else None
