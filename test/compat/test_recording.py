"""`run --record`, read back with the mcap library."""

import importlib
import os

from rcl_interfaces.msg import Log
from rclpy.serialization import deserialize_message
from toolbox import from_pip

from support.ros_tests import ros_package

TALKS = """
def talk():
    publisher = talker.create_publisher(Log, 'scan', 10)
    while not publisher.get_subscription_count():
        time.sleep(0.01)
    time.sleep(0.5)
    for line in range(3):
        publisher.publish(Log(line=line))
    time.sleep(0.2)

def test_passes():
    talk()

def test_fails():
    talk()
    assert False
"""


def test_a_bad_process_keeps_a_bag_of_its_topics(workspace, monkeypatch):
    ros_package(workspace, TALKS)
    assert 'pip install mcap' in workspace.call('run', '--record').stderr
    folder = from_pip('mcap==1.3.0', 'lz4==4.4.4', 'zstandard==0.23.0')
    results = workspace.run(
        '--record', '--mode', 'case', env={'PYTHONPATH': f'{os.environ["PYTHONPATH"]}:{folder}'}
    ).results
    assert results['test/test_arm.py::test_passes']['artifacts'] == []
    paths = {a['name']: a['path'] for a in results['test/test_arm.py::test_fails']['artifacts']}
    monkeypatch.syspath_prepend(folder)
    with open(paths['topics.mcap'], 'rb') as file:
        reader = importlib.import_module('mcap.reader').make_reader(file)
        messages = list(reader.iter_messages(topics=['/scan']))
        assert reader.get_header().profile == 'ros2'
    assert [deserialize_message(each.data, Log).line for *_, each in messages] == [0, 1, 2]
    assert b'MSG: builtin_interfaces/Time' in messages[0][0].data
