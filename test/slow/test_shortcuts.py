"""`auto` earns its shortcuts, and none of them decides a failure."""

import re

import pytest

from support.workspace import discovered

SLOW = 'say_pid sleep=700'
# In this order they pass together, and the last fails in a process without the first.
ORDERED = (f'S.a {SLOW} set=x', f'S.b {SLOW}', f'S.c {SLOW}', f'S.d {SLOW} unless=x fail')


def run_and_count_processes(workspace, *arguments):
    answer = workspace.run('-j', 4, *arguments)
    return answer, len(set(re.findall(r'pid \d+', answer.stdout)))


def earn_a_split(workspace):
    """The first run shows that a split would pay, and the second that the cases share nothing."""
    for _ in range(2):
        workspace.run('-j', 2)


def share_a_folder(workspace):
    steps = 'claim=folder sleep=500 release=folder'
    workspace.settings(executables=[workspace.script(f'{n}.a {steps}', name=n) for n in 'tu'])


def test_a_split_is_earned_by_a_pass_of_the_same_build(workspace):
    workspace.scripted(*(f'S.c{n} {SLOW}' for n in range(4)))
    assert [run_and_count_processes(workspace)[1] for _ in range(3)] == [1, 1, 4]
    workspace.install('scripted', name='t')
    assert run_and_count_processes(workspace)[1] == 1


def test_a_binary_that_writes_a_shared_file_is_never_split(workspace):
    workspace.scripted(*(f'S.c{n} {SLOW} touch=map' for n in range(2)))
    assert [run_and_count_processes(workspace)[1] for _ in range(3)] == [1, 1, 1]


def test_a_failure_that_depends_on_order_does_not_vanish_on_the_next_run(workspace):
    workspace.scripted(*ORDERED[:3], f'S.d {SLOW} if=x fail')
    for _ in range(3):
        answer, processes = run_and_count_processes(workspace)
        assert (answer.statuses['S.d'], processes <= 2) == ('failed', True)


def test_what_fails_only_when_split_is_flaky_once_and_never_split_again(workspace):
    workspace.scripted(*ORDERED)
    earn_a_split(workspace)
    answer, _ = run_and_count_processes(workspace)
    assert [each['id'] for each in answer.events('case_retrying')] == ['p/t::S.d']
    assert (answer.code, answer.results['S.d']['flaky']) == (0, True)
    (warning,) = answer.problems
    assert '{match: "p/t", mode: executable}' in warning['message']
    answer, processes = run_and_count_processes(workspace)
    assert (answer.code, answer.problems, processes) == (0, [], 1)


def test_what_fails_the_plain_way_too_stays_failed(workspace):
    workspace.scripted(*ORDERED[:3], f'S.d {SLOW} absent=broken')
    earn_a_split(workspace)
    workspace.write('broken', '')
    answer, processes = run_and_count_processes(workspace)
    assert (answer.statuses['S.d'], answer.code, answer.problems) == ('failed', 1, [])
    assert processes == 5


def test_strict_fails_what_a_shortcut_caused_and_the_warnings_override_avoids_it(workspace):
    workspace.scripted(*ORDERED[::3])
    earn_a_split(workspace)
    answer = workspace.run('-j', 2, '--strict')
    assert (answer.code, answer.statuses['S.d']) == (1, 'passed')
    with (workspace.root / 'gtest_explorer.yaml').open('a') as settings:
        settings.write(answer.problems[0]['message'].rpartition('permanent: ')[2])
    elsewhere = {'XDG_STATE_HOME': str(workspace.root / 'no history')}
    assert [workspace.run('-j', 2, '--strict', env=elsewhere).code for _ in range(3)] == [0] * 3


@pytest.mark.parametrize('observe', ['1', '0'])
def test_tests_that_share_a_folder_never_overlap(workspace, observe):
    share_a_folder(workspace)
    for _ in range(2):
        answer = workspace.run('-j', 2, '--strict', env={'GTEST_EXPLORER_OBSERVE': observe})
        assert (answer.code, answer.events('case_retrying')) == (0, [])


def test_tests_overlap_once_that_build_was_seen_to_keep_to_itself(workspace):
    def overlaps():
        events = [each['event'] for each in workspace.run('-j', 2).objects]
        return events.index('case_finished') > len(events) - 1 - events[::-1].index('case_started')

    workspace.settings(executables=[workspace.script(f'{n}.a sleep=900', name=n) for n in 'tu'])
    assert [overlaps(), overlaps()] == [False, True]
    workspace.install('scripted', name='u')
    assert not overlaps()


@pytest.mark.parametrize('steps', ['once=started fail', 'every=2 fail', 'every=3 fail'])
def test_a_failure_that_does_not_follow_the_shortcut_stands_as_intermittent(workspace, steps):
    first = workspace.script(f'T.a {steps}', 'T.b')
    workspace.settings(executables=[first, workspace.script('U.a', name='u')])
    workspace.write('count', 'x' * 5)  # The next try is the one that fails.
    answer = workspace.run('-j', 2)
    assert (answer.code, answer.statuses) == (
        1,
        {'T.a': 'failed', 'T.b': 'passed', 'U.a': 'passed'},
    )
    assert answer.results['T.a']['message'].startswith('intermittent: ')


def test_a_failure_that_only_watching_causes_is_excused_and_not_watched_again(workspace):
    picky = workspace.script('S.a shell=grep%20-q%20NoNewPrivs:.0%20/proc/self/status')
    workspace.settings(executables=[picky, workspace.script('T.b', name='u')])
    answer = workspace.run('-j', 2)
    assert (answer.code, answer.results['S.a']['flaky']) == (0, True)
    assert not workspace.run('-j', 2).results['S.a']['flaky']


def test_a_hunt_for_failures_excuses_none(workspace):
    workspace.scripted(*ORDERED[::3])
    earn_a_split(workspace)
    assert workspace.run('-j', 2, '--repeat', 2).code == 1


def test_a_seed_gives_the_same_processes_and_order_whatever_the_history_and_slots(workspace):
    workspace.scripted(*(f'S.c{n} log pid sleep=300' for n in range(8)))
    workspace.run()
    seen = set()
    for slots, state in ((4, {}), (1, {'XDG_STATE_HOME': str(workspace.root / 'no history')})):
        (workspace.root / 'log.txt').unlink()
        workspace.run('--shuffle', 7, '-j', slots, env=state)
        seen.add((tuple(workspace.log()[::2]), len(set(workspace.log()[1::2]))))
    ((order, processes),) = seen
    assert (processes, list(order) == sorted(order)) == (1, False)


def test_registered_runs_the_tests_of_a_package_in_turn(workspace):
    workspace.script(*(f'S.c{n} log sleep=100 log=out' for n in range(3)))
    workspace.cmake(discovered('t'))
    assert workspace.run('--mode', 'registered', '-j', 3).code == 0
    log = (workspace.root / 'build/log.txt').read_text().split()
    assert log == ['S.c0', 'out', 'S.c1', 'out', 'S.c2', 'out']


@pytest.mark.parametrize('flags', [[], ['--mode', 'registered']])
def test_a_process_that_ctest_would_have_ended_fails_the_run(workspace, flags):
    workspace.script(*(f'S.c{n} sleep=600' for n in range(5)))
    workspace.cmake('add_test(t ${BIN}/t)\nset_tests_properties(t PROPERTIES TIMEOUT 2)')
    answer = workspace.run(*flags)
    assert (answer.code, 'TIMEOUT' in answer.text) == (1, True)


def test_nothing_starts_beside_a_job_that_needs_its_package_quiet(workspace):
    steps = 'log=in sleep=300 log=out'
    workspace.settings(
        executables=[workspace.script(f'{n}.a {steps}', name=n) for n in 'tu'],
        overrides=[{'match': 'p/t', 'mode': 'registered'}],
    )
    # A job of `registered` is ahead of one that is known to be short.
    for _ in range(2):
        (workspace.root / 'log.txt').unlink(missing_ok=True)
        workspace.run('-j', 2)
        assert workspace.log() == ['in', 'out'] * 2


def test_a_long_test_never_passes_one_that_writes_a_shared_file(workspace):
    workspace.script('A.a touch=made')
    workspace.script('B.a sleep=700 need=made', name='u')
    workspace.cmake('add_test(t ${BIN}/t)\nadd_test(u ${BIN}/u)')
    workspace.run('-j', 2)
    (workspace.root / 'build/made').unlink()
    answer = workspace.run('-j', 2)
    assert (answer.code, answer.events('case_retrying')) == (0, [])


def test_the_plain_run_fails_the_run_if_it_spoils_a_case_that_had_passed(workspace):
    workspace.scripted(*ORDERED[:2], f'S.c {SLOW} if=x absent=broken', ORDERED[3])
    earn_a_split(workspace)
    workspace.write('broken', '')
    answer = workspace.run('-j', 4)
    assert (answer.code, 'S.c went wrong in the unsplit process' in answer.text) == (1, True)
