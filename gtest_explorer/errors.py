"""Errors that are meant for the user, and the exit codes of the command line."""

from enum import IntEnum


class ExitCode(IntEnum):
    OK = 0
    FAILED = 1
    USAGE = 2
    NOTHING_SELECTED = 5
    INTERRUPTED = 130


class ExplorerError(Exception):
    """Shown as one message, without a traceback."""

    exit_code = ExitCode.FAILED


class UsageError(ExplorerError):
    """Bad arguments or settings."""

    exit_code = ExitCode.USAGE


class NothingSelected(ExplorerError):
    exit_code = ExitCode.NOTHING_SELECTED


class Interrupted(ExplorerError):
    """The explorer was closed while it still had work."""

    exit_code = ExitCode.INTERRUPTED
