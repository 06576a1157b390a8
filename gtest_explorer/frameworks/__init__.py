"""The test frameworks. The rest of the explorer knows them only through this table."""

from collections.abc import Callable

from gtest_explorer.frameworks.catch2.framework import Catch2
from gtest_explorer.frameworks.doctest.framework import Doctest
from gtest_explorer.frameworks.gtest import filters
from gtest_explorer.frameworks.gtest.framework import GoogleTest
from gtest_explorer.frameworks.launch.framework import LaunchTest
from gtest_explorer.frameworks.lint.framework import Linter
from gtest_explorer.frameworks.other.framework import OtherTest
from gtest_explorer.frameworks.protocol import Framework
from gtest_explorer.frameworks.pytest.framework import Pytest
from gtest_explorer.model import Target

# The first that claims a registration gets it.
_ALL: tuple[Framework, ...] = (
    *(GoogleTest(), LaunchTest(), Linter(), Pytest()),
    *(Catch2(), Doctest(), OtherTest()),
)
FRAMEWORKS = {each.name: each for each in _ALL}
# That of a registration which no other claims.
FALLBACK = FRAMEWORKS['other']
# That of the entries under `executables`.
DEFAULT = FRAMEWORKS['gtest']
# That of a Python package.
PYTEST = FRAMEWORKS['pytest']


def of(target: Target) -> Framework:
    return FRAMEWORKS[target.binary.framework]


def callers_variables() -> frozenset[str]:
    """Return the variables that would steer a framework, which tests must not inherit."""
    return frozenset().union(*(each.variables for each in FRAMEWORKS.values()))


def is_disabled_by_name(name: str) -> bool:
    return any(each.is_disabled_by_name(name) for each in FRAMEWORKS.values())


def gtest_matcher(filter_: str) -> Callable[[str], bool]:
    """Return the test for `--gtest-filter`, whose syntax is the same for every framework."""
    return filters.matcher(filter_)
