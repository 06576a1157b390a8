"""Notices when a library appears that the loader would prefer to the one that it took before."""

import os
from collections.abc import Iterable

from gtest_explorer.discovery.findings import Findings
from gtest_explorer.model import Command


class LibraryFolders:
    """The files in each folder, read once for a discovery."""

    def __init__(self) -> None:
        self._names: dict[str, frozenset[str]] = {}

    def candidates(
        self, libraries: Iterable[str], command: Command, run_path: list[str], findings: Findings
    ) -> list[str]:
        """Return each file on the command's search path that has the name of such a library."""
        names = frozenset(map(os.path.basename, libraries))
        found = []
        for entry in (*command.env.get('LD_LIBRARY_PATH', '').split(':'), *run_path):
            folder = entry if entry.startswith('/') else os.path.join(command.cwd, entry)
            if folder not in self._names:
                if entry:
                    findings.depend_on(folder)
                self._names[folder] = _libraries_in(folder)
            found += sorted(f'{folder}/{name}' for name in names & self._names[folder])
        return list(dict.fromkeys(found))


def _libraries_in(folder: str) -> frozenset[str]:
    try:
        return frozenset(os.listdir(folder))
    except OSError:  # The loader passes over such a folder too.
        return frozenset()
