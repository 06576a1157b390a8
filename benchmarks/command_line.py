"""The command line against colcon, CTest and the bare binary."""

import shutil

import workloads
from measuring import (
    COLCON_TEST,
    command,
    in_turn,
    last_run,
    report,
    report_aside,
    report_faster,
    report_within,
)

from gtest_explorer.system.limits import usable_cpus

_ONE_CASE = 'gtest-explore run package_0/test_0::All/Sums.hold/0'


def packages() -> None:
    root, ours = workloads.many_packages(), 'gtest-explore run'
    programs = ' '.join(str(each.relative_to(root)) for each in root.glob('build/*/test_?'))
    (root / 'programs.txt').write_text(programs)
    bare_line = f'xargs --arg-file programs.txt --max-procs {usable_cpus()} --max-args 1 env'
    cold, second, warm, peer, bare = in_turn(
        command(ours, root, '1200 passed', cold=True),
        command(ours, root, '1200 passed'),
        command(ours, root, '1200 passed'),
        command(COLCON_TEST, root, '20 packages finished'),
        command(bare_line, root, 'PASSED  ] 20 tests'),
    )
    report_faster('20 packages against colcon test, warm', warm, peer, 8, root)
    report_faster('20 packages against colcon test, no cache', cold, peer, 2.5, root)
    report_aside('the second run, which stores the case lists', second, peer)
    report_aside('the programs alone, under xargs', bare, peer)


def one_case() -> None:
    root = workloads.many_packages()
    ours, peer = in_turn(
        command(_ONE_CASE, root, '1 passed'),
        command(
            f'{COLCON_TEST} --packages-select package_0 --ctest-args -R test_0',
            root,
            '1 package finished',
        ),
        rounds=11,
    )
    report_faster('one case among 20 packages against colcon test', ours, peer, 4, root)


def among() -> None:
    many, few = in_turn(
        *(command(_ONE_CASE, workloads.among_packages(n), '1 passed') for n in (500, 20)),
        rounds=11,
    )
    report_within('one case among 500 packages against 20', many, few, 1.5)


def mixed() -> None:
    root = workloads.mixed_packages()
    ours, peer = in_turn(
        command('colcon gtest-explore run', root, '404 passed'),
        command(COLCON_TEST, root, '8 packages finished'),
    )
    report_faster('8 mixed packages against colcon test, warm', ours, peer, 3, root)


def waiting() -> None:
    root = workloads.waiting_cases()
    ours, peer = in_turn(
        command('colcon gtest-explore run', root, '40 passed'),
        command(COLCON_TEST, root, '1 package finished'),
        rounds=3,
    )
    report_faster('40 waiting cases against colcon test, warm', ours, peer, 6, root)


def discovered() -> None:
    root = workloads.discovered_cases()
    cold, serial, batch, auto, peer, *others = in_turn(
        command('gtest-explore run', root, '2000 passed', cold=True),
        command('ctest', root / 'build', '0 tests failed out of 2000'),
        command('gtest-explore run --mode batch', root, '2000 passed'),
        command('gtest-explore run', root, '2000 passed'),
        command('ctest -j2', root / 'build', '0 tests failed out of 2000'),
        *[command('gtest-parallel -w2 build/cases', root, '[2000/2000]')] * _has_gtest_parallel(),
        rounds=3,
    )
    report_faster('2,000 cases against ctest -j2, batch', batch, peer, 40)
    report_faster('2,000 cases against ctest -j2, auto', auto, peer, 2.5, root)
    report_faster('2,000 cases against ctest, no cache', cold, serial, 2.5, root)
    for other in others:
        report_faster('2,000 cases against gtest-parallel, auto', auto, other, 2.5)


def large() -> None:
    root = workloads.one_binary(100_000)
    ours, peer = in_turn(
        command('gtest-explore run', root, '100000 passed'),
        command('build/cases', root, 'PASSED  ] 100000 tests'),
    )
    report_within('100,000 cases against the bare binary', ours, peer, 5)
    floor = sum(job.cpu_seconds for job in last_run(root).jobs)
    print(f'     the binary itself, with its report and a terminal, took {floor:.2f} s of CPU')
    report('100,000 cases, memory', f'{ours.megabytes:.0f} MB', '300 MB', ours.megabytes <= 300)


def linear() -> None:
    plain, million, long_names = in_turn(
        command('gtest-explore run', workloads.one_binary(100_000), '100000 passed'),
        command('gtest-explore run', workloads.one_binary(1_000_000), '1000000 passed'),
        command('gtest-explore run', workloads.one_binary(100_000, 'long' * 50), '100000 passed'),
        rounds=1,
    )
    report_within('1,000,000 cases against 100,000', million, plain, 12)
    report_within('names ten times as long', long_names, plain, 10)


def _has_gtest_parallel() -> bool:
    if not (found := shutil.which('gtest-parallel')):
        print('skip gtest-parallel: it is not on PATH')
    return bool(found)
