"""The command line against colcon, CTest and the bare binary."""

import workloads
from measuring import command, in_turn, report, report_faster, report_within

_COLCON_TEST = 'colcon test --event-handlers desktop_notification-'


def packages() -> None:
    root, ours = workloads.many_packages(), 'colcon gtest-explore run'
    cold, warm, peer = in_turn(
        command(ours, root, '1200 passed', cold=True),
        command(ours, root, '1200 passed'),
        command(_COLCON_TEST, root, '20 packages finished'),
    )
    report_faster('20 packages against colcon test, warm', warm, peer, 4)
    report_faster('20 packages against colcon test, no cache', cold, peer, 2.5)


def mixed() -> None:
    root = workloads.mixed_packages()
    ours, peer = in_turn(
        command('colcon gtest-explore run --all', root, '404 passed'),
        command(_COLCON_TEST, root, '8 packages finished'),
    )
    report_faster('8 mixed packages against colcon test, warm', ours, peer, 2)


def waiting() -> None:
    root = workloads.waiting_cases()
    ours, peer = in_turn(
        command('colcon gtest-explore run -j 8', root, '40 passed'),
        command(_COLCON_TEST, root, '1 package finished'),
        rounds=3,
    )
    report_faster('40 waiting cases against colcon test, warm', ours, peer, 5)


def discovered() -> None:
    root = workloads.discovered_cases()
    batch, auto, peer = in_turn(
        command('gtest-explore run -j 2 --mode batch', root, '2000 passed'),
        command('gtest-explore run -j 2', root, '2000 passed'),
        command('ctest -j2', root / 'build', '0 tests failed out of 2000'),
        rounds=3,
    )
    report_faster('2,000 cases against ctest -j2, batch', batch, peer, 20)
    report_faster('2,000 cases against ctest -j2, auto', auto, peer, 1)


def large() -> None:
    tenth, whole = workloads.one_binary(10_000), workloads.one_binary(100_000)
    small, ours, peer = in_turn(
        command('gtest-explore run', tenth, '10000 passed'),
        command('gtest-explore run', whole, '100000 passed'),
        command('build/cases', whole, 'PASSED  ] 100000 tests'),
    )
    report_within('100,000 cases against the bare binary', ours, peer, 10)
    report('100,000 cases, memory', f'{ours.megabytes:.0f} MB', '500 MB', ours.megabytes <= 500)
    report_within('100,000 cases against 10,000', ours, small, 10)
