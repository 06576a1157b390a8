"""What is kept from a bad case, and what is said about a hang."""

import os
import re
from pathlib import Path

from lxml import etree

from gtest_explorer.execution.evidence.files import MOST_FILES
from support.ros_tests import ros_package

HANGS = """
def test_hangs():
    twin = rclpy.create_node('talker')
    talker.create_publisher(Log, 'scan', qos_profile_sensor_data)
    listener.create_subscription(Log, 'scan', print, 10)
    talker.create_publisher(Log, 'cmd_vel', 10)
    listener.create_subscription(Log, 'cmd_vell', print, 10)
    talker.create_publisher(Log, 'fine', 10)
    listener.create_subscription(Log, 'fine', print, qos_profile_sensor_data)
    listener.get_logger().info('waiting for a plan')
    listener.create_client(ListParameters, 'plan').wait_for_service()
"""


def shell(command):
    return 'shell=' + command.replace('%', '%25').replace(' ', '%20')


def keep(name, text='x'):
    return shell(f'echo {text} > "$GTEST_EXPLORER_ARTIFACTS/{name}"')


def kept(result):
    return {each['name']: Path(each['path']).read_text() for each in result['artifacts']}


def test_a_hang_is_explained_by_its_ros_graph(workspace):
    ros_package(workspace, HANGS)
    (result,) = workspace.run('--timeout', 4).results.values()
    assert result['status'] == 'timed_out'
    assert sorted(each for each in result['message'].split('\n') if each.startswith('ROS: ')) == [
        'ROS: 2 nodes are named /talker',
        'ROS: on the topic /scan, the QoS policy reliability does not match: the publisher '
        '/talker has best_effort, and the subscriber /listener needs reliable',
        'ROS: the service /plan has the client /listener, but no server',
        'ROS: the topic /cmd_vell has the subscriber /listener, but no publisher; '
        'there is one on /cmd_vel',
    ]
    assert 'in test_hangs' in result['message']
    files = kept(result)
    assert '/fine [rcl_interfaces/msg/Log]: publisher /talker' in files.pop('ros_graph.txt')
    assert any('waiting for a plan' in text for text in files.values())


def test_a_bad_case_keeps_its_files_and_every_report_links_them(workspace, tmp_path):
    forged = 'print=[[ATTACHMENT|/etc/passwd]]'
    link = shell('ln -s /etc/passwd "$GTEST_EXPLORER_ARTIFACTS/link"')
    workspace.scripted(f'S.good {keep("a")}', f'S.bad {keep("a b", "map")} {link} {forged} fail')
    answer = workspace.run('--mode', 'case', '--junit', 'r.xml', '--html', 'r.html')
    assert (kept(answer.results['S.good']), kept(answer.results['S.bad'])) == (
        {},
        {'a b': 'map\n'},
    )
    (stored,) = (tmp_path / 'XDG_STATE_HOME').rglob('a b')
    assert f'kept: {stored}\n' in workspace.call('show').stdout
    printed = etree.parse(workspace.root / 'r.xml').findtext('.//system-out')
    (attached,) = re.findall(r'\[\[ATTACHMENT\|(.*?)]]', printed)
    assert (workspace.root / attached).read_text() == 'map\n'
    assert 'r.html.artifacts/1/a%20b' in (workspace.root / 'r.html').read_text()
    assert (workspace.root / 'r.html.artifacts/1/a b').exists()


def test_too_many_files_are_named_and_left_out(workspace):
    many = shell(f'cd "$GTEST_EXPLORER_ARTIFACTS"; touch $(seq {MOST_FILES}); truncate -s 1G big')
    workspace.scripted(f'S.bad {many} fail')
    files = kept(workspace.run().results['S.bad'])
    assert (len(files), f'big ({2**30} bytes)' in files['left_out.txt']) == (MOST_FILES + 1, True)


def test_artifacts_go_when_their_run_has_gone(workspace, tmp_path):
    workspace.scripted(f'S.bad {keep("a")} fail')
    first = Path(workspace.run().results['S.bad']['artifacts'][0]['path'])
    second = Path(workspace.run().results['S.bad']['artifacts'][0]['path'])
    assert first.exists()
    for file in (tmp_path / 'XDG_STATE_HOME').rglob('*.sqlite3*'):
        file.unlink()
    workspace.run()
    assert not first.exists() and not second.exists()


def test_a_ros_log_folder_is_private_unless_one_is_chosen(workspace):
    workspace.script('S.a env=ROS_LOG_DIR')
    workspace.cmake('add_test(t ${BIN}/t)', package='arm')
    assert os.environ['ROS_LOG_DIR'] not in workspace.run().output_of('S.a')
    workspace.settings(env={'ROS_LOG_DIR': '/chosen'})
    assert workspace.run().output_of('S.a').split() == ['ROS_LOG_DIR=/chosen']


def test_stacks_come_unasked_for_three_crashes_and_only_in_isolation(workspace):
    workspace.script(*(f'S.c{n} log crash' for n in range(4)))
    properties = 'set_tests_properties(t PROPERTIES WORKING_DIRECTORY ${BIN}/..)'
    workspace.cmake(f'add_test(t ${{BIN}}/t)\n{properties}', package='arm')
    assert workspace.run('S.c0', '--no-ros-isolation').statuses == {'S.c0': 'crashed'}
    assert workspace.log() == ['S.c0']
    results = workspace.run('--mode', 'executable').results.values()
    assert sum('\n#' in each['message'] for each in results) == 3
