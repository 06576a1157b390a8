"""`run --watch`."""

import json
import os
import shutil
import signal
import subprocess
import time

import pytest

from support.c_projects import build_plain_project, c_test, edit
from support.workspace import finish, wait_until


@pytest.fixture(params=['1', '0'], ids=['observed', 'unobserved'])
def observe(request, monkeypatch):
    monkeypatch.setenv('GTEST_EXPLORER_OBSERVE', request.param)


@pytest.fixture
def finished_runs(workspace, observe):
    """Starts watching two targets; returns what waits for the nth run's results, in order."""
    workspace.script('A.a')
    workspace.script('B.a need=/no/such/file', name='u')
    workspace.cmake('add_test(t ${BIN}/t)\nadd_test(u ${BIN}/u)')
    events = workspace.root.parent / 'events'
    with events.open('w') as stdout:
        process = workspace.start('run', '--watch', '--json', '-j', 1, stdout=stdout)

    def results_of(number):
        wait_until(lambda: events.read_text().count('"run_finished"') >= number)
        lines = events.read_text().split('"run_finished"')[number - 1].splitlines()[1:-1]
        ended = (
            e for e in map(json.loads, lines) if e['event'] in ('case_retrying', 'case_finished')
        )
        return list(dict.fromkeys(each['id'].partition('::')[2] for each in ended))

    yield results_of
    process.send_signal(signal.SIGINT)
    assert finish(process).code == 130


def test_only_the_targets_that_changed_run_again(workspace, finished_runs):
    assert sorted(finished_runs(1)) == ['A.a', 'B.a']
    workspace.install('scripted', name='t')
    assert finished_runs(2) == ['A.a']


def test_it_survives_a_clean_rebuild_and_runs_earlier_failures_first(workspace, finished_runs):
    finished_runs(1)
    shutil.rmtree(workspace.root / 'build')
    cache = workspace.root.parent / 'XDG_CACHE_HOME'
    wait_until(lambda: 'A.a' not in next(cache.glob('*/*/ids')).read_text())
    for name in 'tu':
        workspace.install('scripted', name=name)
    workspace.cmake('add_test(t ${BIN}/t)\nadd_test(u ${BIN}/u)')
    assert finished_runs(2) == ['B.a', 'A.a']


def test_a_build_that_breaks_a_binary_is_a_failed_run(workspace, finished_runs):
    finished_runs(1)
    workspace.script('before_init abort')
    workspace.install('scripted', name='t')
    assert finished_runs(2) == []
    last = (workspace.root.parent / 'events').read_text().splitlines()[-1]
    assert json.loads(last)['exit_code'] == 1


def test_it_never_runs_during_a_build(workspace, finished_runs):
    finished_runs(1)
    workspace.write('build/Slow', 'all:\n\twhile test ! -e done; do sleep 0.05; done\n')
    with subprocess.Popen(['make', '-sf', 'Slow'], cwd=workspace.root / 'build'):
        workspace.install('scripted', name='t')
        # Long enough for a watcher that only waits for quiet to have run t alone.
        subprocess.run(['sleep', '2'], check=True)
        workspace.install('scripted', name='u')
        workspace.write('build/done', '')
    assert finished_runs(2) == ['B.a', 'A.a']


def test_with_build_a_save_supersedes_the_run_and_keys_steer_it(workspace):
    def statuses(number):
        wait_until(lambda: events.read_text().count('"run_finished"') >= number)
        lines = events.read_text().split('"run_finished"')[number - 1].splitlines()[1:-1]
        ended = (e for e in map(json.loads, lines) if e['event'] == 'case_finished')
        return {each['id'].partition('::')[2]: each['status'] for each in ended}

    build_plain_project(workspace)
    events = workspace.root.parent / 'events'
    keys, terminal = os.openpty()
    with events.open('w') as stdout:
        process = workspace.behind('setsid', '--ctty').start(
            'run', '--watch', '--build', '--json', stdin=terminal, stdout=stdout
        )
    try:
        assert statuses(1) == {'C.one': 'passed', 'C.two': 'passed'}
        workspace.write('test/one.c', c_test('hangs', holds='sleep(300)', header='unistd.h'))
        wait_until(lambda: 'C.hangs' in events.read_text())
        edit(workspace, 'test/one.c', 'sleep(300)', '0')
        assert statuses(2) == {'C.hangs': 'cancelled'}
        assert statuses(3) == {'C.hangs': 'failed'}
        os.write(keys, b'a')
        assert statuses(4) == {'C.hangs': 'failed', 'C.two': 'passed'}
        os.write(keys, b'f')
        assert statuses(5) == {'C.hangs': 'failed'}
    finally:
        os.write(keys, b'q')
        assert finish(process).code == 1
        os.close(keys)
        os.close(terminal)


def test_the_last_save_gets_its_verdict_and_a_tests_own_output_starts_nothing(workspace, observe):
    workspace.script(
        'S.a shell=cat%20../data%3E%3E../../read shell=date%20+%25N%3E../out sleep=700'
    )
    workspace.write('data', '0\n')
    workspace.cmake('add_test(t ${BIN}/t)')
    read = workspace.root.parent / 'read'
    process = workspace.start('run', '--watch', '--build', '--json', stdout=subprocess.DEVNULL)

    def has_come_to_rest():
        before = read.read_text()
        time.sleep(3)
        return read.read_text() == before

    try:
        for number in range(4):
            workspace.write('data', f'{number}\n')
            wait_until(lambda n=number: read.exists() and str(n) in read.read_text())
        wait_until(has_come_to_rest)
        workspace.write('data', 'last\n')
        wait_until(lambda: 'last' in read.read_text())
    finally:
        process.send_signal(signal.SIGINT)
        finish(process)
