"""`serve --stdio`: the service for an editor."""

import os
from argparse import Namespace

from gtest_explorer.cli.requests import source_of
from gtest_explorer.editor.rpc import Connection
from gtest_explorer.editor.server import EditorServer
from gtest_explorer.errors import ExitCode
from gtest_explorer.service.explorer import Explorer
from gtest_explorer.system.garbage import collect_rarely


def execute(arguments: Namespace) -> ExitCode:
    collect_rarely(is_long_lived=True)
    # Nothing else may read the requests, or print among the answers.
    with open(os.dup(0), 'rb') as reader, open(os.dup(1), 'wb') as writer:
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        with Explorer(source_of(arguments)) as explorer:
            EditorServer(explorer, Connection(reader, writer)).serve()
    return ExitCode.OK
