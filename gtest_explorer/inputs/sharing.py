"""Decides whether a process kept to itself, or used something that another process could use."""

import os
import re
from collections.abc import Mapping

from gtest_explorer.observations import Contact, Observation
from gtest_explorer.system.domains.leases import LEASE_PORTS, dds_ports
from gtest_explorer.system.observer import is_below

_HARMLESS = re.compile(
    r"""
    /dev/(null|zero|full|tty|u?random|ptmx|pts/\d+|std(out|err)|fd/\d+)
    | /proc/(self|thread-self|\d+)/.*
    | .*\.(gcda|profraw)                        # Counters, which add up under a lock.
    | .*/pytest-of-[^/]+(/[^/]+(/\.lock)?|/garbage-.*)?  # pytest's upkeep of temporary folders.
    | /dev/shm/(sem\.|pymp-|psm_|lttng-ust-).*  # Semaphores, multiprocessing and tracing.
    """,
    re.VERBOSE | re.DOTALL,
)
_PYTEST_FOLDER = re.compile('.*/pytest-of-[^/]+')
# Named after a participant, or after a port of its domain.
_DDS_MEMORY = re.compile(r'/dev/shm/fast(rtps|dds|_datasharing)_.*')
# The kernel hands these out, so a test that has asked for one may reach its own server there.
_FIRST_EPHEMERAL_PORT = 32768


def ros_log_folder(env: Mapping[str, str]) -> str:
    """Return where ROS keeps its logs, in files and folders that are named after each process."""
    home = env.get('ROS_HOME') or f'{env.get("HOME", "")}/.ros'
    return os.path.normpath(os.path.expanduser(env.get('ROS_LOG_DIR') or f'{home}/log'))


def what_is_shared(observation: Observation, env: Mapping[str, str], domain: int | None) -> str:
    """Return the first shared thing, as in "it writes /tmp/map"; nothing if it kept to itself.

    `domain` is the ROS domain that the process had to itself, if it had one.
    """
    if observation.why_incomplete:
        return observation.why_incomplete
    domains, logs = _domains_of(observation, domain), ros_log_folder(env)
    temporary_folders = {
        '/tmp',
        '/var/tmp',
        '/dev/shm',
        os.path.normpath(env.get('TMPDIR', '/tmp')),
    }
    own = {logs}
    for path, is_temporary in observation.writes:
        parent = os.path.dirname(path)
        if is_temporary and (parent in temporary_folders or _PYTEST_FOLDER.fullmatch(parent)):
            own.add(path)
        is_own = is_below(path, own) or logs.startswith(f'{path}/')
        if not (is_own or _HARMLESS.fullmatch(path) or (domains and _DDS_MEMORY.fullmatch(path))):
            return f'it writes {path}'
    for contact in observation.contacts:
        if not _is_private(contact, observation, domains, own):
            address = f'{contact.place}:{contact.port}' if contact.port else contact.place
            return f'it {"binds" if contact.is_bound else "reaches"} {contact.protocol} {address}'
    return ''


def sees_all_inputs(observation: Observation, domain: int | None = None) -> bool:
    """Return whether only files decided the outcome: it was seen whole, and asked no server."""
    domains = _domains_of(observation, domain)
    made = {each.path for each in observation.writes}
    contacts = observation.contacts
    return not observation.why_incomplete and all(
        _is_private(c, observation, domains, made) for c in contacts
    )


def _domains_of(observation: Observation, given: int | None) -> list[int]:
    """Return the ROS domains that it had to itself. ament's isolated runner leases one."""
    leased = (c.port for c in observation.contacts if c.is_bound and c.port in LEASE_PORTS)
    return [*map(LEASE_PORTS.index, leased), *([] if given is None else [given])]


def _is_private(
    contact: Contact, seen: Observation, domains: list[int], own_paths: set[str]
) -> bool:
    if contact.protocol == 'UNIX':
        return is_below(contact.place, own_paths)
    if contact.protocol == 'UDP' and any(contact.port in dds_ports(each) for each in domains):
        return True
    if contact.protocol not in ('TCP', 'UDP'):
        return False
    if contact.is_bound:
        return contact.port == 0 or contact.port in LEASE_PORTS
    is_local = contact.place.removeprefix('::ffff:').startswith(('127.', '::1'))
    has_server = any(
        c.is_bound and not c.port and c.protocol == contact.protocol for c in seen.contacts
    )
    return is_local and has_server and contact.port >= _FIRST_EPHEMERAL_PORT
