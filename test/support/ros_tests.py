"""A package whose pytest tests use real rclpy."""

from support.python_packages import add_python_package, colcon_build

PREAMBLE = """\
import os, time
import rclpy
from rcl_interfaces.msg import Log
from rcl_interfaces.srv import ListParameters
from rclpy.qos import qos_profile_sensor_data

rclpy.init()
talker, listener = rclpy.create_node('talker'), rclpy.create_node('listener')
"""


def ros_package(workspace, tests):
    add_python_package(workspace, 'arm', {'test/test_arm.py': PREAMBLE + tests})
    colcon_build(workspace)
