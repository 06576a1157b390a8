"""Finds the source files of a package, on which the tests that are not compiled depend."""

import os

from gtest_explorer.discovery.findings import Findings
from gtest_explorer.model import Target
from gtest_explorer.system.sources import folders_in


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


def _walk(source: str) -> Findings:
    """Stamp each file, and each folder under a name that ends with a slash."""
    found = Findings()
    for folder, files in folders_in(source):
        found.depend_on(f'{folder}/', *(f'{folder}/{name}' for name in files))
    return found
