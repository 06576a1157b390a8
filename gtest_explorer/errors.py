"""Errors that are meant for the user, and the exit codes of the command line."""

from enum import IntEnum

from gtest_explorer.model import Problem, Severity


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


def is_internal(error: BaseException) -> bool:
    """Return whether an exception is a bug of ours, and no fault of the user or the machine."""
    return not isinstance(error, (ExplorerError, OSError))


def problem_from(error: BaseException, subject: str, context: str) -> Problem:
    """Return the problem that reports an exception. A bug of ours is also printed to stderr."""
    if not is_internal(error):
        return Problem(Severity.ERROR, subject, f'{context}: {error}')
    import traceback  # Slow to import.

    traceback.print_exception(error)
    message = f'internal error, please report it: {context}: {error!r}'
    return Problem(Severity.ERROR, subject, message, ''.join(traceback.format_exception(error)))
