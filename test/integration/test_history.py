"""Stored runs, and a state directory that is in a bad way."""

import json
import os
import random
import resource
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from gtest_explorer.history.database import FORMAT_VERSION
from gtest_explorer.history.pruning import KEPT_BYTES, KEPT_RUNS, RUN_BYTES
from gtest_explorer.history.queries import History
from gtest_explorer.reporting import stored
from gtest_explorer.reporting.json_output import stored_run_json
from gtest_explorer.reporting.style import PLAIN
from support.c_projects import commit_all
from support.workspace import finish, wait_until


def history_file():
    (file,) = Path(os.environ['XDG_STATE_HOME']).glob('*/*.sqlite3')
    return file


def assert_runs_with_one_warning(answer, text):
    (problem,) = answer.problems
    assert (problem['severity'], answer.code) == ('warning', 0)
    assert set(answer.statuses.values()) == {'passed'}
    assert text in problem['message']


def test_show_repeats_a_run_with_the_output_of_its_failures(workspace):
    workspace.scripted('S.a print=quiet', 'S.b print=loud fail=wrong')
    assert workspace.call('show').code == 5
    first = workspace.run()
    workspace.run('S.a')
    run_id = first.events('run_started')[0]['run_id']
    stored = workspace.call('show', '--json', run_id[:6]).json
    assert stored['exit_code'] == 1
    assert {each['output'] for each in stored['results']} == {'', first.results['S.b']['output']}
    assert 'loud' in workspace.call('show', run_id).stdout
    assert workspace.call('show', '--json').json['total'] == 1
    assert workspace.call('show', 'nonsense').code == 2


def test_show_lists_the_slowest_and_the_flakiest(workspace):
    workspace.scripted('S.slow sleep=200', 'S.flaky once=1 fail', 'S.broken fail')
    workspace.run('--repeat', 3)
    overview = workspace.call('show', '--json', '--slowest', 1, '--flakiest').json
    assert [each['id'] for each in overview['slowest']] == ['p/t::S.slow']
    assert [(c['id'], c['recent']) for c in overview['flakiest']] == [('p/t::S.flaky', 'fpp')]


def test_old_runs_are_pruned(workspace):
    workspace.scripted('S.a')
    workspace.run()
    with closing(sqlite3.connect(history_file())) as db, db:
        for number in range(KEPT_RUNS + 5):
            db.execute(
                'INSERT INTO runs (id, summary) SELECT ?, summary FROM runs LIMIT 1', [number]
            )
    workspace.run()
    assert len(workspace.call('show', '--json', '--runs', 1000).json['runs']) == KEPT_RUNS


def test_several_explorers_share_a_new_history(workspace):
    workspace.scripted(*(f'S.c{n}' for n in range(200)))
    processes = [workspace.start('run', '--json', '--repeat', 3) for _ in range(4)]
    assert [(a.code, a.problems) for a in map(finish, processes)] == [(0, [])] * 4
    runs = workspace.call('show', '--json', '--runs').json['runs']
    assert [run['counts']['passed'] for run in runs] == [600] * 4


def test_a_damaged_history_is_set_aside(workspace):
    workspace.scripted('S.a')
    workspace.run()
    history_file().write_bytes(b'not a database' * 100)
    assert_runs_with_one_warning(workspace.run(), 'set aside')
    (aside,) = history_file().parent.glob('*.damaged-*[0-9]')
    assert aside.read_bytes().startswith(b'not a database')
    assert workspace.run().problems == []


def test_a_history_from_a_newer_release_is_left_alone(workspace):
    workspace.scripted('S.a')
    workspace.run()
    with closing(sqlite3.connect(history_file())) as db:
        db.execute(f'PRAGMA user_version = {FORMAT_VERSION + 1}')
    before = history_file().read_bytes()
    assert_runs_with_one_warning(workspace.run(), 'from a newer gtest_explorer')
    assert history_file().read_bytes() == before


def test_tests_run_when_nothing_can_be_stored(workspace):
    workspace.scripted('S.a')
    # Not even root can write below a file.
    blocked = str(workspace.write('file', '') / 'state')
    assert_runs_with_one_warning(workspace.run(env={'XDG_STATE_HOME': blocked}), 'not stored')
    assert_runs_with_one_warning(workspace.run(env={'XDG_CACHE_HOME': blocked}), 'be cached')


def test_tests_run_when_the_history_runs_out_of_room(workspace):
    workspace.scripted('S.a')

    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    workspace.list()  # Or the memo would lack room too.
    assert_runs_with_one_warning(workspace.run(preexec_fn=limit_file_size), 'not stored')


def test_a_damaged_cache_is_made_again(workspace):
    workspace.scripted('S.a')
    workspace.list()
    for file in Path(os.environ['XDG_CACHE_HOME']).rglob('*.json'):
        file.write_bytes(file.read_bytes()[:-9])
    assert workspace.list().ids == ['p/t::S.a']


@pytest.mark.parametrize('command', [['run'], ['show'], ['show', '--runs'], ['run', '--failed']])
@pytest.mark.parametrize(
    'damage', [(b'TABLE jobs', b'T\xc1BLE jobs'), (b' TEXT NOT', b'_TEXT NOT')]
)
def test_every_command_sets_a_damaged_history_aside(workspace, command, damage):
    workspace.scripted('S.a')
    workspace.run()
    history_file().write_bytes(history_file().read_bytes().replace(*damage))
    answer = workspace.call(*command)
    assert 'set aside' in answer.text
    assert len(list(history_file().parent.glob('*.damaged-*[0-9]'))) == 1


def test_no_flipped_bit_raises_an_exception(workspace):
    workspace.scripted('S.a', 'S.b print=text fail=wrong', 'teardown fail')
    workspace.run()
    sound, dice = history_file().read_bytes(), random.Random(1)
    used = [place for place, byte in enumerate(sound) if byte]
    for _ in range(400):
        damaged = bytearray(sound)
        damaged[dice.choice(used)] ^= 1 << dice.randrange(8)
        history = History([str(workspace.root)])
        history.database.path.write_bytes(damaged)
        overview = history.overview(runs=9, slowest=9, flakiest=9, latest=True)
        run = history.run()
        history.database.close()
        shown = [
            *stored.run_lines(overview.runs, PLAIN),
            *stored.case_lines(overview.latest, PLAIN),
        ]
        assert json.dumps([shown, run and stored_run_json(run)])


def test_failed_runs_everything_when_the_history_cannot_be_read(workspace):
    workspace.scripted('S.a', 'S.b fail')
    blocked = {'XDG_STATE_HOME': str(workspace.write('file', '') / 'state')}
    assert workspace.run('--failed', env=blocked).statuses == {'S.a': 'passed', 'S.b': 'failed'}
    assert workspace.call('show', env=blocked).code == 1


def test_a_noisy_run_keeps_to_its_share(workspace):
    failures = ' '.join([f'fail={"%FF" * 3000}'] * 100)
    workspace.scripted(*(f'S.c{n} {failures}' for n in range(25)))
    assert workspace.call('run', stdout=subprocess.DEVNULL).code == 1
    assert history_file().stat().st_size < RUN_BYTES
    assert workspace.call('show', '--json').json['counts']['failed'] == 25


def test_an_oversized_run_goes_before_the_older_ones(workspace):
    workspace.scripted('S.a')
    ids = [workspace.run().events('run_started')[0]['run_id'] for _ in range(2)]
    with closing(sqlite3.connect(history_file())) as db, db:
        db.execute('UPDATE runs SET size = ? WHERE id = ?', (KEPT_BYTES, ids[1]))
    workspace.run()
    runs = workspace.call('show', '--json', '--runs').json['runs']
    assert [run['run_id'] for run in runs[1:]] == ids[:1]


def test_a_killed_run_is_pruned_and_an_active_one_is_not(workspace):
    workspace.scripted('S.a', 'S.b log await=go')
    killed = workspace.start('run', 'S.b')
    wait_until(workspace.log)
    killed.kill()
    active = workspace.start('run', 'S.b', '--json')
    wait_until(lambda: len(workspace.log()) == 2)
    with closing(sqlite3.connect(history_file())) as db, db:
        db.execute('UPDATE runs SET size = ?', [KEPT_BYTES])
    workspace.run('S.a')
    runs = workspace.call('show', '--json', '--runs').json['runs']
    workspace.write('go', '')
    assert [run['run_id'] for run in runs[1:]] == [finish(active).objects[0]['run_id']]
    finish(killed)


def test_a_run_is_stored_while_its_reader_is_stuck(workspace):
    workspace.scripted('S.a flood=1 fail', 'S.b sleep=300')
    process = workspace.start('run', '--json', '--mode', 'case', '-j', 1)
    wait_until(lambda: '"finished"' in workspace.call('show', '--json').stdout)
    assert finish(process).code == 1


def test_flaky_means_both_verdicts_from_one_build(workspace):
    workspace.scripted('S.mended need=fix', 'S.flaky every=2 once=seen fail')
    workspace.run()
    workspace.write('fix', '')
    workspace.install('scripted', name='t')
    workspace.run('--repeat', 30)
    flakiest = workspace.call('show', '--json', '--flakiest').json['flakiest']
    assert [(c['id'], c['recent'], c['flips']) for c in flakiest] == [
        ('p/t::S.flaky', 'p' * 20, 1)
    ]


def test_a_case_has_a_story_and_a_run_its_origin(workspace):
    workspace.scripted('S.a print=hello absent=broken', 'S.b')
    workspace.write('.gitignore', 'bin')
    commit_all(workspace)
    workspace.run('--shuffle', 7, '--timeout', 9)
    story = workspace.call('show', '--json', '--case', 'S.a').json
    assert (story['output'], story['failing_since']) == ('hello', None)
    run = story['verdicts'][0]['run']
    assert run['command'] == 'gtest-explore run --timeout 9 --shuffle 7'
    assert (run['seed'], run['host']) == (7, os.uname().nodename)
    head = subprocess.check_output(['git', 'rev-parse', 'HEAD'], cwd=workspace.root, text=True)
    assert [each['commit'] for each in run['commits']] == head.split()
    workspace.write('broken', '')
    first, _ = (workspace.run().events('run_started')[0]['run_id'] for _ in range(2))
    assert f'It began to fail in {first}' in workspace.call('show', '--case', 'S.a').stdout
    assert workspace.call('show', '--case', 'S.').code == 2


def test_filters_come_before_limits_and_apply_to_totals(workspace):
    slow = workspace.script('S.slow sleep=50 fail', name='u', group='q')
    workspace.settings(executables=[workspace.script('S.quick'), slow])
    workspace.run()
    workspace.run('slow')
    shown = workspace.call(
        'show', '--json', '--slowest', 1, '--runs', 1, '--packages-select', 'p'
    ).json
    assert [each['id'] for each in shown['slowest']] == ['p/t::S.quick']
    assert [(run['total'], run['counts']['failed']) for run in shown['runs']] == [(1, 0)]


def test_an_error_of_ours_does_not_set_a_sound_history_aside(workspace):
    workspace.scripted('S.a')
    workspace.run()
    history = History([str(workspace.root)])
    with pytest.raises(KeyError):
        history.database.transact(lambda db: {}['mistake'], write=True)
    assert (history.case_ids(), history.database.take_warning()) == (('p/t::S.a',), '')
    history.database.close()
