"""Tells one version of our code from another, as two commits can have one version number."""

import os
from functools import cache

from gtest_explorer.system.files import checksum, digest, modified

_PACKAGE = os.path.dirname(os.path.dirname(__file__))


@cache
def code_digest() -> str:
    """Return the same on every machine that has this code, however it was installed."""
    return digest([(each, checksum(_PACKAGE + each)) for each in _sources()])


@cache
def code_stamp() -> str:
    """Return what changes with the code and the host. It is quicker, but holds only here."""
    return digest([(each, modified(_PACKAGE + each)) for each in _sources()], os.uname())


def _sources() -> list[str]:
    found: list[str] = []
    for folder, folders, names in os.walk(_PACKAGE):
        # ROS generates the interfaces, and the package's own __init__.py.
        folders[:] = set(folders) - {'msg', 'srv', '__pycache__'}
        within = folder.removeprefix(_PACKAGE)
        found += (f'{within}/{name}' for name in names if name.endswith('.py'))
    return sorted(set(found) - {'/__init__.py'})
