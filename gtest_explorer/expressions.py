"""`re.compile` for a module's constants. A command uses few, so each is compiled when used."""

import re
from typing import TYPE_CHECKING, Any

__all__ = ['expression']


class _Expression:
    def __init__(self, pattern: Any, flags: int = 0) -> None:
        self._source = pattern, flags

    def __getattr__(self, name: str) -> Any:
        setattr(self, name, method := getattr(re.compile(*self._source), name))
        return method


if TYPE_CHECKING:
    expression = re.compile
else:
    expression = _Expression
