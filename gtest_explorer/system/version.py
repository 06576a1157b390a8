"""Tells one version of our code from another, as two commits can have one version number."""

from functools import cache
from pathlib import Path

from gtest_explorer.system.files import checksum, digest


@cache
def code_digest() -> str:
    """Return the same on every machine that has this code, however it was installed."""
    package = Path(__file__).parents[1]
    # ROS generates the others.
    files = (
        f
        for f in package.rglob('*.py')
        if f.parent.name not in ('msg', 'srv') and f != package / '__init__.py'
    )
    return digest(sorted((str(each.relative_to(package)), checksum(str(each))) for each in files))
