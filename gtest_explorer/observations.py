"""What some work did to the world, as the observer saw it."""

from collections.abc import Mapping
from typing import NamedTuple

from gtest_explorer.plain_data import dataclass, field


class Write(NamedTuple):
    """A path that was created, changed or removed."""

    path: str
    # Whether it was made as mkstemp and mkdtemp make theirs: new, and for its owner alone.
    is_temporary: bool = False
    # The record of the path as it was before.
    before: bytes = b''


class Contact(NamedTuple):
    """An address that was bound, or connected or sent to."""

    is_bound: bool
    # TCP, UDP, UNIX, OWN for a port that the work itself has, or a word for any other channel.
    protocol: str
    # The host, or the path of a UNIX socket.
    place: str
    port: int = 0


@dataclass(frozen=True)
class Observation:
    """What one process tree read, wrote and reached."""

    # Each path that it read, ran, listed or looked for, as it was then. See system/accesses.py.
    inputs: bytes = field(default=b'', repr=False)
    writes: tuple[Write, ...] = ()
    contacts: tuple[Contact, ...] = ()
    # Why some of that could not be seen; empty if all was.
    why_incomplete: str = ''
    # Whether it changed something that it had read before, so that it may act otherwise next time.
    changes_own_input: bool = False
    # Whether it ran a setuid program, which observing keeps from working.
    lacked_privilege: bool = False
    # On request, each child of the first process is apart, with its descendants, by its folder.
    groups: Mapping[str, 'Observation'] = field(default_factory=dict)
