"""Walks the source folders as colcon does, down to the folders that are packages."""

import os
from collections.abc import Callable, Collection, Iterator
from pathlib import Path

from gtest_explorer.discovery.findings import Findings
from gtest_explorer.discovery.pruning import IGNORE_MARKERS, Pruner
from gtest_explorer.settings.model import Settings
from gtest_explorer.system.files import is_within

# Pruned folders are searched only to name their packages, and may be huge.
_MAX_PRUNED_DEPTH = 5


class SourceTree:
    def __init__(
        self, settings: Settings, pruner: Pruner, subject: str, findings: Findings
    ) -> None:
        self._root = settings.root
        self._pruner = pruner
        self._subject = subject
        self._findings = findings
        self._outputs = {os.path.realpath(settings.build_base), settings.install_base}
        # The real paths of the folders that have been searched.
        self.visited: set[str] = set()

    def package_folders(
        self, top: str, is_package: Callable[[str, Collection[str]], bool]
    ) -> Iterator[tuple[str, str]]:
        """Yield each folder that `is_package` accepts, with the reason if it is left out."""
        pending = [(top, self._why_ignored_above(top), 0)]
        while pending:
            folder, reason, pruned_depth = pending.pop()
            real = os.path.realpath(folder)
            if real in self.visited or real in self._outputs or pruned_depth > _MAX_PRUNED_DEPTH:
                continue
            # Beside src/ lies all sorts: logs, data, and folders of other users.
            is_beside_src = top == self._root and not is_within(folder, f'{top}/src')
            try:
                entries = {entry.name: _is_folder(entry) for entry in os.scandir(folder)}
            except OSError as error:
                if not (reason or self._pruner.excluded(folder)):
                    self._report(folder, error)
                continue
            if not (reason := reason or self._pruner.prune(folder, entries)):
                self.visited.add(real)
            if is_package(folder, entries):
                yield folder, reason
            elif not (reason and is_beside_src):
                names = sorted((n for n in entries if entries[n] and n[0] != '.'), reverse=True)
                pending += [(f'{folder}/{n}', reason, pruned_depth + bool(reason)) for n in names]

    def _report(self, folder: str, error: OSError) -> None:
        message = f'cannot search {folder}: {error.strerror}'
        if isinstance(error, (FileNotFoundError, NotADirectoryError)):
            return
        self._findings.error(
            self._subject, f'{message}; `exclude` in the settings can leave it out'
        )

    def _why_ignored_above(self, top: str) -> str:
        """Return why a folder between the workspace and `top` is left out, if one is."""
        for folder in map(str, Path(top).parents):
            if is_within(folder, self._root) and folder != self._root:
                markers = [n for n in IGNORE_MARKERS if os.path.lexists(f'{folder}/{n}')]
                if reason := self._pruner.prune(folder, markers):
                    return reason
        return ''


def _is_folder(entry: 'os.DirEntry[str]') -> bool:
    """Return whether to search an entry. A link that we may not follow is reported when we do."""
    try:
        return entry.is_dir()
    except OSError as error:
        return isinstance(error, PermissionError)
