"""Keeps a module's skip or import error to that module.

launch_testing's plugin, which every ROS has, imports each test module while pytest still lists
its folder. One module that skips itself would then skip the whole folder, failing tests and all.
"""

from collections.abc import Generator
from typing import Any

import pytest

_Wrapper = Generator[None, Any, None]


def _make_plain_module(outcome: Any, parent: Any, **place: Any) -> None:
    """pytest then imports the module again, and reports the fault as that module's."""
    if outcome.excinfo and not isinstance(outcome.excinfo[1], KeyboardInterrupt):
        outcome.force_result(pytest.Module.from_parent(parent, **place))


class _FromPytest7:
    @pytest.hookimpl(hookwrapper=True)
    def pytest_pycollect_makemodule(self, module_path: Any, parent: Any) -> _Wrapper:
        _make_plain_module((yield), parent, path=module_path)


class _BeforePytest7:
    @pytest.hookimpl(hookwrapper=True)
    def pytest_pycollect_makemodule(self, path: Any, parent: Any) -> _Wrapper:
        _make_plain_module((yield), parent, fspath=path)


def module_faults_plugin() -> object:
    return _FromPytest7() if hasattr(pytest, 'version_tuple') else _BeforePytest7()
