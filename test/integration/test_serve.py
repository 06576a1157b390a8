"""`serve --stdio`, as an editor uses it."""

import json
import os
import subprocess

import pytest

from support.python_packages import add_python_package, colcon_build
from support.workspace import is_alive, wait_until


class Editor:
    def __init__(self, workspace):
        self.process = subprocess.Popen(
            [*workspace.command, 'serve', '--stdio'],
            cwd=workspace.root,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        self.heard = []

    def send(self, **message):
        self.write(json.dumps({'jsonrpc': '2.0', **message}).encode())

    def write(self, content):
        self.process.stdin.write(b'Content-Length: %d\r\n\r\n%b' % (len(content), content))
        self.process.stdin.flush()

    def until(self, is_wanted):
        while True:
            length = int(self.process.stdout.readline().split()[1])
            self.heard.append(json.loads(self.process.stdout.read(length + 2)))
            if is_wanted(self.heard[-1]):
                return self.heard[-1]

    def answer(self):
        return self.until(lambda each: 'method' not in each)

    def call(self, method, **params):
        self.send(id='a', method=method, params=params)
        return self.answer()

    def statuses(self):
        events = (e for each in self.heard for e in each.get('params', {}).get('events', ()))
        return {e['id']: e['status'] for e in events if e['event'] == 'case_finished'}


@pytest.fixture
def editor(workspace):
    opened = []
    yield lambda: opened.append(Editor(workspace)) or opened[-1]
    for each in opened:
        each.process.communicate()
        assert each.process.returncode == 0


def test_it_lists_runs_and_tells_of_a_new_build(workspace, editor):
    workspace.scripted('S.good', 'S.bad fail')
    client = editor()
    (tree,) = client.call('list')['result']['tree']
    target = tree['children'][0]['children'][0]
    assert (target['id'], '"p/t::S.bad"' in json.dumps(target)) == ('p/t', True)
    assert client.call('run', ids=['p/t'])['result'] == {'exit_code': 1, 'stale': False}
    assert client.statuses() == {'p/t::S.good': 'passed', 'p/t::S.bad': 'failed'}
    workspace.scripted('S.good', 'S.bad', 'S.new')
    client.until(lambda each: each.get('method') == 'changed')
    assert client.call('run', options={'failed': True, 'timeout': 5})['result']['exit_code'] == 0
    assert client.call('run', options={'failed': True})['result']['exit_code'] == 5
    assert client.call('diagnose', patterns=['S.new'], budget=1)['result']['failures'] == 0


def test_bad_requests_get_errors_and_it_goes_on(workspace, editor):
    workspace.scripted('S.good')
    client = editor()
    for content, code in {b'{': -32700, b'[]': -32600}.items():
        client.write(content)
        assert client.answer()['error']['code'] == code
    assert client.call('fly')['error']['code'] == -32601
    for params in ({'ids': 'p/t'}, {'ids': ['p/u']}, {'options': {'wrapper': 'sh'}}):
        assert client.call('run', **params)['error']['code'] == -32602
    assert client.call('run')['result']['exit_code'] == 0


def test_a_run_can_be_cancelled_and_ends_with_the_input(workspace, editor):
    workspace.scripted('S.hangs pid hang')
    client = editor()
    client.send(id=1, method='run')
    wait_until(workspace.log)
    client.send(method='$/cancelRequest', params={'id': 1})
    assert client.answer()['result']['exit_code'] == 130
    client.send(id=2, method='watch')
    wait_until(lambda: len(workspace.log()) == 2)
    client.process.communicate()
    assert not any(map(is_alive, workspace.log()))


def test_the_verdict_of_what_the_editor_launches_comes_back(workspace, editor):
    add_python_package(workspace, 'arm', {'test/test_arm.py': 'def test_fails(): assert 5 == 6'})
    colcon_build(workspace)
    client = editor()
    assert 'Python Debugger' in client.call('debug', adapters=['gdb'])['error']['message']
    client.send(id=1, method='debug', params={'adapters': ['debugpy']})
    asked = client.until(lambda each: each.get('method') == 'launch')
    wanted = asked['params']['configuration']
    env = {
        name: value for name, value in (os.environ | wanted['env']).items() if value is not None
    }
    argv = [wanted['python'], *wanted['pythonArgs'], '-m', wanted['module'], *wanted['args']]
    client.send(id=asked['id'], result=subprocess.call(argv, cwd=wanted['cwd'], env=env))
    assert client.answer()['result']['exit_code'] == 1
    assert client.statuses() == {'arm/pytest::test/test_arm.py::test_fails': 'failed'}
    assert '"expected": "6", "actual": "5"' in json.dumps(client.heard)
