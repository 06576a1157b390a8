"""The installed server, driven over real DDS."""

import shutil
import signal
from contextlib import ExitStack

import pytest

from gtest_explorer.errors import ExplorerError, NothingSelected, UsageError
from gtest_explorer.options import RunOptions, Selection
from gtest_explorer.results import RunState, Status
from gtest_explorer.ros.client import connect
from gtest_explorer.ros.runs import MAX_ACTIVE_RUNS
from gtest_explorer.ros.updates import OutputUpdate, ResultsUpdate, StatusUpdate
from support.server import NAME
from support.workspace import finish, is_alive, wait_until


@pytest.fixture
def new_client(domain):
    """A function that connects a client, which keeps all updates in `heard`."""
    with ExitStack() as stack:

        def new(name=NAME):
            client = stack.enter_context(connect(name))
            client.heard = []
            client.listen(client.heard.append)
            wait_until(lambda: client.catalog)
            return client

        yield new


@pytest.fixture
def serve(workspace, start_server, new_client):
    def serve(*cases, **settings):
        workspace.scripted(*cases, **settings)
        serve.server = start_server()
        return new_client()

    return serve


def heard(client, kind):
    return [update for update in client.heard if isinstance(update, kind)]


def run(client, *patterns, wait=True, **options):
    return client.wait(client.run(Selection(patterns), RunOptions(**options), wait=wait))


def ids(client):
    return [case.id for case in client.wait(client.discover()).cases]


def final_status(client, run_id):
    def ended():
        return [
            n for n in heard(client, StatusUpdate) if n.run_id == run_id and n.summary.has_ended
        ]

    return wait_until(ended)[0].summary


def test_two_clients_see_a_run_and_a_late_one_catches_up(serve, new_client):
    first, second = serve('S.a print=hello', 'S.b print=clue fail=wrong'), new_client()
    assert ids(first) == ['p/t::S.a', 'p/t::S.b']
    summary = run(first)
    assert summary.counts == {Status.PASSED: 1, Status.FAILED: 1}
    for client in (first, second):
        assert final_status(client, summary.run_id).exit_code == 1
        wait_until(lambda c=client: sum(len(n.results) for n in heard(c, ResultsUpdate)) == 2)
        wait_until(lambda c=client: 'hello' in [n.output.text for n in heard(c, OutputUpdate)])
    late = new_client()
    assert len(late.wait(late.get_run()).results) == 2
    assert 'clue' in late.wait(late.get_output(summary.run_id, 'p/t::S.b')).output


def test_bad_requests_are_refused_with_the_reason(serve):
    client = serve('S.a log')
    with pytest.raises(UsageError, match='no case or target has the id'):
        client.wait(client.run(Selection(ids=('p/t::S.a', '/bin/true'))))
    with pytest.raises(NothingSelected, match='typo'):
        run(client, 'typo')
    assert not client.wait(client.cancel('nonsense'))
    assert client.wait(client.get_run('nonsense')) is None


def test_a_short_run_overtakes_a_long_one_and_cancel_ends_that(serve, workspace):
    cases = [f'Long.c{n} log sleep=300' for n in range(400)]
    client = serve(*cases, 'Short.a', concurrency=1, mode='case')
    long = run(client, 'Long', wait=False)
    wait_until(workspace.log)
    assert run(client, 'Short').exit_code == 0
    assert client.wait(client.cancel(long.run_id))
    summary = final_status(client, long.run_id)
    assert (summary.state, summary.done) == (RunState.CANCELLED, 400)
    assert summary.counts[Status.CANCELLED] > 0


def test_runs_share_the_limit_and_the_locks(serve, workspace):
    overrides = [{'match': '*', 'lock': 'arm'}]
    client = serve('S.a log=in sleep=200 log=out', overrides=overrides, concurrency=4)
    waiting = [client.run(wait=True) for _ in range(3)]
    assert [client.wait(each).exit_code for each in waiting] == [0] * 3
    assert workspace.log() == ['in', 'out'] * 3


def test_services_answer_among_waiting_calls_and_too_many_runs_are_refused(serve):
    client = serve('S.a flood=50 hang')
    waiting = [client.run(wait=True) for _ in range(MAX_ACTIVE_RUNS)]
    with pytest.raises(ExplorerError, match=f'limit of {MAX_ACTIVE_RUNS}'):
        run(client)
    assert ids(client) == ['p/t::S.a']
    assert client.wait(client.cancel())
    assert {client.wait(each).state for each in waiting} == {RunState.CANCELLED}


def test_services_answer_during_a_discovery(serve, workspace):
    client = serve('S.a')
    workspace.script('listing log await=go', 'S.a', 'S.new')
    refreshed = client.discover(refresh=True)
    wait_until(workspace.log)
    assert not client.wait(client.cancel())
    assert client.wait(client.get_history(runs=1)).runs == ()
    assert not refreshed.done()
    workspace.write('go', '')
    assert len(client.wait(refreshed).cases) == 2


def test_a_run_sees_a_rebuild_at_once_while_another_is_active(serve, workspace):
    client = serve('S.a', 'Slow.a log await=go', concurrency=2, mode='executable')
    revision = client.catalog.revision
    waiting = client.run(Selection(('Slow',)), wait=True)
    wait_until(workspace.log)
    workspace.script('S.a', 'S.new fail')
    workspace.install('scripted', name='t')
    assert run(client, 'S.*').counts == {Status.PASSED: 1, Status.FAILED: 1}
    wait_until(lambda: client.catalog.revision > revision)
    assert client.catalog.changed_targets == ('p/t',)
    workspace.write('go', '')
    assert client.wait(waiting).exit_code == 0


def test_it_follows_a_clean_rebuild_and_keeps_good_settings(workspace, start_server, new_client):
    workspace.script('S.a')
    workspace.cmake('add_test(t ${BIN}/t)', package='arm')
    start_server()
    client = new_client()
    shutil.rmtree(workspace.root / 'build')
    wait_until(lambda: ids(client) == [])
    workspace.cmake('add_test(t ${BIN}/t)', package='arm')
    wait_until(lambda: ids(client) == ['arm/t::S.a'])
    workspace.write('gtest_explorer.yaml', 'exclud: [src]')
    (problem,) = wait_until(lambda: client.wait(client.discover()).problems)
    assert 'the previous settings still apply' in problem.message
    assert (run(client).exit_code, ids(client)) == (1, ['arm/t::S.a'])


def test_tests_stay_out_of_the_servers_domain(serve, domain):
    client = serve('S.a env=ROS_DOMAIN_ID fail')
    output = client.wait(client.get_output(run(client).run_id, 'p/t::S.a')).output
    assert int(output.split()[0].partition('=')[2]) != domain


@pytest.mark.parametrize('number', [signal.SIGINT, signal.SIGTERM])
def test_a_signal_cancels_publishes_and_leaves_no_process(serve, workspace, number):
    client = serve('S.a child=setsid pid hang')
    started = run(client, wait=False)
    wait_until(lambda: len(workspace.log()) == 2)
    assert serve.server.stop(number) == 0
    assert final_status(client, started.run_id).state is RunState.CANCELLED
    wait_until(lambda: not any(map(is_alive, workspace.log())))


def test_a_killed_server_is_an_error_and_its_results_survive(workspace, start_server):
    workspace.scripted('S.a', 'S.b pid hang', concurrency=1, mode='case')
    server = start_server()
    process = workspace.start('run', '--server', NAME)
    wait_until(workspace.log)
    wait_until(lambda: workspace.call('show', '--json').json['results'])
    server.stop(signal.SIGKILL)
    answer = finish(process)
    assert (answer.code, 'does not answer' in answer.stderr) == (1, True)
    assert not is_alive(workspace.log()[0])
    start_server()
    stored = workspace.call('show', '--json', '--server', NAME).json
    assert (stored['state'], stored['counts']['passed']) == ('unfinished', 1)


def test_ctrl_c_cancels_the_remote_run(workspace, start_server):
    workspace.scripted('S.a pid hang')
    start_server()
    process = workspace.start('run', '--json', '--server', NAME)
    wait_until(workspace.log)
    process.send_signal(signal.SIGINT)
    answer = finish(process)
    assert (answer.code, answer.statuses) == (130, {'S.a': 'cancelled'})
    assert not is_alive(workspace.log()[0])


def test_a_stalled_client_stalls_no_test_and_loses_no_result(workspace, start_server):
    cases = (f'S.c{n} print={"x" * 500}' for n in range(600))
    workspace.scripted('S.first log await=go', *cases, mode='case', concurrency=2)
    start_server()
    process = workspace.start('run', '--json', '--server', NAME)
    wait_until(workspace.log)
    process.send_signal(signal.SIGSTOP)
    workspace.write('go', '')
    wait_until(lambda: workspace.call('show', '--json').json['state'] == 'finished')
    process.send_signal(signal.SIGCONT)
    assert list(finish(process).statuses.values()) == ['passed'] * 601


def test_servers_share_a_graph_and_their_parameters_are_read_only(
    workspace, start_server, new_client
):
    from rcl_interfaces.srv import SetParameters
    from rclpy.parameter import Parameter

    workspace.scripted('S.a')
    workspace.write('other.yaml', f'executables: [{workspace.script("S.b", name="u")}]')
    start_server()
    start_server('-r', '__ns:=/robot', '-r', '__node:=tests', '-p', 'config:=other.yaml')
    assert ids(new_client()) == ['p/t::S.a']
    client = new_client('/robot/tests')
    assert ids(client) == ['p/u::S.b']
    setter = client._node.create_client(SetParameters, '/robot/tests/set_parameters')
    assert setter.wait_for_service(60)
    change = Parameter('config', value='evil.yaml').to_parameter_msg()
    (result,) = setter.call(SetParameters.Request(parameters=[change])).results
    assert not result.successful


def test_bad_settings_stop_the_server_with_a_message(workspace, start_server):
    workspace.write('gtest_explorer.yaml', 'mod: case')
    server = start_server()
    assert server.process.wait(60) == 2
    assert 'did you mean mode?' in server.log


def test_the_node_runs_the_kinds_of_its_parameter_and_counts_the_rest(workspace, start_server):
    workspace.script('S.a')
    workspace.cmake('add_test(t ${BIN}/t)\nadd_test(script sh -c false)')
    start_server('-p', 'kinds:=other')
    listing = workspace.list('--server', NAME).json
    assert [(t['kind'], t['labels']) for t in listing['targets']] == [('other', [])]
    assert listing['left_out'] == {'gtest': 1}
    answer = workspace.run('--server', NAME)
    assert answer.statuses == {'script': 'failed'}
    assert answer.events('run_finished')[0]['left_out'] == {'gtest': 1}
    assert workspace.run('--server', NAME, '--all').statuses == {
        'S.a': 'passed',
        'script': 'failed',
    }
