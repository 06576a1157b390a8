"""The rules of one CMake build, as its build files give them."""

import os
from collections.abc import Iterable, Mapping

from gtest_explorer.plain_data import dataclass, field
from gtest_explorer.system.files import text_of


@dataclass
class Rules:
    """Paths are as the build spells them: absolute, or relative to the build folder."""

    build: str
    # The file that CMake writes whenever it configures, and the files that it reads for that.
    configured: str = ''
    configure_inputs: list[str] = field(default_factory=list)
    # What each output is made from.
    inputs: dict[str, list[str]] = field(default_factory=dict)
    # The objects whose headers the compiler has recorded.
    with_headers: set[str] = field(default_factory=set)
    # For each linked file, its CMake target and its configuration in a multi-config build.
    linked: dict[str, tuple[str, str]] = field(default_factory=dict)
    # The linked files that a build makes when it is given no target.
    by_default: set[str] = field(default_factory=set)

    def read(self, name: str) -> str:
        return text_of(os.path.join(self.build, name))

    def add(self, output: str, inputs: Iterable[str]) -> None:
        self.inputs.setdefault(output, []).extend(inputs)


def reachable(starts: Iterable[str], edges: Mapping[str, Iterable[str]]) -> set[str]:
    """Return `starts`, and all that the edges lead to from there."""
    found = set(starts)
    pending = list(found)
    while pending:
        new = set(edges.get(pending.pop(), ())) - found
        found |= new
        pending += new
    return found
