"""Opens the service that the arguments ask for: an explorer here, or a server."""

from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager

from gtest_explorer.cli.flags import given
from gtest_explorer.cli.following import passing_on_ctrl_z
from gtest_explorer.cli.requests import options_of, source_of
from gtest_explorer.errors import UsageError
from gtest_explorer.options import declared_in
from gtest_explorer.service.explorer import Explorer
from gtest_explorer.service.local import LocalService
from gtest_explorer.service.protocol import Service
from gtest_explorer.settings.model import SettingsSource


@contextmanager
def local_service(arguments: Namespace) -> Iterator[LocalService]:
    with Explorer(source_of(arguments)) as explorer, passing_on_ctrl_z(explorer.supervisor):
        yield LocalService(explorer)


@contextmanager
def open_service(arguments: Namespace) -> Iterator[Service]:
    if arguments.server is None:
        with local_service(arguments) as service:
            yield service
        return
    local = given(SettingsSource, arguments)
    refused = [option.flag for field, option in declared_in(SettingsSource) if field.name in local]
    refused += ['--watch'] if getattr(arguments, 'watch', False) else []
    if refused:
        raise UsageError(f'{refused[0]} cannot be used with --server, which has its own settings')
    from gtest_explorer.ros.availability import require_ros

    require_ros()
    from gtest_explorer.cli.remote_service import RemoteService
    from gtest_explorer.ros.client import connect
    from gtest_explorer.ros.requests import named

    named(options_of(arguments))  # Refuse before waiting.
    with connect(arguments.server) as client:
        yield RemoteService(client)
