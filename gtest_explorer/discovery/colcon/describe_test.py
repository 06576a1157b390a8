"""Runs `colcon test` up to the point where it would start a test, and writes down its choices.

colcon's own interpreter runs this as a script, so it uses nothing of ours.
"""

import asyncio
import json
import logging
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from colcon_core import command
from colcon_core.event.command import Command
from colcon_core.logging import colcon_logger
from colcon_core.package_selection import get_package_descriptors, select_package_decorators
from colcon_core.shell import get_command_environment
from colcon_core.task import TaskContext, get_task_extension
from colcon_core.topological_order import topological_order_packages
from colcon_core.verb.test import TestPackageArguments, TestVerb

_PYTHON_TYPES = ('python', 'ros.ament_python')


class _Intercepted(BaseException):
    """Carries the command that a task was about to run. colcon lets a BaseException through."""


class _Complaints(logging.Handler):
    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.heard: list[tuple[bool, str, str]] = []

    def emit(self, record: logging.LogRecord) -> None:
        self.heard.append((record.levelno >= logging.ERROR, record.name, record.getMessage()))


def _packages(verb: Any, given: Any, request: dict[str, Any]) -> list[dict[str, Any]]:
    names = verb.task_argument_destinations
    descriptors = get_package_descriptors(given, additional_argument_names=names)
    decorators = topological_order_packages(descriptors, recursive_categories=('run',))
    select_package_decorators(given, decorators)

    def describe(number: int) -> dict[str, Any]:
        package, is_selected = decorators[number].descriptor, decorators[number].selected
        arguments = TestPackageArguments(package, given, additional_destinations=names.values())
        task = get_task_extension('colcon_core.task.test', package.type)
        description = {
            'name': package.name,
            'source': arguments.path,
            'type': package.type,
            'is_selected': is_selected,
            'can_be_tested': bool(task),
            'needs': sorted(set().union(*package.dependencies.values())),
            'cmake_arguments': package.metadata.get('cmake-args', []),
            'ctest_arguments': getattr(arguments, 'ctest_args', None) or [],
            'until_pass': arguments.retest_until_pass,
            'until_fail': arguments.retest_until_fail,
        }
        is_wanted = package.name in (request['select'] or [package.name])
        is_wanted &= is_selected and package.name not in request['skip']
        if task and is_wanted and package.type in _PYTHON_TYPES:
            arguments.build_base = f'{request["scratch"]}/{number}'
            arguments.test_result_base = None
            prefixes = _prefixes([*decorators[number].recursive_dependencies, package.name], given)
            context = TaskContext(pkg=package, args=arguments, dependencies=prefixes)
            description |= asyncio.run(_python_command(type(task)(), context))
        return description

    # Each Python package costs an interpreter, which reads its setup.py.
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return list(pool.map(describe, range(len(decorators))))


def _prefixes(names: list[str], given: Any) -> dict[str, str]:
    """Return the install folders of the packages that have been built."""
    prefixes = {
        n: os.path.join(given.install_base, '' if given.merge_install else n) for n in names
    }
    return {n: p for n, p in prefixes.items() if os.path.exists(f'{p}/share/{n}/package.sh')}


async def _python_command(task: Any, context: Any) -> dict[str, Any]:
    """Return the task's command, and the variables that it adds to the package's environment."""

    def intercept(event: Any) -> None:
        if isinstance(event, Command):
            raise _Intercepted(event)

    context.put_event_into_queue = intercept
    task.set_context(context=context)
    os.mkdir(context.args.build_base)
    try:
        before = await get_command_environment(
            'test', context.args.build_base, context.dependencies
        )
        await task.test()
    except _Intercepted as intercepted:
        (event,) = intercepted.args
        added = {name: value for name, value in event.env.items() if before.get(name) != value}
        return {'command': event.cmd, 'variables': added}
    except Exception as error:
        return {'fault': str(error)}
    return {}


def main(request_file: str, answer_file: str) -> None:
    request = json.loads(Path(request_file).read_text())
    colcon_logger.addHandler(complaints := _Complaints())

    def describe(verb: Any, *, context: Any) -> int:
        packages = _packages(verb, context.args, request)
        answer = {'packages': packages, 'complaints': complaints.heard}
        Path(answer_file).write_text(json.dumps(answer))
        return 0

    TestVerb.main = describe
    sys.exit(command.main(argv=['--log-base', os.devnull, 'test', *request['words']]))


if __name__ == '__main__':
    main(*sys.argv[1:])
