"""The ids of packages, targets and cases: `[WORKSPACE:]PACKAGE[/TARGET[::NAME]]`."""

from collections.abc import Iterable, Iterator
from itertools import repeat
from operator import itemgetter
from typing import NamedTuple

_BEFORE_NAME = '::'


class Id(NamedTuple):
    """The parts of an id. Missing parts are empty."""

    workspace: str = ''
    package: str = ''
    target: str = ''
    # The case's name in its framework. Only this part may hold a colon.
    name: str = ''

    @classmethod
    def parse(cls, text: str) -> 'Id':
        owner, _, name = text.partition(_BEFORE_NAME)
        head, _, target = owner.partition('/')
        workspace, _, package = head.rpartition(':')
        return cls(workspace, package, target, name)

    def __str__(self) -> str:
        return case_id(self.target_id, self.name) if self.name else self.target_id

    @property
    def package_id(self) -> str:
        return f'{self.workspace}:{self.package}' if self.workspace else self.package

    @property
    def target_id(self) -> str:
        """The id without a case's name."""
        return f'{self.package_id}/{self.target}' if self.target else self.package_id

    @property
    def suite_and_case(self) -> tuple[str, str]:
        """The name, cut at its last `::` or else at its first dot. A sentence has no suite."""
        head, bracket, parameters = self.name.partition('[')
        scope, colons, case = head.rpartition('::')
        if colons and ' ' not in scope:
            return scope, case + bracket + parameters
        suite, dot, case = self.name.partition('.')
        return (suite, case) if dot and ' ' not in suite else ('', self.name)

    def contains(self, other: 'Id') -> bool:
        """Return whether `other` is this workspace, package or target, or lies within it."""
        return all(own in ('', theirs) for own, theirs in zip(self, other, strict=True))


def case_id(target_id: str, name: str) -> str:
    return f'{target_id}{_BEFORE_NAME}{name}'


def target_of(id_: str) -> str:
    """Return the target id in a case's id. It is quicker than `Id.parse`."""
    return id_.partition(_BEFORE_NAME)[0]


def targets_of(ids: Iterable[str]) -> Iterator[str]:
    """Yield `target_of` each, without a step in Python for each."""
    return map(itemgetter(0), map(str.partition, ids, repeat(_BEFORE_NAME)))
