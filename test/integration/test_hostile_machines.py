"""Inherited state, tight limits, and streams that are closed or stuck."""

import os
import signal
import sqlite3
import stat
import subprocess
from contextlib import closing
from pathlib import Path

import pytest
from lxml import etree

from support.workspace import finish, is_alive, state_of, wait_until


def test_an_ignored_sigchld_hides_no_exit_code(workspace):
    workspace.scripted('exit abort', 'S.a', 'S.b')
    answer = workspace.behind('env', '--ignore-signal=CHLD').run()
    assert ('SIGABRT' in answer.problems[0]['message'], answer.code) == (True, 1)


def test_few_descriptors_mean_fewer_processes_at_once(workspace):
    workspace.scripted(*(f'S.c{n} sleep=50' for n in range(40)), ros_isolation=True)
    answer = workspace.behind('prlimit', '--nofile=32').run('--mode', 'case', '-j', 40)
    assert (list(answer.statuses.values()), answer.code) == (['passed'] * 40, 0)


@pytest.mark.skipif(os.geteuid() != 0, reason='only root can become a user without processes')
@pytest.mark.parametrize('limit', [1, 2, 3, 4, 5])
def test_too_few_processes_are_an_error_and_no_hang(workspace, limit):
    workspace.scripted('S.a', 'S.b')
    workspace.list()
    override = '+dac_override'
    user = f'--reuid={54000 + limit}', f'--inh-caps={override}', f'--ambient-caps={override}'
    answer = workspace.behind('setpriv', *user, 'prlimit', f'--nproc={limit}').run(
        '--mode', 'case'
    )
    assert answer.code == 1


def test_ctrl_z_suspends_the_tests_and_their_clocks(workspace):
    workspace.scripted('S.a pid await=go')
    # A group of its own, as under a shell: the kernel does not stop an orphaned one.
    process = workspace.start('run', '--json', '--timeout', 2, preexec_fn=os.setpgrp)
    (pid,) = wait_until(workspace.log)
    process.send_signal(signal.SIGTSTP)
    wait_until(lambda: state_of(pid) == state_of(process.pid) == 'T')
    with pytest.raises(subprocess.TimeoutExpired):
        process.wait(2.5)
    process.send_signal(signal.SIGCONT)
    wait_until(lambda: state_of(pid) != 'T')
    workspace.write('go', '')
    assert finish(process).statuses == {'S.a': 'passed'}


def interrupted(process):
    """The exit code after Ctrl-C. The limit is only far below that of the wait that it ends."""
    process.send_signal(signal.SIGINT)
    try:
        return process.wait(15)
    finally:
        process.kill()


def test_ctrl_c_ends_the_rerun_for_a_backtrace(workspace):
    workspace.scripted('S.a once=crashed crash', 'exit pid hang')
    process = workspace.start('run', '--backtrace')
    (pid,) = wait_until(workspace.log)
    assert interrupted(process) == 130
    wait_until(lambda: not is_alive(pid))


@pytest.mark.parametrize('is_under_way', [False, True])
def test_ctrl_c_does_not_wait_for_a_locked_history(workspace, is_under_way):
    workspace.scripted('listing log', 'S.a', 'S.b log hang')
    workspace.run('S.a')
    listings = len(workspace.log())
    (file,) = Path(os.environ['XDG_STATE_HOME']).glob('*/*.sqlite3')
    with closing(sqlite3.connect(file, timeout=60)) as db:
        if not is_under_way:
            db.execute('BEGIN IMMEDIATE')
        process = workspace.start('run', '--refresh')
        wait_until(lambda: len(workspace.log()) == 2 * listings + is_under_way)
        if is_under_way:
            db.execute('BEGIN IMMEDIATE')
        assert interrupted(process) == 130


def test_ctrl_c_ends_rounds_of_disabled_cases(workspace):
    workspace.scripted(*(f'S.DISABLED_c{n}' for n in range(50)))
    process = workspace.start('run', '--repeat', 1_000_000)
    process.stdout.readline()
    assert interrupted(process) == 130


def test_ctrl_c_ends_a_watch_whose_reader_has_stopped_reading(workspace):
    workspace.scripted('S.a flood=1 fail')
    process = workspace.start('run', '--watch', '--json')
    wait_until(lambda: '"finished"' in workspace.call('show', '--json').stdout)
    assert interrupted(process) == 130


@pytest.mark.parametrize('closing', ['>&-', '2>&-', '<&- >&- 2>&-'])
def test_a_closed_stream_changes_no_verdict(workspace, closing):
    workspace.scripted('S.a', 'S.b fail')
    closed = workspace.behind('sh', '-c', f'exec "$@" {closing}', 'sh')
    assert [closed.call('run', name).code for name in ('S.a', 'S.b', 'none')] == [0, 1, 5]


def test_without_a_home_tests_run_and_no_folder_is_made(workspace):
    workspace.scripted('S.a')
    namespace = ('unshare', '--user', '--map-user=54321')
    if subprocess.call([*namespace, 'true']):
        pytest.skip('this machine allows no user namespace')
    env = dict.fromkeys(['HOME', 'XDG_STATE_HOME', 'XDG_CACHE_HOME'])
    answer = workspace.behind(*namespace).run(env=env)
    assert ['set HOME' in each['message'] for each in answer.problems] == [True, True]
    assert (answer.code, list(workspace.root.rglob('~'))) == (0, [])


def test_a_report_is_written_through_a_link(workspace):
    workspace.scripted('S.a')
    (workspace.root / 'link.xml').symlink_to('real.xml')
    workspace.run('--junit', 'link.xml')
    assert (workspace.root / 'link.xml').is_symlink()
    assert etree.parse(workspace.root / 'real.xml').getroot().get('tests') == '1'


def test_a_report_is_written_once_into_a_fifo(workspace):
    workspace.scripted('S.a')
    os.mkfifo(fifo := workspace.root / 'fifo')
    process = workspace.start('run', '--junit', fifo)
    assert etree.fromstring(fifo.read_bytes()).get('errors') == '0'
    assert (finish(process).code, stat.S_ISFIFO(fifo.stat().st_mode)) == (0, True)


@pytest.mark.parametrize('flags', [['--junit', 'r.xml', '--typo'], ['-j', 'x', '--junit=r.xml']])
def test_a_usage_error_leaves_no_green_report(workspace, flags):
    workspace.scripted('S.a')
    workspace.run('--junit', 'r.xml')
    assert workspace.run(*flags).code == 2
    assert etree.parse(workspace.root / 'r.xml').getroot().get('errors') == '1'


def test_an_exception_in_the_engine_is_loud(workspace):
    workspace.scripted('S.a')
    sabotage = (
        'from gtest_explorer.system import process\n'
        'process.Process.leftover_births = lambda self: 1 / 0\n'
    )
    workspace.write('site/sitecustomize.py', sabotage)
    env = {'PYTHONPATH': f'{workspace.root}/site:{os.environ.get("PYTHONPATH", "")}'}
    process = workspace.start('run', env=env)
    stdout, stderr = process.communicate()
    assert 'PROBLEM p/t: internal error' in stdout
    assert ('Traceback' in stderr, process.returncode) == (True, 1)


def test_a_link_in_place_of_the_artifacts_folder_loses_no_file(workspace):
    precious = workspace.write('data/precious.txt', 'kept')
    swap = 'rmdir "$GTEST_EXPLORER_ARTIFACTS" && ln -s "$PWD/data" "$GTEST_EXPLORER_ARTIFACTS"'
    workspace.scripted(f'S.a shell={swap.replace(" ", "%20")}')
    assert (workspace.run().statuses, precious.read_text()) == ({'S.a': 'passed'}, 'kept')
