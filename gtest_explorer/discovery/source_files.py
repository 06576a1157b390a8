"""Finds the source files of a package, on which the tests that are not compiled depend."""

import os
from collections.abc import Iterator

from gtest_explorer.discovery.findings import Findings
from gtest_explorer.model import Target

# A folder with one of these holds what a tool has made.
_OUTPUT_MARKS = frozenset({'CMakeCache.txt', 'COLCON_IGNORE', 'pyvenv.cfg'})


class SourceFiles:
    """Walks each package once."""

    def __init__(self) -> None:
        self._walked: dict[str, Findings] = {}

    def stamps(
        self, target: Target, suffixes: tuple[str, ...], findings: Findings
    ) -> dict[str, str]:
        """Return the stamps of the package's files with those suffixes, and of its arguments."""
        if not suffixes:
            return {}
        if (source := target.source_directory) not in self._walked:
            self._walked[source] = _walk(source)
        walked = self._walked[source].inputs
        stamps = {p: s for p, s in walked.items() if p.endswith(suffixes) and not p.endswith('/')}
        findings.inputs.update({p: s for p, s in walked.items() if p.endswith('/')} | stamps)
        named = (os.path.join(target.command.cwd, each) for each in target.command.args)
        files = [p for p in named if os.path.isfile(p) and p != target.rules.result_file]
        findings.depend_on(*files)
        return stamps | {path: findings.inputs[path] for path in files}


def files_in(source: str) -> Iterator[str]:
    """Yield a package's files, without those that editors keep beside them."""
    for folder, files in _folders_in(source):
        for name in files:
            if name[0] not in '.#' and not name.endswith(('~', '.pyc')):
                yield f'{folder}/{name}'


def _walk(source: str) -> Findings:
    """Stamp each file, and each folder under a name that ends with a slash."""
    found = Findings()
    for folder, files in _folders_in(source):
        found.depend_on(f'{folder}/', *(f'{folder}/{name}' for name in files))
    return found


def _folders_in(source: str) -> Iterator[tuple[str, list[str]]]:
    for folder, subfolders, files in os.walk(source):
        if folder != source and not _OUTPUT_MARKS.isdisjoint(files):
            subfolders.clear()
            continue
        subfolders[:] = [n for n in subfolders if n[0] != '.' and n != '__pycache__']
        yield folder, files
