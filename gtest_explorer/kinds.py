"""The kinds of tests, and how we tell people about those that were left out."""

from collections.abc import Iterable, Mapping

from gtest_explorer.errors import UsageError

KINDS = ('gtest', 'pytest', 'catch2', 'doctest', 'launch', 'lint', 'other')
# The released ROS messages have no field for a kind, so it travels as a label that starts so.
KIND_LABEL = 'kind:'
UNLABELLED_KIND = 'gtest'


def kinds_named(names: str | Iterable[str]) -> tuple[str, ...]:
    """Return the kinds that a list or a text with commas names, where `all` is every kind."""
    words = names.split(',') if isinstance(names, str) else map(str, names)
    chosen = {word.strip().lower() for word in words} - {''}
    if unknown := chosen - {*KINDS, 'all'}:
        raise UsageError(f'{min(unknown)!r} is no kind of test; choose all, {", ".join(KINDS)}')
    return tuple(kind for kind in KINDS if chosen & {kind, 'all'})


def left_out_text(counts: Mapping[str, int]) -> str:
    """Return a sentence about the registrations that were left out; '' if there are none."""
    listed = ', '.join(f'{counts[kind]} {kind}' for kind in KINDS if counts.get(kind))
    advice = 'To run them, give --all.'
    return listed and f'left out, by kind: {listed}. {advice}'
