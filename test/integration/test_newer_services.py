"""What the services with named options add to the node."""

import pytest

import gtest_explorer.msg as msg
import gtest_explorer.srv as srv
from gtest_explorer.errors import ExplorerError, NothingSelected, UsageError
from gtest_explorer.options import Selection
from gtest_explorer.ros.client import connect
from support.c_projects import build_plain_project, c_test
from support.server import NAME
from support.workspace import finish, wait_until


def test_a_server_builds_only_if_it_is_allowed_to(workspace, start_server):
    build_plain_project(workspace)
    workspace.write('test/one.c', c_test('fresh'))
    start_server('-r', '__node:=builder', '-p', 'allow_build:=true')
    start_server()
    refused = workspace.call('run', '--server', NAME, '--build')
    assert (refused.code, 'allow_build' in refused.stderr) == (2, True)
    with connect() as client:
        assert client.wait(client.get_stale()) == {'p/one': 'test/one.c'}
    answer = workspace.run('--server', 'builder', '--build', '--regex', 'fresh')
    assert (answer.statuses, 'Building p' in answer.stderr) == ({'C.fresh': 'passed'}, True)


def test_kinds_reports_the_log_and_what_no_request_may_ask(workspace, start_server):
    workspace.cmake('add_test(script sh -c false)')
    server = start_server()
    assert workspace.run('--server', NAME, '--all').statuses == {'script': 'failed'}
    assert workspace.list('--server', NAME, '--all', '--failed').ids == ['p/script::script']
    assert f'serving {workspace.root}' in server.log
    wait_until(lambda: 'finished in' in server.log and 'run --all' in server.log)
    with connect() as client:
        assert '"script"' in client.wait(client.export())
        assert list(client.wait(client.get_commands()).values()) == ['gtest-explore run --all']
        for name, value in (
            ('wrapper', 'sh'),
            ('env', 'A=b'),
            ('coverage', 'x'),
            ('retries', 'x'),
        ):
            request = srv.Start.Request(options=[msg.Option(name=name, value=value)])
            assert not client.wait(client._call('start', request)).accepted
        with pytest.raises(UsageError):
            client.wait(client.export('nonsense'))


def test_a_name_that_two_servers_have_is_refused(workspace, start_server):
    workspace.scripted('S.a log')
    servers = start_server(), start_server()
    wait_until(lambda: all('servers are named' in each.log for each in servers))
    answer = workspace.call('run', '--server', NAME)
    assert (answer.code, '2 servers are named' in answer.stderr, workspace.log()) == (2, True, [])


def test_a_request_keeps_its_sets_of_ids_and_a_case_has_its_story(workspace, start_server):
    workspace.scripted('S.a', 'S.b fail=wrong')
    start_server()
    with connect() as client:
        for selection, total in (
            (Selection(only_cases=frozenset(['p/t::S.b'])), 1),
            (Selection(only_targets=frozenset(['p/t'])), 2),
        ):
            assert client.wait(client.run(selection, wait=True)).total == total
        with pytest.raises(NothingSelected):
            client.wait(client.run(Selection(only_targets=frozenset())))
    show = 'show', '--json', '--case', 'S.b'
    story = workspace.call(*show, '--server', NAME).json
    assert (len(story['verdicts']), story) == (2, workspace.call(*show).json)


def test_a_discovery_does_not_change_the_environment_of_a_run(workspace, start_server):
    workspace.scripted('S.a log await=go', 'S.b env=MAP', setup_scripts=['setup.sh'])
    workspace.write('setup.sh', 'export MAP=old')
    start_server()
    run = workspace.start('run', '--json', '--server', NAME, '--mode', 'registered', '--repeat', 2)
    wait_until(workspace.log)
    workspace.write('setup.sh', 'export MAP=new')
    assert workspace.list('--server', NAME).code == 0
    workspace.write('go', '')
    assert set(finish(run).output_of('S.b').split()) == {'MAP=old'}
    assert workspace.run('--server', NAME).output_of('S.b') == 'MAP=new\n'


def test_what_a_kind_leaves_out_reaches_a_client(workspace, start_server):
    workspace.script('S.a')
    workspace.cmake('add_test(t ${BIN}/t)\nadd_test(script sh -c false)')
    start_server()
    flags = '--server', NAME, '--kind', 'gtest'
    assert workspace.list(*flags).json['left_out'] == {'other': 1}
    (ending,) = workspace.run(*flags).events('run_finished')
    assert (ending['left_out'], ending['notes']) == ({'other': 1}, [])


def test_a_request_can_be_cancelled_while_it_waits_for_a_discovery(workspace, start_server):
    workspace.scripted('listing log await=go', 'S.a touch=ran')
    start_server()
    with connect() as client:
        wait_until(workspace.log)
        run = client.run(wait=True)
        wait_until(lambda: client.wait(client.cancel()))
        workspace.write('go', '')
        with pytest.raises(ExplorerError, match='cancelled'):
            client.wait(run)
    assert not (workspace.root / 'ran').exists()
