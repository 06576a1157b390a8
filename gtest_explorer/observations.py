"""What some work did to the world, as the observer saw it."""

from dataclasses import dataclass
from typing import NamedTuple


class Write(NamedTuple):
    """A path that was created, changed or removed."""

    path: str
    # Whether it was made as mkstemp and mkdtemp make theirs: new, and for its owner alone.
    is_temporary: bool = False


class Contact(NamedTuple):
    """An address that was bound, or connected or sent to."""

    is_bound: bool
    # TCP, UDP, UNIX, or a word for any other channel.
    protocol: str
    # The host, or the path of a UNIX socket.
    place: str
    port: int = 0


@dataclass(frozen=True)
class Observation:
    """What one process tree read, wrote and reached."""

    # Each path that it read, ran, listed or looked for, as it was then. See system/observer.py.
    inputs: bytes = b''
    writes: tuple[Write, ...] = ()
    contacts: tuple[Contact, ...] = ()
    # Why some of that could not be seen; empty if all was.
    why_incomplete: str = ''
