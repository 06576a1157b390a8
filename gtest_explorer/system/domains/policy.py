"""Decides which ROS domain each process gets."""

import os
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from gtest_explorer.conditions import RosNeeds
from gtest_explorer.errors import ExplorerError
from gtest_explorer.plain_data import dataclass
from gtest_explorer.system.domains.leases import DomainPool, Lease, domain_of, lease_domain

_RETRY_SECONDS = 0.1


@dataclass(frozen=True)
class Assignment:
    """A process's domain, or None to leave its environment alone, and the lease that holds it."""

    domain: int | None = None
    lease: Lease | None = None

    def release(self) -> None:
        if self.lease:
            self.lease.release()


def pinned_domain(needs: RosNeeds) -> int | None:
    """Return the domain that a registration or the settings have set, if any."""
    return needs.domain if 'ROS_DOMAIN_ID' in needs.own_variables else None


class DomainPolicy:
    """Keeps tests out of the caller's domain, the server's, and those that other tests pin."""

    def __init__(self, server_domain: int | None = None) -> None:
        self._server_domain = server_domain
        self._pool = DomainPool()
        self._avoided = {domain_of(os.environ), server_domain or 0}
        self._blocked: dict[int, Lease] = {}

    def isolates(self, choice: bool | None) -> bool:
        """Return whether to isolate a target. Where nobody has chosen, only a server does."""
        return self._server_domain is not None if choice is None else choice

    def avoid_pinned(self, needs: Iterable[RosNeeds]) -> None:
        self._avoided = self._avoided | {pinned_domain(each) or 0 for each in needs}

    def check(self, needs: RosNeeds, *, isolate: bool) -> None:
        """Raise ExplorerError for a test that must be isolated, and is pinned to the server."""
        if (
            isolate
            and self._server_domain is not None
            and pinned_domain(needs) == self._server_domain
        ):
            raise ExplorerError(
                f"it is set to run in ROS domain {self._server_domain}, the server's own; "
                'change either, or turn ros_isolation off for it'
            )

    def assign(self, needs: RosNeeds, *, isolate: bool) -> Assignment | None:
        """Return a domain for one process, or None if all are taken."""
        pinned = pinned_domain(needs) if isolate else None
        if pinned is not None and not needs.runner_wrapper:
            return Assignment(pinned, lease_domain(pinned))  # If it can be had, others stay out.
        if not (isolate or needs.runner_leases or needs.runner_wrapper):
            return Assignment()
        avoided = self._avoided | {needs.domain}
        if not (lease := self._pool.lease(avoided)):
            return None
        if not needs.runner_wrapper:
            return Assignment(lease.domain, lease)
        # The wrapper takes the first free domain itself: leave it one, and block the avoided.
        for domain in avoided - self._blocked.keys():
            if blocker := lease_domain(domain):
                self._blocked[domain] = blocker
        lease.release()
        return Assignment(lease.domain)

    def unblock(self) -> None:
        """Give back what was held against ament's wrapper. Call it when no test runs."""
        while self._blocked:
            self._blocked.popitem()[1].release()

    @contextmanager
    def borrowed(self, needs: RosNeeds, check_open: Callable[[], None]) -> Iterator[int | None]:
        """Hold a domain outside any run, as for listing a binary whose main() starts a node."""
        if not needs.isolate:
            yield None
            return
        while not (lease := self._pool.lease(self._avoided | {needs.domain})):
            check_open()
            time.sleep(_RETRY_SECONDS)
        try:
            yield lease.domain
        finally:
            lease.release()
