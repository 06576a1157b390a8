"""A launch_testing test of the server's launch file. `launch_test` and `colcon test` run it."""

import os
import sys
import tempfile
import unittest
from pathlib import Path

import launch_testing
import launch_testing.actions
import launch_testing.asserts
from ament_index_python import get_package_share_directory
from launch import LaunchDescription
from launch.actions import IncludeLaunchDescription
from launch.launch_description_sources import PythonLaunchDescriptionSource

from gtest_explorer.options import Selection
from gtest_explorer.results import Status
from gtest_explorer.ros.client import connect
from gtest_explorer.system.domains.leases import DomainPool, domain_of

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from support.workspace import Workspace, is_alive, wait_until

FOLDER = tempfile.TemporaryDirectory()
WORKSPACE = Workspace(Path(FOLDER.name, 'a workspace'))
LEASE = DomainPool().lease({domain_of(os.environ)})


def generate_test_description():
    os.environ.update(ROS_DOMAIN_ID=str(LEASE.domain), ROS_AUTOMATIC_DISCOVERY_RANGE='LOCALHOST')
    os.environ.update(XDG_CACHE_HOME=FOLDER.name, XDG_STATE_HOME=FOLDER.name)
    if os.environ.get('ROS_DISTRO') == 'humble':
        os.environ['ROS_LOCALHOST_ONLY'] = '1'
    WORKSPACE.scripted('Quick.a', 'Quick.b fail', 'Slow.a pid hang')
    file = Path(get_package_share_directory('gtest_explorer'), 'launch', 'server.launch.py')
    arguments = {'workspaces': str(WORKSPACE.root), 'concurrency': '3', 'namespace': 'robot'}
    server = IncludeLaunchDescription(
        PythonLaunchDescriptionSource(str(file)), launch_arguments=arguments.items()
    )
    return LaunchDescription([server, launch_testing.actions.ReadyToTest()])


class TestRunning(unittest.TestCase):
    def test_a_run_uses_the_launch_arguments(self, proc_output):
        proc_output.assertWaitFor('found 3 cases', timeout=60)
        with connect('/robot/gtest_explorer') as client:
            summary = client.wait(client.run(Selection(('Quick',)), wait=True))
            client.wait(client.run(Selection(('Slow',))))
        self.assertEqual(summary.counts, {Status.PASSED: 1, Status.FAILED: 1})
        self.assertEqual(summary.slots, 3)
        wait_until(WORKSPACE.log)


@launch_testing.post_shutdown_test()
class TestShutdown(unittest.TestCase):
    def test_the_server_exits_cleanly_and_leaves_no_process(self, proc_info):
        launch_testing.asserts.assertExitCodes(proc_info)
        self.assertFalse(is_alive(WORKSPACE.log()[0]))
