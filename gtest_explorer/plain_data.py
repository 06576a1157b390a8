"""`dataclass`, made quicker to import.

The standard decorator compiles six methods for each frozen class, which took a third of every
command's start. This one compiles only `__init__`, and all classes share the other methods. Type
checkers see the standard decorator, so it is mypy that keeps a frozen class from being changed.
"""

import dataclasses
from functools import partial
from operator import attrgetter
from typing import TYPE_CHECKING, Any

__all__ = ['dataclass']


def _equals(self: Any, other: Any) -> Any:
    if type(other) is not type(self):
        return NotImplemented
    return self._compared_values(self) == self._compared_values(other)


def _hash(self: Any) -> int:
    return hash(self._compared_values(self))


def _shown(self: Any) -> str:
    shown = (each.name for each in dataclasses.fields(self) if each.repr)
    return f'{type(self).__name__}({", ".join(f"{n}={getattr(self, n)!r}" for n in shown)})'


def _dataclass(
    kind: Any = None, *, frozen: bool = False, eq: bool = True, slots: bool = False
) -> Any:
    if kind is None:
        return partial(_dataclass, frozen=frozen, eq=eq, slots=slots)
    kind.__doc__ = kind.__doc__ or kind.__name__  # Or one is made from its signature, slowly.
    kind = dataclasses.dataclass(kind, repr=False, eq=False, slots=slots)
    kind.__repr__ = _shown
    if eq:
        compared = (each.name for each in dataclasses.fields(kind) if each.compare)
        kind._compared_values = attrgetter('__class__', *compared)
        kind.__eq__, kind.__hash__ = _equals, _hash if frozen else None
    return kind


if TYPE_CHECKING:
    from dataclasses import dataclass
else:
    dataclass = _dataclass
