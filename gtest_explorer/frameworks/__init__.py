"""The test frameworks. The rest of the explorer knows them only through this module."""

import importlib
from collections.abc import Callable
from functools import cache, partial
from typing import cast

from gtest_explorer.frameworks.gtest import filters, flags
from gtest_explorer.frameworks.protocol import Framework
from gtest_explorer.model import Target
from gtest_explorer.system.observer import unobserved

# By name, the class in each folder's framework.py. The first that claims a registration gets it.
_CLASSES = {
    'gtest': 'GoogleTest',
    'launch': 'LaunchTest',
    'lint': 'Linter',
    'pytest': 'Pytest',
    'catch2': 'Catch2',
    'doctest': 'Doctest',
    'other': 'OtherTest',
}
# For the entries under `executables`, for a Python package, and for what no other claims.
DEFAULT, PYTEST, FALLBACK = 'gtest', 'pytest', 'other'
# These would steer a framework, so tests do not inherit them.
CALLERS_VARIABLES = flags.VARIABLES | {'PYTEST_ADDOPTS', 'PYTEST_CURRENT_TEST'}


@cache
def named(name: str) -> Framework:
    """Import a framework on its first use, as most commands need only one or two."""
    module = unobserved(partial(importlib.import_module, f'{__name__}.{name}.framework'))
    return cast(Framework, getattr(module, _CLASSES[name])())


def every() -> list[Framework]:
    return list(map(named, _CLASSES))


def of(target: Target) -> Framework:
    return named(target.binary.framework)


def is_disabled_by_name(name: str) -> bool:
    suite, _, case = name.partition('.')
    return flags.is_disabled(suite, case)


def gtest_matcher(filter_: str) -> Callable[[str], bool]:
    """Return the test for `--gtest-filter`, whose syntax is the same for every framework."""
    return filters.matcher(filter_)
