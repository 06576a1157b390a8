"""`diagnose`, and `debug --after`."""

import shlex
import signal

from support.server import NAME
from support.workspace import finish, wait_until

# Fails if shells spin beside it. A real race would make a race of this test too.
CALM = """pid=$$
while pid=$(cut -d' ' -f4 /proc/$pid/stat) && [ $pid -gt 1 ]; do
  [ $(cat /proc/[0-9]*/stat | grep -c "(sh) R $pid ") -lt 3 ] || exit 1
done"""


def diagnose(workspace, *arguments):
    answer = workspace.call('diagnose', '--json', *arguments)
    assert answer.code == 0, answer.text
    return answer.json


def reproduces(workspace, found):
    words = shlex.split(found['reproduce'])[1:]
    events = workspace.call(*words, '--json').events('case_finished')
    return any(each['id'] == found['id'] and each['status'] == 'failed' for each in events)


def test_always_and_never(workspace):
    workspace.scripted('S.good', 'S.bad fail')
    workspace.run('S.good')
    before = workspace.call('show', '--json', '--runs', '--slowest').json
    found = diagnose(workspace, 'S.bad')
    assert (found['cause'], found['failures'], found['tries']) == ('always', 20, 20)
    assert diagnose(workspace, 'S.good')['cause'] == 'not_reproduced'
    assert workspace.call('show', '--json', '--runs', '--slowest').json == before
    assert reproduces(workspace, found)


def test_one_failure_in_five_is_flaky_wherever_it_first_shows(workspace):
    workspace.scripted('S.first', 'S.a every=5 fail')
    for earlier in range(5):
        workspace.write('count', 'x' * earlier)
        found = diagnose(workspace, 'S.a')
        assert (found['cause'], found['culprits']) == ('flaky', [])
        assert 0 < found['failures'] < found['tries'] / 2
    assert reproduces(workspace, found)


def test_two_culprits_among_600_take_about_a_hundred_processes(workspace):
    cases = [f'S.c{n}' + {77: ' set=a', 431: ' set=b'}.get(n, '') for n in range(600)]
    workspace.scripted(*cases, 'S.victim if=a if=b fail', 'main log')
    found = diagnose(workspace, 'victim')
    assert (found['cause'], found['culprits']) == ('order', ['p/t::S.c77', 'p/t::S.c431'])
    assert len(workspace.log()) < 100
    assert reproduces(workspace, found)


def test_a_case_that_passes_only_after_another(workspace):
    workspace.scripted('S.a', 'S.helper set=a', 'S.b', 'S.needy unless=a fail')
    found = diagnose(workspace, 'needy')
    assert (found['cause'], found['culprits']) == ('order', ['p/t::S.helper'])
    assert reproduces(workspace, found)


def test_a_shuffled_failure_reruns_is_diagnosed_and_can_be_debugged(workspace):
    workspace.scripted('S.victim if=a fail', 'S.b', 'S.c', 'S.spoiler set=a')
    printed = workspace.call('run', '--until-fail', '--shuffle', 3).stdout
    rerun = shlex.split(printed.partition('rerun: ')[2].splitlines()[0])
    assert rerun == shlex.split(
        workspace.call('show').stdout.partition('rerun: ')[2].split('\n')[0]
    )
    assert workspace.run(*rerun[2:]).statuses['S.victim'] == 'failed'
    told = workspace.call('diagnose', 'victim').stdout
    assert 'fails after p/t::S.spoiler in' in told
    debug = shlex.split(told.partition('Debug ')[2])
    assert 'FAIL [' in workspace.call(*debug[1:], '--', '-batch', '-ex', 'run').stdout


def test_a_neighbour_and_the_lock_that_cures_it(workspace):
    # Started together, the victim would always be over before the port is taken.
    mine = workspace.script('S.victim absent=port')
    hog = 'S.hog sleep=100 claim=port sleep=150 release=port'
    entries = [mine, workspace.script('S.harmless', hog, name='u')]
    workspace.settings(executables=entries)
    found = diagnose(workspace, 'victim')
    assert (found['cause'], found['culprits']) == ('parallel', ['p/u::S.hog'])
    assert reproduces(workspace, found)
    cure = found['sentence'].partition('setting: ')[2]
    workspace.write('gtest_explorer.yaml', f'executables: {entries}\n{cure}')
    assert workspace.run('--repeat', 3, '--mode', 'case').code == 0


def test_a_case_that_fails_only_with_busy_cpus(workspace):
    workspace.write('calm', CALM)
    workspace.scripted('S.tight shell=sh%20calm')
    found = diagnose(workspace, 'tight')
    assert (found['cause'], '--busy-cpus' in found['reproduce']) == ('load', True)
    assert reproduces(workspace, found)


def test_a_registered_script_that_fails_on_one_middleware(workspace):
    for name in ('rmw_a', 'rmw_b'):
        workspace.write(f'more/share/ament_index/resource_index/rmw_typesupport/{name}', '')
    workspace.write('check', 'test "$RMW_IMPLEMENTATION" != rmw_b')
    workspace.cmake('add_test(script sh ${CMAKE_SOURCE_DIR}/check)')
    workspace.settings(env={'AMENT_PREFIX_PATH': str(workspace.root / 'more')})
    found = diagnose(workspace, 'script')
    assert found['cause'] == 'rmw'
    assert found['sentence'].endswith('fails on rmw_b, and passes on rmw_a.')
    assert reproduces(workspace, found)


def test_it_reports_what_it_has_when_stopped(workspace):
    workspace.scripted('S.a log sleep=200 fail')
    assert not diagnose(workspace, 'S.a', '--budget', 1)['confirmed']
    before = len(workspace.log())
    process = workspace.start('diagnose', 'S.a', '--json')
    wait_until(lambda: len(workspace.log()) > before + 1)
    process.send_signal(signal.SIGINT)
    answer = finish(process)
    assert (answer.code, answer.json['cause'], answer.json['confirmed']) == (130, 'always', False)


def test_it_works_through_a_server(workspace, start_server):
    workspace.scripted('S.spoiler set=a', 'S.victim if=a fail')
    start_server()
    answer = workspace.call('diagnose', 'victim', '--json', '--server', NAME)
    assert (answer.json['culprits'], 'Trying alone' in answer.stderr) == (['p/t::S.spoiler'], True)
    assert reproduces(workspace, answer.json)
