"""The cases inside a launch test: with launch_testing if it is here, and from a recording.

With RECORD=1, the recording is made anew.
"""

import importlib.util
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from gtest_explorer.frameworks.judge import judge
from gtest_explorer.frameworks.pytest.invocation import LAUNCH_TEST, PythonMonitor, steered
from gtest_explorer.jobs import Cause, Ending, Job, Policy
from gtest_explorer.model import Command
from support.c_projects import edit
from support.catalogs import make_target

TALK = Path(__file__).with_name('inner') / 'talk.py'
RECORDING = TALK.with_suffix('.jsonl')
EXPECTED = {
    'Active.test_starts[left]': 'passed',
    'After.test_codes[left]': 'passed',
    'Active.test_starts[right]': 'passed',
    'After.test_codes[right]': 'failed',
}
CRASH = 'the node driver-3 was killed by SIGSEGV'
needs_launch = pytest.mark.skipif(
    not importlib.util.find_spec('launch_testing'), reason='launch_testing is not installed'
)


@pytest.fixture(params=['launch_testing.launch_test', 'pytest'])
def talking(workspace, request):
    workspace.write('test_talk.py', TALK.read_text())
    workspace.cmake(
        f'add_test(NAME talk COMMAND {sys.executable} -m {request.param} test_talk.py '
        'WORKING_DIRECTORY ${CMAKE_SOURCE_DIR})'
    )
    return workspace


def by_name(answer):
    return {name.rpartition('::')[2]: result for name, result in answer.results.items()}


@needs_launch
def test_each_inner_test_is_a_case_and_a_crashed_node_is_named(talking):
    assert {case['line'] for case in talking.list().json['cases']} == {22, 30}
    results = by_name(talking.run())
    assert {name: result['status'] for name, result in results.items()} == EXPECTED
    bad = results['After.test_codes[right]']
    assert (bad['message'], bad['failures'][0]['line']) == (CRASH, 31)
    assert '--- driver-3 ---\nright is up' in bad['output']
    assert 'nodes/driver-3.log' in [each['name'] for each in bad['artifacts']]
    alone = talking.run('*test_codes?left?')
    assert (alone.code, list(by_name(alone))) == (0, ['After.test_codes[left]'])


@needs_launch
def test_a_node_runs_under_gdb(talking):
    words = ('debug', '*test_starts?left?', '--node')
    commands = ('--', '-batch', '-ex', 'catch exec', '-ex', 'run', '-ex', 'continue')
    assert 'Catchpoint 1 (exec' in talking.call(*words, 'driver', *commands).text
    refused = talking.call(*words, 'pilot')
    assert (refused.code, 'no node is named pilot' in refused.text) == (1, True)


def test_a_recording_gives_the_same_verdicts(tmp_path):
    if os.environ.get('RECORD'):
        plain = Command(sys.executable, (*LAUNCH_TEST, TALK.name), str(TALK.parent), os.environ)
        command = steered(plain, tmp_path)
        subprocess.run([command.program, *command.args], cwd=command.cwd, env=command.env)
        lines = (tmp_path / 'records.jsonl').read_text().replace(f'{TALK.parent}/', '')
        RECORDING.write_text(re.sub(r'/[^"]*/site-packages/', '', lines))
    target = make_target('p/talk', *EXPECTED)
    monitor = PythonMonitor(job := Job(target, target.cases, Policy()), tmp_path)
    shutil.copy(RECORDING, tmp_path / 'records.jsonl')
    monitor.trace.close()
    results = judge(job, monitor.finish(Ending(Cause.EXITED, 1))).results
    assert {each.id.partition('::')[2]: each.status.value for each in results} == EXPECTED
    assert (results[-1].message, results[-1].failures[0].line) == (CRASH, 31)


def test_the_time_of_a_launch_outside_its_cases_counts_to_the_first(tmp_path):
    names = ['T.first', 'T.second']
    records = [{'event': 'begin'}]
    for name in names:
        records += {'event': 'start', 'name': name}, {'event': 'end', 'status': 'passed'}
    records += [{'event': 'launch_ended', 'names': ['T.unchosen', *names], 'seconds': 15}]
    records += [{'event': 'finish', 'abandoned': []}]
    (tmp_path / 'records.jsonl').write_text(''.join(f'{json.dumps(r)}\n' for r in records))
    target = make_target('p/talk', *names)
    monitor = PythonMonitor(job := Job(target, target.cases, Policy()), tmp_path)
    results = judge(job, monitor.finish(Ending(Cause.EXITED))).results
    assert [each.duration for each in results] == [15, 0]


@needs_launch
def test_a_launch_that_is_slow_to_get_ready_makes_its_first_case_long(talking):
    ready = 'launch_testing.actions.ReadyToTest()'
    edit(
        talking,
        'test_talk.py',
        ready,
        f'launch.actions.TimerAction(period=1.0, actions=[{ready}])',
    )
    assert by_name(talking.run('*left*'))['Active.test_starts[left]']['duration'] >= 1
