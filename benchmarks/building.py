"""`run --build` against colcon and the bare compiler, and the check for stale builds."""

import time

import workloads
from measuring import Cost, command, in_turn, report, report_faster

from gtest_explorer.discovery.builds.staleness import Staleness, stale_problems
from gtest_explorer.options import RunOptions, Selection
from gtest_explorer.service.explorer import Explorer
from gtest_explorer.settings.model import SettingsSource

_QUIET = '--event-handlers desktop_notification-'


def building() -> None:
    root = workloads.chain()
    run = command('gtest-explore run --build --packages-select link_9', root, '1 passed')
    build = command(f'colcon build --packages-up-to link_9 {_QUIET}', root, '10 packages finished')
    test = command(f'colcon test --packages-select link_9 {_QUIET}', root, '1 package finished')
    ours, peer = in_turn(run, lambda: Cost(build().seconds + test().seconds))
    report_faster('nothing to build, against colcon build and test', ours, peer, 10)

    # The target's own makefile does no more than compile and link.
    make = 'make -f CMakeFiles/cases.dir/build.make CMakeFiles/cases.dir/build'
    bare = command(make, root / 'build/link_9', 'Linking')
    edit = (root / 'src/link_9/cases.cpp').touch
    ours, peer = in_turn(lambda: edit() or run(), lambda: edit() or bare())
    more = ours.seconds - peer.seconds
    figure = f'{ours.seconds:.2f} s, {more:.2f} s more than to compile and link'
    report('after an edit to one test', figure, '1 s more', more <= 1)


def stale_check() -> None:
    root = workloads.many_packages()

    def check() -> Cost:
        with Explorer(SettingsSource((str(root),))) as explorer:
            catalog = explorer.discover()
            start = time.perf_counter()
            records = explorer.build_records(catalog)
            assert not stale_problems(
                Staleness(records), catalog.targets, Selection(), RunOptions()
            )
            return Cost(time.perf_counter() - start)

    part, whole = in_turn(check, command('gtest-explore run', root, '1200 passed'))
    share = part.seconds / whole.seconds
    figure = f'{part.seconds * 1000:.0f} ms, {share:.1%} of the run'
    report('the check for stale builds in 20 packages', figure, 'under 5%', share < 0.05)
