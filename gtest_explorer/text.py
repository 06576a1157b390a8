"""Keeps text from tests bounded, and harmless where it is shown."""

from collections import deque
from collections.abc import Collection

from gtest_explorer.expressions import expression

# Of a result's output, reports and the history keep this much of the head and of the tail.
KEPT_OUTPUT = 32 * 1024
_COLOUR = expression(r'\x1b\[[0-9;]*m')
# These change the direction of the text around them, or break its line.
_REORDERING = '\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069'
_UNPRINTABLE = expression(f'[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff{_REORDERING}]')


class BoundedText:
    """Keeps the head and the tail of a stream, `limit` characters of each."""

    __slots__ = ('_dropped', '_head', '_limit', '_room', '_tail', '_tail_size')

    def __init__(self, limit: int) -> None:
        self._limit = self._room = limit
        self._head: list[str] = []
        self._tail: deque[str] = deque()
        self._tail_size = self._dropped = 0

    def add(self, text: str) -> str:
        """Take `text`, and return the part of it that went into the head."""
        head, rest = text[: self._room], text[self._room :]
        if head:
            self._head.append(head)
            self._room -= len(head)
        if rest:
            self._tail.append(rest)
            self._tail_size += len(rest)
            while self._tail_size - len(self._tail[0]) >= self._limit:
                size = len(self._tail.popleft())
                self._tail_size -= size
                self._dropped += size
        return head

    @property
    def was_cut(self) -> bool:
        return self._dropped + self._tail_size > self._limit

    @property
    def ending(self) -> str:
        """What follows the head, with the cut marked."""
        tail = ''.join(self._tail)[-self._limit :]
        cut = self._dropped + self._tail_size - len(tail)
        return f'\n[... {cut:,} characters cut ...]\n{tail}' if cut else tail

    @property
    def text(self) -> str:
        return ''.join(self._head) + self.ending


def shorten(text: str, limit: int) -> str:
    """Keep `limit` characters of the head and of the tail."""
    if len(text) <= 2 * limit + 100:
        return text
    bounded = BoundedText(limit)
    bounded.add(text)
    return bounded.text


def without_colours(text: str) -> str:
    return _COLOUR.sub('', text)


def printable(text: str) -> str:
    """Spell out control characters, which a terminal would obey and XML cannot hold."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text.replace('\r\n', '\n'))


def plural(count: int, noun: str) -> str:
    return f'{count} {noun}' if count == 1 else f'{count} {noun}s'


def some(names: Collection[str], most: int = 3) -> str:
    """Return the first few names in order, and how many more there are."""
    more = f' and {len(names) - most} more' if len(names) > most else ''
    return ', '.join(sorted(names)[:most]) + more
