"""`run --watch`."""

import json
import shutil
import signal

import pytest

from support.workspace import finish, wait_until


@pytest.fixture
def finished_runs(workspace):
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
