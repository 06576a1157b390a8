"""The entry point of `ros2 run gtest_explorer server`."""

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from gtest_explorer.errors import ExitCode, ExplorerError, UsageError
from gtest_explorer.kinds import kinds_named
from gtest_explorer.ros.availability import require_ros
from gtest_explorer.service.explorer import Explorer
from gtest_explorer.settings.model import SettingsSource
from gtest_explorer.system.domains.environment import discovery_variables
from gtest_explorer.system.garbage import collect_rarely
from gtest_explorer.text import printable

NODE_NAME = 'gtest_explorer'
_PARAMETERS = {
    'workspaces': (
        '',
        'A list of folders, or folders separated by colons; empty for the current one',
    ),
    'config': ('', 'The settings file; empty for gtest_explorer.yaml in each workspace'),
    'concurrency': (0, 'Test processes at once, over all runs; 0 leaves it to the settings'),
    'kinds': ('', 'all, or the kinds of tests with commas between; empty for the settings'),
    'allow_build': (False, 'Whether a request may build the workspace'),
    'remote': (
        False,
        'Whether other machines may find the server, as far as the environment lets them',
    ),
}


def main() -> int:
    signals: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda received, _: signals.append(received))
    collect_rarely(is_long_lived=True)
    try:
        require_ros()
        _serve(signals)
    except ExplorerError as error:
        print(f'error: {printable(str(error))}', file=sys.stderr)
        return int(error.exit_code)
    return int(ExitCode.OK)


def _serve(signals: list[int]) -> None:
    from gtest_explorer.ros.node import Server
    from gtest_explorer.ros.spinning import own_node

    with ExitStack() as stack:
        # ROS reads its variables as it starts, and a parameter can be read only after that.
        with _variables(discovery_variables(os.environ, remote=False)):
            node, executor = stack.enter_context(own_node(NODE_NAME, sys.argv))
        if _declare(node)['remote'] is True:
            stack.close()
            node, executor = stack.enter_context(own_node(NODE_NAME, sys.argv))
        source, can_build = _read_parameters(_declare(node))
        with Explorer(source, server_domain=node.context.get_domain_id()) as explorer:
            server = Server(node, explorer, can_build=can_build)
            try:
                while not signals:
                    executor.spin_once(timeout_sec=0.2)
            finally:
                server.close()


@contextmanager
def _variables(values: dict[str, str]) -> Iterator[None]:
    """Set them for the block alone, so that they reach no test."""
    before = dict(os.environ)
    os.environ.update(values)
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(before)


def _declare(node: Any) -> dict[str, Any]:
    from rcl_interfaces.msg import ParameterDescriptor

    for name, (default, text) in _PARAMETERS.items():
        if not node.has_parameter(name):
            descriptor = ParameterDescriptor(description=text, read_only=True, dynamic_typing=True)
            node.declare_parameter(name, default, descriptor)
    return {name: node.get_parameter(name).value for name in _PARAMETERS}


def _read_parameters(values: dict[str, Any]) -> tuple[SettingsSource, bool]:
    folders = values['workspaces']
    folders = folders.split(':') if isinstance(folders, str) else folders
    if not isinstance(folders, list) or not all(isinstance(each, str) for each in folders):
        raise UsageError('the parameter workspaces must be a folder, or a list of folders')
    if not isinstance(values['config'], str) or type(values['concurrency']) is not int:
        raise UsageError('the parameter config must be a file, and concurrency a whole number')
    if not isinstance(values['kinds'], (str, list)):
        raise UsageError('the parameter kinds must be all, or a list of kinds')
    for name in ('allow_build', 'remote'):
        if not isinstance(values[name], bool):
            raise UsageError(f'the parameter {name} must be true or false')
    source = SettingsSource(
        workspaces=tuple(filter(None, folders)),
        config=values['config'] or None,
        concurrency=values['concurrency'] or None,
        kinds=kinds_named(values['kinds']),
    )
    return source, values['allow_build']
