"""Leases ROS domains as ament and colcon do: by holding TCP port 32768 + id."""

import errno
import socket
import threading
from collections.abc import Collection, Mapping

from gtest_explorer.plain_data import dataclass

# By domain.
LEASE_PORTS = range(32768, 32768 + 233)
_DOMAINS = range(1, 102)


@dataclass(frozen=True)
class Lease:
    domain: int
    holder: socket.socket

    def release(self) -> None:
        self.holder.close()


def lease_domain(domain: int) -> Lease | None:
    """Return a lease on that domain, or None if someone else has it."""
    holder = socket.socket()
    try:
        holder.bind(('127.0.0.1', LEASE_PORTS.start + domain))
    except OSError as error:
        holder.close()
        if error.errno == errno.EADDRINUSE:
            return None
        raise OSError(f'cannot lease a ROS domain on 127.0.0.1: {error.strerror}') from None
    return Lease(domain, holder)


def is_dds_port(port: int, domain: int) -> bool:
    """Return whether RTPS gives a domain that UDP port, or Fast DDS may pick it for one topic."""
    return 7400 + 250 * domain <= port < 7400 + 250 * (domain + 1) or 7000 <= port < 7400


def domain_of(env: Mapping[str, str]) -> int:
    value = env.get('ROS_DOMAIN_ID', '').strip()
    return int(value) if value.isdecimal() and len(value) < 5 else 0


class DomainPool:
    """Hands out domains in turn, so that one has time to fall quiet before it is used again."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._next = 0

    def lease(self, avoid: Collection[int]) -> Lease | None:
        with self._lock:
            for _ in _DOMAINS:
                domain = _DOMAINS[self._next % len(_DOMAINS)]
                self._next += 1
                if domain not in avoid and (lease := lease_domain(domain)):
                    return lease
        return None
