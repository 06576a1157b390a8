"""Start a server and the explorer panel. Closing the panel stops both."""

import os
from pathlib import Path

from launch import LaunchDescription
from launch.actions import IncludeLaunchDescription, OpaqueFunction, Shutdown
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch_ros.actions import Node

from gtest_explorer.system.domains.environment import discovery_variables


def start_panel(context):
    given = context.launch_configurations
    server = '/'.join(filter(None, (given['namespace'].strip('/'), given['name'])))
    return [
        Node(
            package='gtest_explorer',
            executable='gui',
            arguments=['--server', server],
            additional_env=discovery_variables(os.environ, remote=given['remote'] == 'true'),
            on_exit=Shutdown(),
        )
    ]


def generate_launch_description():
    server = PythonLaunchDescriptionSource(str(Path(__file__).with_name('server.launch.py')))
    return LaunchDescription(
        [IncludeLaunchDescription(server), OpaqueFunction(function=start_panel)]
    )
