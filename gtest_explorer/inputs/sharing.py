"""Decides whether a process kept to itself, or used something that another process could use."""

import os
import re
from collections.abc import Iterator, Mapping

from gtest_explorer.expressions import expression
from gtest_explorer.observations import Contact, Observation, Write
from gtest_explorer.system.accesses import (
    Access,
    changed_records,
    encoded,
    look_at,
    partition,
    records_in,
)
from gtest_explorer.system.domains.leases import LEASE_PORTS, is_dds_port
from gtest_explorer.system.observer import is_below

# No test leaves anything here for another.
_UPKEEP = expression(
    r"""
    /dev/(null|zero|full|tty|u?random|ptmx|pts/\d+|std(out|err)|fd/\d+)
    | /proc/(self|thread-self|\d+)/.*
    | /dev/shm/(sem\.|pymp-|psm_|lttng-ust-).*  # Semaphores, multiprocessing and tracing.
    | .*/pytest-of-[^/]+(/[^/]+(/\.lock)?|/garbage-.*)?  # pytest's temporary folders.
    """,
    re.VERBOSE | re.DOTALL,
)
# These add up under a lock.
_COUNTERS = ('.gcda', '.profraw')
_PYTEST_FOLDER = expression('.*/pytest-of-[^/]+')
# Named after a participant, or after a port of its domain.
_DDS_MEMORY = expression(r'/dev/shm/fast(rtps|dds|_datasharing)_.*')
_THIS_MACHINE = ('127.', '::1', '0.0.0.0')
_DDS_MULTICAST = '239.255.0.1'


def ros_log_folders(env: Mapping[str, str]) -> set[str]:
    """Return where ROS keeps its logs, in files and folders that are named after each process.

    A test may unset ROS_LOG_DIR, so the default counts too.
    """
    home = env.get('ROS_HOME') or f'{env.get("HOME", "")}/.ros'
    folders = filter(None, (env.get('ROS_LOG_DIR'), f'{home}/log'))
    return {os.path.normpath(os.path.expanduser(each)) for each in folders}


class Footprint:
    """What one observed process has done to the world outside its own files and ROS domain."""

    def __init__(self, seen: Observation, env: Mapping[str, str], domain: int | None) -> None:
        """`domain` is the ROS domain that the process had to itself, if it had one."""
        self._seen = seen
        self._domains = _domains_of(seen, domain)
        self._logs = ros_log_folders(env)
        # The temporary files and the logs that it has made.
        self._own: set[str] = set()
        temporary = {'/tmp', '/var/tmp', '/dev/shm', os.path.normpath(env.get('TMPDIR', '/tmp'))}
        for path, is_temporary, _ in seen.writes:
            parent = os.path.dirname(path)
            is_in_temporary = parent in temporary or _PYTEST_FOLDER.fullmatch(parent)
            if (is_temporary and is_in_temporary) or parent in self._logs:
                self._own.add(path)
        self._writes = [each for each in seen.writes if not self._is_own(each.path)]

    @property
    def shares(self) -> str:
        """The first shared thing, as in "it writes /tmp/map"; nothing if it kept to itself."""
        paths = (each.path for each in self._writes if not each.path.endswith(_COUNTERS))
        written = next((f'it writes {path}' for path in paths), '')
        return self._seen.why_incomplete or written or self._outside_contact(self._own)

    @property
    def why_inputs_unknown(self) -> str:
        """Why more than files may have decided its outcome; nothing if they alone did."""
        made = {each.path for each in self._seen.writes}
        return self._seen.why_incomplete or self._outside_contact(made)

    @property
    def left(self) -> list[str]:
        """The paths that are not as it found them."""
        return [each.path for each in self._writes if _is_left(each)]

    @property
    def inputs(self) -> bytes:
        """What it read, without its own files; and the paths that it made and removed again."""
        texts = '/dev/shm/', '/pytest-of-', *map(os.path.dirname, self._logs), *self._own
        doubtful, others = partition(self._seen.inputs, texts=texts)
        read = (each for each in records_in(doubtful) if not self._is_own(each.path))
        made = (each.path for each in self._writes if not os.path.lexists(each.path))
        return others + encoded((*read, *(look_at(path, Access.READ_LINK) for path in made)))

    def _is_own(self, path: str) -> bool:
        if _UPKEEP.fullmatch(path) or (self._domains and _DDS_MEMORY.fullmatch(path)):
            return True
        leads_to_logs = any(f'{each}/'.startswith(f'{path}/') for each in self._logs)
        return leads_to_logs or bool(self._own and is_below(path, self._own))

    def _outside_contact(self, own_paths: set[str]) -> str:
        for each in _outside_contacts(self._seen, self._domains, own_paths):
            address = f'{each.place}:{each.port}' if each.port else each.place
            return f'it {"binds" if each.is_bound else "reaches"} {each.protocol} {address}'
        return ''


def sees_all_inputs(seen: Observation) -> bool:
    """Return whether only files decided the outcome: nothing was hidden, and no server asked."""
    made = {each.path for each in seen.writes}
    return not (seen.why_incomplete or any(_outside_contacts(seen, _domains_of(seen, None), made)))


def _is_left(write: Write) -> bool:
    return any(changed_records(write.before))


def _domains_of(seen: Observation, given: int | None) -> list[int]:
    """Return the ROS domains that it had to itself. ament's isolated runner leases one."""
    leased = (c.port for c in seen.contacts if c.is_bound and c.port in LEASE_PORTS)
    return [*map(LEASE_PORTS.index, leased), *([] if given is None else [given])]


def _outside_contacts(
    seen: Observation, domains: list[int], own_paths: set[str]
) -> Iterator[Contact]:
    for contact in seen.contacts:
        is_bound, protocol, place, port = contact
        is_local = place.removeprefix('::ffff:').startswith(_THIS_MACHINE)
        if protocol == 'UNIX':
            is_private = is_below(place, own_paths)
        elif protocol in ('UDP', 'OWN') and any(is_dds_port(port, each) for each in domains):
            is_private = is_bound or is_local or place == _DDS_MULTICAST
        elif protocol in ('TCP', 'UDP'):
            is_private = is_bound and (port == 0 or port in LEASE_PORTS)
        else:
            is_private = protocol == 'OWN' and is_local
        if not is_private:
            yield contact
