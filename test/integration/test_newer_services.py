"""What the services with named options add to the node."""

import pytest

import gtest_explorer.msg as msg
import gtest_explorer.srv as srv
from gtest_explorer.errors import UsageError
from gtest_explorer.ros.client import connect
from support.c_projects import build_plain_project, c_test
from support.server import NAME
from support.workspace import wait_until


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
    assert (answer.statuses, 'Building one of p' in answer.stderr) == ({'C.fresh': 'passed'}, True)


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
