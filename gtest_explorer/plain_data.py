"""`dataclass`, `field`, `fields` and `replace`, made quicker.

Importing the standard module, and the methods that it compiles for each class, took almost half of
every command's start. Here all classes share their methods. Only one with slots, of which a run
may make millions, gets a compiled `__init__`. Type checkers see the standard functions, so it is
mypy that keeps a frozen class from being changed. The standard functions accept these classes too.
"""

from collections.abc import Callable, Mapping
from functools import cache, partial
from operator import attrgetter
from typing import TYPE_CHECKING, Any

__all__ = ['Field', 'dataclass', 'field', 'fields', 'replace']

_MISSING: Any = object()


class _Field:
    name: str
    type: Any

    def __init__(
        self,
        *,
        default: Any = _MISSING,
        default_factory: Any = _MISSING,
        repr: bool = True,
        compare: bool = True,
        metadata: Mapping[str, Any] | None = None,
    ) -> None:
        self.default, self.default_factory = default, default_factory
        self.repr, self.compare, self.metadata = repr, compare, metadata


class _FromStandardTwin:
    """A class attribute that the standard functions look for. It is made when they do."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __get__(self, _: Any, kind: Any) -> Any:
        return getattr(_standard_twin(kind), self._name)


@cache
def _standard_twin(kind: Any) -> type:
    import dataclasses

    def standard(name: str, type: Any, **details: Any) -> tuple[str, Any, Any]:
        given = {key: value for key, value in details.items() if value is not _MISSING}
        return name, type, dataclasses.field(**given)

    return dataclasses.make_dataclass(kind.__name__, [standard(**vars(f)) for f in _fields(kind)])


def _fields(kind: Any) -> tuple[_Field, ...]:
    return tuple(kind._fields_by_name.values())


def _equals(self: Any, other: Any) -> Any:
    if type(other) is not type(self):
        return NotImplemented
    return self._compared_values(self) == self._compared_values(other)


def _hash(self: Any) -> int:
    return hash(self._compared_values(self))


def _shown(self: Any) -> str:
    shown = (each.name for each in _fields(self) if each.repr)
    return f'{type(self).__name__}({", ".join(f"{n}={getattr(self, n)!r}" for n in shown)})'


def _shared_initialiser(kind: Any) -> Callable[..., None]:
    defaults = {each.name: each.default for each in _fields(kind)}
    unset = [(f.name, f.default_factory) for f in _fields(kind) if f.default is _MISSING]
    finish = kind._finish

    def initialise(self: Any, /, *values: Any, **named: Any) -> None:
        count = len(values) + len(named)
        named.update(zip(defaults, values, strict=False))
        self.__dict__ = own = defaults | named
        if len(named) != count or len(own) != len(defaults):
            raise TypeError(f'{kind.__name__} takes only {", ".join(defaults)}, each once')
        for name, factory in unset:
            if name not in named:
                if factory is _MISSING:
                    raise TypeError(f'{kind.__name__} needs its {name}')
                own[name] = factory()
        if finish:
            finish(self)

    return initialise


def _compiled_initialiser(kind: Any) -> Any:
    parameters, lines = [], []
    for each in _fields(kind):
        name, declared = each.name, f'_declared[{each.name!r}]'
        is_required = each.default is _MISSING and each.default_factory is _MISSING
        parameters.append(name if is_required else f'{name}={declared}.default')
        if each.default_factory is not _MISSING:
            lines.append(f'if {name} is _MISSING: {name} = {declared}.default_factory()')
        lines.append(f'self.{name} = {name}')
    lines += ['self.__post_init__()'] * bool(kind._finish)
    names = {'_declared': kind._fields_by_name, '_MISSING': _MISSING}
    exec('\n '.join((f'def __init__(self, {", ".join(parameters)}):', *lines)), names)
    return names['__init__']


def _with_slots(kind: Any, names: tuple[str, ...]) -> Any:
    """Slots can only be given to a new class."""
    body = {k: v for k, v in vars(kind).items() if k not in (*names, '__dict__', '__weakref__')}
    body |= {'__slots__': names, '__qualname__': kind.__qualname__}
    return type(kind.__name__, kind.__bases__, body)


def _dataclass(
    kind: Any = None, *, frozen: bool = False, eq: bool = True, slots: bool = False
) -> Any:
    if kind is None:
        return partial(_dataclass, frozen=frozen, eq=eq, slots=slots)
    own = {}
    for name, annotation in kind.__annotations__.items():
        given = vars(kind).get(name, _MISSING)
        own[name] = each = given if isinstance(given, _Field) else _Field(default=given)
        each.name, each.type = name, annotation
        setattr(kind, name, each.default)
        if each.default is _MISSING:
            delattr(kind, name)
    kind = _with_slots(kind, tuple(own)) if slots else kind
    kind._fields_by_name = getattr(kind, '_fields_by_name', {}) | own
    kind.__match_args__ = tuple(kind._fields_by_name)  # type: ignore[misc]
    # With the class as one more value, these getters give a tuple even for one field.
    kind._field_values = attrgetter(*kind._fields_by_name, '__class__')
    kind._finish = getattr(kind, '__post_init__', None)
    kind.__init__ = (_compiled_initialiser if slots else _shared_initialiser)(kind)
    kind.__repr__ = _shown
    for name in ('__dataclass_fields__', '__dataclass_params__'):
        setattr(kind, name, _FromStandardTwin(name))
    if eq:
        compared = (each.name for each in _fields(kind) if each.compare)
        kind._compared_values = attrgetter('__class__', *compared)
        kind.__eq__, kind.__hash__ = _equals, _hash if frozen else None
    return kind


def _replace(data: Any, /, **changes: Any) -> Any:
    kind, names = type(data), data.__match_args__
    values = getattr(data, '__dict__', None)
    # It may have slots, or hold the value of a cached property.
    if values is None or len(values) != len(names):
        values = dict(zip(names, data._field_values(data), strict=False))
    if len(values := values | changes) != len(names):
        raise TypeError(f'{kind.__name__} has no {min(changes.keys() - names)}')
    if not kind.__dictoffset__:
        return kind(*values.values())
    changed = object.__new__(kind)
    changed.__dict__ = values
    if kind._finish:
        kind._finish(changed)
    return changed


if TYPE_CHECKING:
    from dataclasses import Field, dataclass, field, fields, replace
else:
    Field, dataclass, field, fields, replace = _Field, _dataclass, _Field, _fields, _replace
