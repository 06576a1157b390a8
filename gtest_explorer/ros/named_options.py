"""Selections and run options, to and from the lists of named options in the newer requests."""

from collections.abc import Callable, Iterable
from typing import Any

import gtest_explorer.msg as msg
from gtest_explorer.errors import UsageError
from gtest_explorer.invocations import settings_in
from gtest_explorer.model import Mode
from gtest_explorer.options import RunOptions, Selection, declared_in
from gtest_explorer.ros.requests import check_size
from gtest_explorer.ros.to_messages import wire

_PARSERS: dict[Any, Callable[[str], Any]] = {
    bool: lambda text: {'': True, 'true': True, 'false': False}[text.lower()],
    str: str,
    int | None: int,
    float | None: float,
    Mode | None: Mode,
    tuple[str, ...]: lambda text: (text,),
    tuple[int, int] | None: lambda text: (
        int(text.partition('/')[0]),
        int(text.partition('/')[2]),
    ),
}


def named(*declared: Any, **others: object) -> list[Any]:
    """Return the options that are set in those objects, and those of the others that are true."""
    pairs = {name: '' if value is True else str(value) for name, value in others.items() if value}
    messages = [msg.Option(name=name, value=wire(value)) for name, value in pairs.items()]
    for option, text in (each for values in declared for each in settings_in(values)):
        if option.is_local:
            raise UsageError(f'{option.flag} cannot be used with --server')
        messages.append(msg.Option(name=option.flag.removeprefix('--'), value=wire(text or '')))
    return messages


class Named:
    """The options of one request. `others` are the names that it may have besides the declared."""

    def __init__(self, request: Any, others: Iterable[str] = ()) -> None:
        check_size(len(request.options) + len(getattr(request, 'patterns', ())))
        self.others: dict[str, str] = {}
        values: dict[type, dict[str, Any]] = {Selection: {}, RunOptions: {}}
        known = {
            option.flag.removeprefix('--'): (values[kind], field)
            for kind in values
            for field, option in declared_in(kind)
            if not option.is_local
        }
        for each in request.options:
            if each.name in others:
                self.others[each.name] = each.value
                continue
            if each.name not in known:
                raise UsageError(f'a request cannot have the option {each.name!r}')
            fields, field = known[each.name]
            try:
                value = _PARSERS[field.type](each.value)
            except (ValueError, KeyError):
                raise UsageError(f'{each.value!r} is no value for {each.name}') from None
            is_list = field.type == tuple[str, ...]
            fields[field.name] = fields.get(field.name, ()) + value if is_list else value
        chosen = (tuple(getattr(request, name, ())) for name in ('patterns', 'ids'))
        self.selection = Selection(next(chosen), next(chosen), **values[Selection])
        self.options = RunOptions(**values[RunOptions])
