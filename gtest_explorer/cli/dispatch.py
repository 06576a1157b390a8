"""Runs the command that the arguments name, and turns errors into exit codes."""

import importlib
import os
import sys
from argparse import Namespace
from collections.abc import Sequence
from typing import NoReturn

from gtest_explorer.cli import arguments
from gtest_explorer.cli.following import STOP_SIGNALS, on_signals
from gtest_explorer.cli.streams import discard_if_blocked, discard_output, open_closed_streams
from gtest_explorer.errors import ExitCode, ExplorerError, Interrupted, NothingSelected
from gtest_explorer.text import printable


def dispatch(words: Sequence[str], *, in_colcon: bool) -> int:
    if '_ARGCOMPLETE' in os.environ:
        import argcomplete

        argcomplete.autocomplete(arguments.make_parser()[0])
    open_closed_streams()
    # Under PYTHONUNBUFFERED, Python drops the rest of a write that a signal has cut short.
    sys.stdout = open(1, 'w', errors='backslashreplace', closefd=False)  # noqa: SIM115
    try:
        with on_signals(STOP_SIGNALS, _interrupt):
            parsed = _parse(words, in_colcon)
            command = importlib.import_module(f'gtest_explorer.cli.{parsed.command}_command')
            code = int(command.execute(parsed))
            sys.stdout.flush()
            return code
    except (Interrupted, KeyboardInterrupt):
        discard_if_blocked()
        return int(ExitCode.INTERRUPTED)
    except BrokenPipeError:
        discard_output()
        return int(ExitCode.INTERRUPTED)
    except ExplorerError as error:
        prefix = '' if isinstance(error, NothingSelected) else 'error: '
        print(prefix + printable(str(error)), file=sys.stderr)
        return int(error.exit_code)
    except OSError as error:  # Such as a full disk under the temporary folder, or under stdout.
        discard_output()
        print(f'error: {printable(str(error))}', file=sys.stderr)
        return int(ExitCode.FAILED)


def _parse(words: Sequence[str], in_colcon: bool) -> Namespace:
    try:
        return arguments.parse(words, in_colcon=in_colcon)
    except SystemExit as exit_:
        if exit_.code:
            from gtest_explorer.reporting.files import ReportFiles

            flags = '--junit', '--html', '--save'
            junit, html, saved = (arguments.report_named_in(words, each) for each in flags)
            ReportFiles(junit, html, saved).claim()
        sys.stdout.flush()
        raise


def _interrupt() -> NoReturn:
    raise KeyboardInterrupt
