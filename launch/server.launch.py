"""Start the gtest_explorer server, visible on this machine only unless remote:=true."""

import os

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from gtest_explorer.ros.launching import SERVER_ARGUMENTS
from gtest_explorer.system.domains.environment import discovery_variables


def start_server(context):
    given = context.launch_configurations
    parameters = {
        'workspaces': ParameterValue(given['workspaces'], value_type=str),
        'config': ParameterValue(given['config'], value_type=str),
        'kinds': ParameterValue(given['kinds'], value_type=str),
        'concurrency': int(given['concurrency']),
        'allow_build': given['allow_build'] == 'true',
        'remote': given['remote'] == 'true',
    }
    return [
        Node(
            package='gtest_explorer',
            executable='server',
            name=given['name'],
            namespace=given['namespace'],
            parameters=[parameters],
            additional_env=discovery_variables(os.environ, remote=given['remote'] == 'true'),
            output='screen',
        )
    ]


def generate_launch_description():
    arguments = [DeclareLaunchArgument(**argument) for argument in SERVER_ARGUMENTS]
    return LaunchDescription([*arguments, OpaqueFunction(function=start_server)])
