"""Stored runs, and a state directory that is in a bad way."""

import os
import resource
import sqlite3
from contextlib import closing
from pathlib import Path

from gtest_explorer.history.database import FORMAT_VERSION
from gtest_explorer.history.recorder import KEPT_RUNS
from support.workspace import finish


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

    assert_runs_with_one_warning(workspace.run(preexec_fn=limit_file_size), 'not stored')


def test_a_damaged_cache_is_made_again(workspace):
    workspace.scripted('S.a')
    workspace.list()
    for file in Path(os.environ['XDG_CACHE_HOME']).rglob('*.json'):
        file.write_bytes(file.read_bytes()[:-9])
    assert workspace.list().ids == ['p/t::S.a']
