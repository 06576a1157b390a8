"""--cache replays a pass only while all that its process used is unchanged."""

import shutil
import socket
import sys
import time
import zlib
from urllib.parse import quote

import pytest

from support.c_projects import shell


def step(line):
    return f'shell={quote(line)}'


def python(code):
    return step(f'"{sys.executable}" -c \'{code}\'')


def cached(workspace, *arguments, **options):
    time.sleep(0.03)  # A file that has only just changed is not trusted.
    return workspace.run('--cache', '--explain', *arguments, **options)


def why(answer):
    """Why the one target ran; nothing if it was replayed."""
    (summary,) = answer.events('run_finished')
    assert bool(summary['cached']) != bool(summary['explanation']), answer.text
    return ''.join(each['text'] for each in summary['explanation'])


def test_a_pass_is_replayed_and_marked_in_every_report(workspace):
    workspace.scripted('S.a sleep=60 property=joint', 'S.b skip=no%20lidar')
    first = cached(workspace)
    assert why(first) == 'no pass of it is remembered'
    run_id = first.events('run_finished')[0]['run_id']
    again = cached(workspace, '--junit', 'r.xml', '--html', 'r.html')
    assert (again.code, again.statuses, again.events('case_started')) == (0, first.statuses, [])
    assert [r['cached_from'] for r in again.results.values()] == [run_id] * 2
    assert again.results['S.b']['message'] == 'no lidar'
    assert again.events('run_finished')[0]['saved_seconds'] >= 0.06
    junit = (workspace.root / 'r.xml').read_text()
    assert f'cached_from" value="{run_id}"' in junit and 'S.a/joint' in junit
    assert run_id in (workspace.root / 'r.html').read_text()
    shown = workspace.call('show', '-v').stdout
    assert f'(replayed from run {run_id})' in shown and '2 replayed, which saved' in shown
    workspace.scripted('S.a sleep=60 property=joint', 'S.b skip=no%20lidar', cache=True)
    assert [workspace.run(*w).results['S.a']['cached'] for w in ((), ['--no-cache'])] == [
        True,
        False,
    ]


def test_each_kind_of_input_counts_by_its_content(workspace):
    workspace.scripted(f'S.a absent=broken {step("grep good link; ls maps; ./tool")}')
    shell(workspace, 'echo good >data; echo good! >other; ln -s data link; mkdir maps')
    shell(workspace, 'echo true >tool; chmod +x tool')
    assert cached(workspace).code == 0
    for change, expected in (
        ('touch data; cp bin/t new; mv new bin/t; touch unrelated', ''),
        ('echo good. >data', 'link changed'),
        ('echo good >data', ''),
        ('ln -sf other link', 'link changed'),
        ('touch maps/new', 'maps changed'),
        ('chmod g+w tool', 'tool changed'),
        ('touch broken', 'broken changed; it is not cached, as it did not pass'),
        ('rm broken', ''),
    ):
        shell(workspace, change)
        assert why(cached(workspace)) == expected, change


def test_variables_and_options_count_and_what_does_not_is_not_passed(workspace):
    names = 'GITHUB_RUN_ID', 'TERM', 'MY_JOB', 'GTEST_EXPLORER_CACHE_AUTH'
    workspace.scripted(f'S.a env={" env=".join(names)}', cache_ignores=['MY_*'])
    printed = cached(workspace, env=dict.fromkeys(names, '1')).output_of('S.a')
    assert printed.split() == [f'{each}=(unset)' for each in names]
    assert why(cached(workspace, env=dict.fromkeys(names, '2'))) == ''
    assert why(cached(workspace, env={'MAP': 'a secret'})) == 'the variable MAP changed'
    assert why(cached(workspace)) == ''
    assert why(cached(workspace, '--timeout', 9)) == 'its time limit changed'
    assert 'TERM=x' in cached(workspace, '--env', 'TERM=x').output_of('S.a')
    assert 'AUTH=(unset)' in workspace.run(env=dict.fromkeys(names, '1')).output_of('S.a')


@pytest.mark.parametrize(
    ('steps', 'reason'),
    [
        ('fail', 'it did not pass'),
        ('skip', 'none of its cases passed'),
        ('touch=left', 'it leaves left'),
        (step('sleep 99 &'), 'it leaks a process'),
        (step('cat /proc/uptime'), 'it reads /proc/uptime'),
        (step('cat /proc/1/comm'), 'it reaches the processes of the machine'),
    ],
)
def test_what_is_never_replayed(workspace, steps, reason):
    workspace.scripted(f'S.a {steps}')
    assert all(why(cached(workspace)).endswith(reason) for _ in range(2))


def test_a_server_of_its_own_is_no_input_and_any_other_is(workspace):
    code = 'import socket as s; own = s.create_server(("127.0.0.1", 0)); s.create_connection({})'
    workspace.scripted(f'S.a {python(code.format("own.getsockname()"))}')
    assert [bool(why(cached(workspace))) for _ in range(2)] == [True, False]
    with socket.create_server(('127.0.0.1', 0)) as outside:
        port = outside.getsockname()[1]
        address = f'("127.0.0.1", {port})'
        workspace.scripted(f'S.a {python(code.format(address))}')
        assert why(cached(workspace)).endswith(f'it reaches TCP 127.0.0.1:{port}')
    assert cached(workspace).code == 1


def test_a_file_that_it_makes_and_removes_must_not_be_there(workspace):
    workspace.scripted(f'S.a {step("mktemp -d; set -C; echo >lock && rm lock")}')
    assert [bool(why(cached(workspace))) for _ in range(2)] == [True, False]
    workspace.write('lock', '')
    assert cached(workspace).code == 1


def test_an_override_and_some_options_always_run(workspace):
    workspace.scripted('S.a', 'S.b')
    cached(workspace)
    for words in (['--repeat', 1], ['--repeat', 2], ['--mode', 'registered']):
        assert why(cached(workspace, *words))
    assert 'OBSERVE' in why(cached(workspace, env={'GTEST_EXPLORER_OBSERVE': '0'}))
    workspace.scripted('S.a', 'S.b', overrides=[{'match': 'S.b', 'cache': False}])
    assert [why(cached(workspace)) for _ in range(2)] == [
        'an override has `cache: false` for S.b'
    ] * 2


def test_a_case_that_has_failed_with_the_same_inputs_is_flaky(workspace):
    """The test's verdict comes from the explorer's command line, which is no input."""
    fails = step("! grep -qa html /proc/$(cut -d' ' -f4 /proc/$PPID/stat)/cmdline")
    workspace.scripted(f'S.a {fails}')
    assert [bool(why(cached(workspace))) for _ in range(2)] == [True, False]
    assert workspace.run('--html', 'r').code == 1
    assert all('has also gone wrong' in why(cached(workspace)) for _ in range(2))
    workspace.scripted('S.a absent=tried', 'exit shell=rm%20-f%20tried')
    workspace.write('tried', '')
    assert workspace.run('--retries', 1).results['S.a']['flaky']
    assert [why(cached(workspace)) for _ in range(2)] == ['S.a has been flaky'] * 2


def test_a_failure_under_observation_is_checked_without_it(workspace):
    workspace.scripted(f'S.a {step("printenv GITHUB_SHA")}')
    answer = cached(workspace, env={'GITHUB_SHA': 'abc'})
    assert (answer.code, answer.results['S.a']['flaky']) == (0, True)
    assert why(cached(workspace, env={'GITHUB_SHA': 'abc'})).endswith('only when it was observed')


def test_a_fixture_runs_and_what_it_leaves_is_an_input(workspace):
    workspace.write('data', 'good')
    workspace.cmake(
        'add_test(make cp ../data made)\nadd_test(use grep good made)\n'
        'set_tests_properties(make PROPERTIES FIXTURES_SETUP made)\n'
        'set_tests_properties(use PROPERTIES FIXTURES_REQUIRED made)'
    )
    assert [cached(workspace, 'use').code for _ in range(2)] == [0, 0]
    workspace.write('data', 'bad')
    assert cached(workspace, 'use').statuses['use'] == 'failed'


def test_changed_rests_on_the_same_passes(workspace):
    workspace.scripted('S.a')
    cached(workspace)
    assert workspace.run('--changed').code == 5
    workspace.scripted('S.b')
    time.sleep(0.03)
    assert workspace.run('--changed').code == 0
    assert why(cached(workspace)) == ''


def test_a_ros_node_and_a_pytest_suite_are_replayed(workspace, monkeypatch, tmp_path):
    monkeypatch.setenv('ROS_HOME', str(tmp_path / 'ros_home'))
    workspace.write(
        'src/arm/test_node.py',
        'import os, rclpy\nfrom rcl_interfaces.msg import Log\n'
        'def test_talks(tmp_path):\n'
        '    (tmp_path / "map").write_text("office")\n'
        '    rclpy.init(); rclpy.shutdown(); del os.environ["ROS_LOG_DIR"]\n'
        '    rclpy.init(); node, heard = rclpy.create_node("arm"), []\n'
        '    node.create_subscription(Log, "said", heard.append, 1)\n'
        '    publisher = node.create_publisher(Log, "said", 1)\n'
        '    while not heard: publisher.publish(Log()); rclpy.spin_once(node, timeout_sec=0.1)\n',
    )
    test = f'"{sys.executable}" -m pytest "{workspace.root}/src/arm/test_node.py"'
    workspace.cmake(f'add_test(node {test})', package='arm')
    assert [why(cached(workspace)) for _ in range(2)] == ['no pass of it is remembered', '']


def forget_everything(tmp_path):
    for name in ('XDG_CACHE_HOME', 'XDG_STATE_HOME'):
        shutil.rmtree(tmp_path / name)


def test_a_shared_folder_serves_another_machine_and_holds_no_value(workspace, tmp_path):
    workspace.scripted('S.a sleep=50 env=TOKEN')
    shared, env = ['--shared-cache', tmp_path / 'store'], {'TOKEN': 'hunter2'}
    assert why(cached(workspace, *shared, env=env)) and not (tmp_path / 'store').exists()
    assert why(cached(workspace, *shared, '--publish', env=env)) == ''
    entries = sorted((tmp_path / 'store').iterdir())
    assert not any(b'hunter2' in zlib.decompress(each.read_bytes()) for each in entries)
    forget_everything(tmp_path)
    assert workspace.run(*shared, env=env).results['S.a']['cached']
    assert workspace.call('show', '--json', '--slowest').json['slowest'][0]['duration'] == 0
    sound = {each: each.read_bytes() for each in entries}
    other = b'["ab",1,[["S.b","passed",0,"",[]]],[],true,""]'
    for damage in (b'', b'junk', zlib.compress(b'{"a":1}'), zlib.compress(other)):
        for entry in entries:
            forget_everything(tmp_path)
            entry.write_bytes(damage)
            answer = cached(workspace, *shared, env=env)
            assert (answer.code, bool(why(answer)), len(answer.problems)) == (0, True, 1)
            entry.write_bytes(sound[entry])


def test_a_miss_in_a_shared_folder_is_explained(workspace, tmp_path):
    workspace.scripted('S.a')
    shared = ['--shared-cache', tmp_path / 'store']
    (warning,) = cached(workspace, *shared).problems
    assert 'there is no such folder' in warning['message']
    assert cached(workspace, *shared, '--publish').problems == []
    forget_everything(tmp_path)
    assert 'these variables' in why(cached(workspace, *shared, env={'MAP': 'office'}))
    workspace.scripted('S.a sleep=1')
    assert 'but with other files' in why(cached(workspace, *shared))


def test_a_store_that_never_answers_costs_one_wait_and_one_warning(workspace):
    workspace.scripted('S.a', 'S.b', 'S.c', mode='case')
    with socket.create_server(('127.0.0.1', 0)) as silent:
        url = f'http://127.0.0.1:{silent.getsockname()[1]}'
        answer = workspace.run('--shared-cache', url, '--publish')
    assert (answer.code, [p['severity'] for p in answer.problems]) == (0, ['warning'])


def test_a_url_with_a_password_is_refused_without_repeating_it(workspace):
    workspace.scripted('S.a')
    answer = workspace.run('--shared-cache', 'http://ci:hunter2@127.0.0.1:9/')
    assert answer.code == 2 and 'hunter2' not in answer.text
    assert workspace.run('--publish').code == 2


def test_the_local_store_keeps_to_its_limit(workspace, tmp_path):
    workspace.scripted(*(f'S.c{n}' for n in range(9)), mode='case', cache_megabytes=0.002)
    assert cached(workspace).code == 0
    sizes = [each.stat().st_size for each in tmp_path.glob('XDG_CACHE_HOME/*/passes/*')]
    assert 0 < sum(sizes) <= 0.002 * 2**20


def test_through_a_server(workspace, start_server):
    workspace.scripted('S.a')
    start_server()
    first, again = (cached(workspace, '--server', '/gtest_explorer') for _ in range(2))
    assert (why(first), why(again)) == ('no pass of it is remembered', '')
    assert again.results['S.a']['cached_from'] == first.events('run_finished')[0]['run_id']
