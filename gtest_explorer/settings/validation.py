"""Checks settings against their schema, and words the first fault for people."""

import json
import sys
from collections.abc import Callable, Iterable
from functools import reduce
from operator import getitem
from pathlib import Path
from typing import Any

from gtest_explorer.errors import UsageError

MAX_BYTES = 1024 * 1024
MAX_DEPTH = 20
MAX_VALUES = 50_000


def validate(data: Any, file: str, spell: Callable[[str], str] = str) -> None:
    """Put choices in lower case, and raise UsageError for the first fault.

    `spell` gives a key as the file spells it.
    """
    if data == {}:
        return
    import jsonschema  # Slow to import, and many workspaces have no settings.

    schema = json.loads(Path(__file__).with_name('schema.json').read_bytes())
    errors: list[Any] = []
    found: list[Any] = list(jsonschema.Draft7Validator(schema).iter_errors(data))
    for each in found:
        if each.validator == 'enum' and str(each.instance).lower() in each.validator_value:
            *parents, last = each.absolute_path
            reduce(getitem, parents, data)[last] = each.instance.lower()
        else:
            errors.append(each)
    # A misspelt key also makes a required one missing, and is the more useful of the two.
    error = min(errors, key=lambda e: e.validator != 'additionalProperties', default=None)
    if error:
        key = _key(error.absolute_path, spell)
        raise UsageError(f'{file}: {key}{": " if key else ""}{_describe(error)}')
    _check_text(data, file, ())


def nearest(word: str, choices: Iterable[str]) -> str:
    import difflib  # Only a mistake needs it.

    close = difflib.get_close_matches(word, list(choices), n=1)
    return f'; did you mean {close[0]}?' if close else ''


def _describe(error: Any) -> str:
    if error.validator == 'additionalProperties':
        known = error.schema['properties']
        unknown = next(key for key in error.instance if key not in known)
        return f'unknown key {unknown!r}' + (
            nearest(unknown, known) or f'; the keys are {", ".join(known)}'
        )
    if error.validator == 'required':
        missing = next(key for key in error.validator_value if key not in error.instance)
        return f'add the missing key {missing}'
    found = json.dumps(error.instance, ensure_ascii=False)
    found = found if len(found) < 60 else f'{found[:57]}...'
    return f'expected {error.schema["description"]}, but found {found}'


def _check_text(value: Any, file: str, path: tuple[str | int, ...]) -> None:
    """Refuse what no path, argument or variable can hold."""
    if isinstance(value, dict):
        for key, item in value.items():
            _check_text(key, file, path)
            _check_text(item, file, (*path, key))
    elif isinstance(value, list):
        for index, item in enumerate(value):
            _check_text(item, file, (*path, index))
    elif isinstance(value, str) and any(c == '\0' or '\ud800' <= c <= '\udfff' for c in value):
        raise UsageError(f'{file}: {_key(path, str)}: remove the NUL or surrogate character')
    elif isinstance(value, str) and not value.isascii() and sys.getfilesystemencoding() == 'ascii':
        raise UsageError(f'{file}: {_key(path, str)}: this text needs a UTF-8 locale; set LANG')


def _key(path: Iterable[str | int], spell: Callable[[str], str]) -> str:
    parts = list(path)
    if not parts:
        return ''
    rest = (f'[{part}]' if isinstance(part, int) else f'.{part}' for part in parts[1:])
    return spell(str(parts[0])) + ''.join(rest)
