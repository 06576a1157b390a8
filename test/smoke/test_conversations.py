"""Replays recorded conversations. RECORD=1 records the answers again."""

import json
import os
from pathlib import Path

import pytest
from recorder import Recorder

from gtest_explorer.ros.spinning import spinning_node

CONVERSATIONS = sorted(Path(__file__).with_name('conversations').glob('*.jsonl'))


@pytest.mark.parametrize('file', CONVERSATIONS, ids=lambda file: file.stem)
def test_the_server_answers_as_recorded(file, workspace, start_server):
    opening, *recorded = map(json.loads, file.read_text().splitlines())
    # In isolation a crash would get a stack, which differs between machines.
    workspace.scripted(*opening['cases'], concurrency=1, ros_isolation=False)
    with spinning_node('recorder') as node:
        recorder = Recorder(node, workspace)
        start_server()
        answered = recorder.record([line for line in recorded if 'call' in line])
    if os.environ.get('RECORD') == '1':
        file.write_text(''.join(f'{json.dumps(line)}\n' for line in (opening, *answered)))
        pytest.skip('recorded')
    assert answered == recorded
