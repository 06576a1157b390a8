"""Adds our flags to the arguments of a test program."""

from collections.abc import Iterable


def with_flags(arguments: Iterable[str], flags: Iterable[str]) -> tuple[str, ...]:
    """Add flags last, so that they win, but before a `--` or `--ros-args` section."""
    given = list(arguments)
    end = next((i for i, each in enumerate(given) if each in ('--', '--ros-args')), len(given))
    return (*given[:end], *flags, *given[end:])
