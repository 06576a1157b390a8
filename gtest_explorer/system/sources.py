"""Finds a source file on this machine from the path that the compiler saw."""

import os

from gtest_explorer.model import Sources
from gtest_explorer.system.files import is_within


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
    paths = {os.path.realpath(os.path.join(folder, file)) for folder in sources.folders}
    existing = [path for path in paths if os.path.isfile(path)]
    return existing[0] if len(existing) == 1 else ''
