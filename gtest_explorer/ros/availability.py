"""Says what is missing when ROS or our interfaces are not there, as after a pip install."""

import importlib

from gtest_explorer.errors import UsageError


def require_ros() -> None:
    try:
        importlib.import_module('gtest_explorer.srv')
        importlib.import_module('rclpy')
    except ImportError as error:
        raise UsageError(
            f'this needs ROS 2 and the interfaces of gtest_explorer ({error}). pip cannot build '
            'them: source ROS, clone gtest_explorer under src/ of a workspace, run '
            '`colcon build`, and source install/setup.bash'
        ) from None
