"""Runs the command that the arguments name, and turns errors into exit codes."""

import gc
import importlib
import os
import sys
from collections.abc import Sequence
from typing import NoReturn

from gtest_explorer.cli import arguments
from gtest_explorer.cli.following import STOP_SIGNALS, discard_output, on_signals
from gtest_explorer.errors import ExitCode, ExplorerError, Interrupted, NothingSelected
from gtest_explorer.text import printable


def dispatch(words: Sequence[str], *, in_colcon: bool) -> int:
    if '_ARGCOMPLETE' in os.environ:
        import argcomplete

        argcomplete.autocomplete(arguments.make_parser()[0])
    # Under PYTHONUNBUFFERED, Python drops the rest of a write that a signal has cut short.
    sys.stdout = open(1, 'w', errors='backslashreplace', closefd=False)  # noqa: SIM115
    # A large run makes millions of lasting objects, which the default would scan again and again.
    gc.set_threshold(200_000, 20, 100)
    try:
        with on_signals(STOP_SIGNALS, _interrupt):
            parsed = arguments.parse(words, in_colcon=in_colcon)
            command = importlib.import_module(f'gtest_explorer.cli.{parsed.command}_command')
            code = int(command.execute(parsed))
            sys.stdout.flush()
            return code
    except Interrupted:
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


def _interrupt() -> NoReturn:
    raise KeyboardInterrupt
