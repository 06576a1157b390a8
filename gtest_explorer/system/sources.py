"""Finds source files: those of a package, or one from the path that the compiler saw."""

import os
from collections.abc import Iterator

from gtest_explorer.model import Sources
from gtest_explorer.system.files import is_within

# A folder with one of these holds what a tool has made.
_OUTPUT_MARKS = frozenset({'CMakeCache.txt', 'COLCON_IGNORE', 'pyvenv.cfg'})


def locate(file: str, sources: Sources) -> str:
    """Return the file's absolute path; '' if it is relative, and matches no file or several."""
    # A name that was read from a test's output can hold anything.
    if not file or '\0' in file:
        return ''
    file = os.path.normpath(file)
    for old, new in sources.moved:
        if is_within(file, old):
            file = os.path.normpath(os.path.join(new, os.path.relpath(file, old)))
            break
    if os.path.isabs(file):
        return os.path.realpath(file)
    paths = {os.path.join(folder, file) for folder in sources.folders}
    existing = set(map(os.path.realpath, filter(os.path.isfile, paths)))
    return existing.pop() if len(existing) == 1 else ''


def files_in(source: str) -> Iterator[str]:
    """Yield a package's files, without those that editors keep beside them."""
    for folder, subfolders, files in os.walk(source):
        if folder != source and not _OUTPUT_MARKS.isdisjoint(files):
            subfolders.clear()
            continue
        subfolders[:] = [n for n in subfolders if n[0] != '.' and n != '__pycache__']
        names = (n for n in files if n[0] not in '.#' and not n.endswith(('~', '.pyc')))
        yield from (f'{folder}/{name}' for name in names)
