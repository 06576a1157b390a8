"""Tells one version of our code from another, as two commits can have one version number."""

import os
from collections.abc import Iterator
from functools import cache

from gtest_explorer.system.files import checksum, digest, modified

_PACKAGE = os.path.dirname(os.path.dirname(__file__))
# ROS generates the interfaces, and the package's own __init__.py.
_GENERATED = ('/msg', '/srv', '/__init__.py')


@cache
def code_digest() -> str:
    """Return the same on every machine that has this code, however it was installed."""
    return digest([(each, checksum(_PACKAGE + each)) for each in sorted(_sources(''))])


@cache
def code_stamp() -> str:
    """Return what changes with the code and the host. It is quicker, but holds only here."""
    return digest([(each, modified(_PACKAGE + each)) for each in sorted(_sources(''))], os.uname())


def _sources(folder: str) -> Iterator[str]:
    for entry in os.scandir(_PACKAGE + folder):
        if (path := f'{folder}/{entry.name}') in _GENERATED:
            continue
        if path.endswith('.py'):
            yield path
        elif entry.name != '__pycache__' and entry.is_dir(follow_symlinks=False):
            yield from _sources(path)
