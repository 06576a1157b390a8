"""`dataclass` and `replace`, made quicker.

The standard decorator compiles six methods for each frozen class, which took a third of every
command's start. Here all classes share their methods. Only one with slots, of which a run may make
millions, gets a compiled `__init__`. Type checkers see the standard functions, so it is mypy that
keeps a frozen class from being changed.
"""

import dataclasses
from collections.abc import Callable
from functools import partial
from operator import attrgetter
from typing import TYPE_CHECKING, Any

__all__ = ['dataclass', 'replace']


def _equals(self: Any, other: Any) -> Any:
    if type(other) is not type(self):
        return NotImplemented
    return self._compared_values(self) == self._compared_values(other)


def _hash(self: Any) -> int:
    return hash(self._compared_values(self))


def _shown(self: Any) -> str:
    shown = (each.name for each in dataclasses.fields(self) if each.repr)
    return f'{type(self).__name__}({", ".join(f"{n}={getattr(self, n)!r}" for n in shown)})'


def _initialiser_of(kind: Any) -> Callable[..., None]:
    fields, missing = dataclasses.fields(kind), dataclasses.MISSING
    defaults = {each.name: each.default for each in fields}
    unset = [(each.name, each.default_factory) for each in fields if each.default is missing]
    finish = getattr(kind, '__post_init__', None)

    def initialise(self: Any, /, *values: Any, **named: Any) -> None:
        count = len(values) + len(named)
        named.update(zip(defaults, values, strict=False))
        self.__dict__ = own = defaults | named
        if len(named) != count or len(own) != len(defaults):
            raise TypeError(f'{kind.__name__} takes only {", ".join(defaults)}, each once')
        for name, factory in unset:
            if name not in named:
                if factory is missing:
                    raise TypeError(f'{kind.__name__} needs its {name}')
                own[name] = factory()
        if finish:
            finish(self)

    return initialise


def _dataclass(
    kind: Any = None, *, frozen: bool = False, eq: bool = True, slots: bool = False
) -> Any:
    if kind is None:
        return partial(_dataclass, frozen=frozen, eq=eq, slots=slots)
    kind.__doc__ = kind.__doc__ or kind.__name__  # Or one is made from its signature, slowly.
    kind = dataclasses.dataclass(kind, init=slots, repr=False, eq=False, slots=slots)
    kind.__repr__ = _shown
    kind._field_names = tuple(kind.__dataclass_fields__)
    # With the class as one more value, these getters give a tuple even for one field.
    kind._field_values = attrgetter(*kind._field_names, '__class__')
    if not slots:
        kind.__init__ = _initialiser_of(kind)
    if eq:
        compared = (each.name for each in dataclasses.fields(kind) if each.compare)
        kind._compared_values = attrgetter('__class__', *compared)
        kind.__eq__, kind.__hash__ = _equals, _hash if frozen else None
    return kind


def _replace(data: Any, /, **changes: Any) -> Any:
    kind, names = type(data), data._field_names
    values = dict(zip(names, data._field_values(data), strict=False), **changes)
    if len(values) != len(names):
        raise TypeError(f'{kind.__name__} has no {min(changes.keys() - names)}')
    if hasattr(kind, '__slots__'):
        return kind(*values.values())
    changed = object.__new__(kind)
    changed.__dict__ = values
    if hasattr(kind, '__post_init__'):
        changed.__post_init__()
    return changed


if TYPE_CHECKING:
    from dataclasses import dataclass, replace
else:
    dataclass, replace = _dataclass, _replace
