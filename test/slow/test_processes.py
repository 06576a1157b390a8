"""Limits, leftovers and interruptions."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from lxml import etree

from support.workspace import Workspace, finish, is_alive, wait_until


def temporary_files():
    return list(Path(os.environ['TMPDIR']).iterdir())


def test_the_limit_holds_for_each_case_and_not_for_their_sum(workspace):
    workspace.scripted(*(f'S.c{n} sleep=400' for n in range(6)))
    assert workspace.run('--mode', 'executable', '--timeout', 2).code == 0


@pytest.mark.parametrize('moment', ['main', 'setup:S', 'teardown', 'exit'])
def test_time_outside_any_case_has_the_same_limit(workspace, moment):
    workspace.scripted(f'{moment} hang', 'S.a', 'S.b')
    answer = workspace.run('--mode', 'executable', '--timeout', 0.5)
    assert 'ran past its limit of 0.5 s' in answer.stdout
    assert answer.code == 1


def test_limits_win_in_the_order_flag_entry_settings_registration(workspace):
    entry = workspace.script('S.a hang')
    workspace.cmake('add_test(t ${BIN}/t)\nset_tests_properties(t PROPERTIES TIMEOUT 0.1)')

    def limit(*flags):
        return workspace.run(*flags).results['S.a']['message']

    assert "0.1 s (the registration's TIMEOUT)" in limit()
    workspace.settings(timeout=0.2)
    assert "0.2 s (the settings' timeout)" in limit()
    workspace.settings(timeout=0.2, executables=[{**entry, 'timeout': 0.3}])
    assert "0.3 s (the executables entry's timeout)" in limit()
    assert '0.4 s (--timeout)' in limit('--timeout', 0.4)
    workspace.script('S.a sleep=600')
    assert workspace.run('--timeout', 0).code == 0


@pytest.mark.parametrize('mode', ['case', 'executable'])
@pytest.mark.parametrize('step', ['child', 'child=setsid'])
def test_a_leaked_child_is_ended_and_the_verdict_stands(workspace, mode, step):
    workspace.scripted('S.a sleep=300', f'S.b sleep=300 {step} sleep=300', 'S.c fail')
    answer = workspace.run('--mode', mode)
    assert answer.statuses == {'S.a': 'passed', 'S.b': 'passed', 'S.c': 'failed'}
    assert [name for name, result in answer.results.items() if result['leaked']] == ['S.b']
    wait_until(lambda: not is_alive(workspace.log()[0]))


def test_stdin_is_at_its_end(workspace):
    workspace.scripted('S.a stdin')
    reader, writer = os.pipe()
    os.write(writer, b'typed ahead')
    assert workspace.run(stdin=reader).statuses == {'S.a': 'passed'}


def test_a_selection_may_be_longer_than_an_argument(workspace):
    workspace.scripted(*(f'S.{"n" * 290}{n}' for n in range(600)), 'S.other fail')
    answer = workspace.run('--mode', 'executable', '--exclude', 'other')
    assert list(answer.statuses.values()) == ['passed'] * 600


def test_a_gigabyte_on_one_line_keeps_its_head_and_tail(workspace):
    workspace.scripted('S.a print=HEAD flood=1000 print=TAIL fail')
    # A parent of its own, as a child inherits the peak memory of the process that forks it.
    measure = (
        'import resource, subprocess, sys; subprocess.call(sys.argv[1:]); '
        'print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, file=sys.stderr)'
    )
    measured = Workspace(workspace.root, (sys.executable, '-c', measure, *workspace.command))
    answer = measured.run('--timeout', 0)
    for text in (answer.results['S.a']['output'], answer.output_of('S.a')):
        assert text.startswith('HEADxxx')
        assert 'characters cut' in text
        assert 'xxxTAIL' in text
    assert int(answer.stderr) < 300 * 1024


def start_hanging_run(workspace, *flags):
    workspace.scripted('S.a', 'S.b child=setsid pid hang', 'S.c', 'S.d')
    workspace.command = ('env', '--default-signal=HUP', *workspace.command)  # Even under nohup.
    process = workspace.start('run', '--json', '--mode', 'case', '-j', 1, *flags)
    wait_until(lambda: len(workspace.log()) == 2)
    return process


@pytest.mark.parametrize('number', [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_cancels_and_leaves_nothing_behind(workspace, number):
    process = start_hanging_run(workspace, '--junit', 'report.xml')
    process.send_signal(number)
    answer = finish(process)
    assert list(answer.statuses.values()).count('cancelled') == 3
    assert answer.statuses['S.a'] == 'passed'
    assert answer.code == 130
    assert etree.parse(workspace.root / 'report.xml').getroot().get('errors') == '3'
    wait_until(lambda: not any(map(is_alive, workspace.log())))
    assert temporary_files() == []


def test_a_closed_pipe_cancels(workspace):
    process = start_hanging_run(workspace)
    process.stdout.close()
    assert process.wait(60) == 130
    assert process.stderr.read() == ''
    wait_until(lambda: not any(map(is_alive, workspace.log())))
    assert temporary_files() == []


def test_a_killed_explorer_leaves_no_process_and_no_green_report(workspace):
    process = start_hanging_run(workspace, '--junit', 'report.xml')
    process.kill()
    finish(process)
    wait_until(lambda: not any(map(is_alive, workspace.log())))
    assert etree.parse(workspace.root / 'report.xml').getroot().get('errors') == '1'
    assert workspace.call('show', '--json').json['state'] == 'unfinished'
    wait_until(lambda: temporary_files() == [])


def test_the_next_start_removes_abandoned_temporary_files(workspace):
    workspace.scripted('S.a')
    with subprocess.Popen(['true']) as gone:
        Path(os.environ['TMPDIR'], f'gtest_explorer-{gone.pid}-abc', '0').mkdir(parents=True)
    workspace.list()
    assert temporary_files() == []


def test_ctrl_c_ends_a_hanging_listing(workspace):
    workspace.scripted('listing pid hang', 'S.a')
    process = workspace.start('list')
    wait_until(workspace.log)
    process.send_signal(signal.SIGINT)
    assert finish(process).code == 130
    wait_until(lambda: not is_alive(workspace.log()[0]))


def test_a_reader_that_does_not_read_stalls_no_test(workspace):
    workspace.scripted('S.a flood=5', 'S.b flood=5', 'S.c log')
    env = {'PYTHONUNBUFFERED': '1'}
    process = workspace.start('run', '--json', '--mode', 'case', '-j', 1, env=env)
    wait_until(workspace.log)
    process.send_signal(signal.SIGSTOP)  # As Ctrl-Z does, this cuts the waiting write short.
    os.waitpid(process.pid, os.WUNTRACED)
    process.send_signal(signal.SIGCONT)
    assert list(finish(process).statuses.values()) == ['passed'] * 3


@pytest.mark.parametrize(('comes_back', 'status'), [(True, 'passed'), (False, 'errored')])
def test_a_binary_that_goes_away_during_a_run_is_waited_for(workspace, comes_back, status):
    workspace.scripted('S.a log await=go', 'S.b', 'S.c')
    process = workspace.start('run', '--json', '--mode', 'case', '-j', 1)
    wait_until(workspace.log)
    (workspace.root / 'bin/t').unlink()
    workspace.write('go', '')
    wait_until(lambda: workspace.call('show', '--json').json['results'])
    if comes_back:
        workspace.install('scripted', name='t')
    assert finish(process).statuses == {'S.a': 'passed', 'S.b': status, 'S.c': status}


def test_output_to_a_full_disk_is_an_error(workspace):
    workspace.scripted('S.a')
    with open('/dev/full', 'w') as full:
        answer = workspace.run(stdout=full)
    assert (answer.code, 'No space left' in answer.stderr) == (1, True)


DAEMON = 'shell=env%20-i%20{}%20sleep%20300%20>/dev/null%202>%261%20%26%20echo%20$!%20>>log.txt'


@pytest.mark.parametrize('escape', ['timeout%20300', 'setsid'])
def test_a_child_without_our_mark_is_ended_whatever_group_or_session_it_joins(workspace, escape):
    workspace.scripted(f'S.a {DAEMON.format(escape)} sleep=200')
    assert workspace.run().code == 0
    wait_until(lambda: not is_alive(workspace.log()[0]))


def test_an_orphan_that_ends_does_not_linger_as_a_zombie(workspace):
    gone = 'shell=while%20kill%20-0%20$(cat%20log.txt);do%20sleep%200.05;done'
    workspace.scripted(f'S.a shell=true%20%26%20echo%20$!%20>log.txt {gone}')
    assert workspace.run('--timeout', 30).statuses == {'S.a': 'passed'}


def test_a_killed_explorer_ends_a_test_whose_environment_cannot_be_read(workspace, unprivileged):
    workspace.scripted('S.a undumpable child pid hang')
    process = workspace.start('run', '--json')
    # By then the explorer has written down the test's session.
    wait_until(lambda: 'case_started' in process.stdout.readline())
    wait_until(lambda: len(workspace.log()) == 2)
    process.kill()
    finish(process)
    wait_until(lambda: not any(map(is_alive, workspace.log())))


def test_a_job_is_small_and_holds_nothing_of_the_callers_environment(workspace):
    workspace.scripted(*(f'S.c{n}' for n in range(2000)))
    spy = (
        'import pickle\n'
        'from gtest_explorer.execution.local import LocalExecutor as E\n'
        'real = E.execute\n'
        'def execute(self, job, placement):\n'
        '    with open("job", "wb") as file: pickle.dump(job, file)\n'
        '    return real(self, job, placement)\n'
        'E.execute = execute\n'
    )
    workspace.write('site/sitecustomize.py', spy)
    path = f'{workspace.root}/site:{os.environ.get("PYTHONPATH", "")}'
    assert workspace.run('p/t::S.c7', env={'PYTHONPATH': path, 'TOKEN': 'secret'}).code == 0
    pickled = (workspace.root / 'job').read_bytes()
    assert (len(pickled) < 5000, b'secret' in pickled) == (True, False)
