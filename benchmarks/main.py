"""`./dev bench [WORKLOAD...]`: times the explorer and its peers in turn, and prints ratios."""

import os
import sys
import tempfile

import building
import caching
import command_line
import measuring
import node
from cluster import cluster
from editor import editor
from own import own_workspace
from panel import panel

from gtest_explorer.system.domains.leases import DomainPool, domain_of

BENCHMARKS = {
    each.__name__: each
    for each in (
        *(command_line.packages, command_line.one_case, command_line.among, command_line.mixed),
        *(command_line.waiting, command_line.discovered, command_line.large, command_line.linear),
        *(building.building, building.stale_check, own_workspace),
        *(caching.cached_packages, caching.cached_waiting),
        *(node.latency, node.results, node.memory, editor, panel, cluster),
    )
}


def main(names: list[str]) -> None:
    if unknown := set(names) - BENCHMARKS.keys():
        raise SystemExit(f'no benchmark is named {min(unknown)}; choose {", ".join(BENCHMARKS)}')
    lease = DomainPool().lease({domain_of(os.environ)})
    assert lease
    os.environ['ROS_DOMAIN_ID'] = str(lease.domain)
    for name in names or BENCHMARKS:
        with tempfile.TemporaryDirectory() as state:
            os.environ.update(XDG_CACHE_HOME=f'{state}/cache', XDG_STATE_HOME=f'{state}/state')
            BENCHMARKS[name]()
    if measuring.misses:
        raise SystemExit(f'missed: {"; ".join(measuring.misses)}')


if __name__ == '__main__':
    main(sys.argv[1:])
