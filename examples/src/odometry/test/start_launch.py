import unittest

import launch
import launch_testing


def generate_test_description():
    driver = launch.actions.ExecuteProcess(cmd=['sh', '-c', 'echo ready; exec sleep 60'])
    return launch.LaunchDescription([driver, launch_testing.actions.ReadyToTest()])


class Start(unittest.TestCase):
    def test_the_driver_says_that_it_is_ready(self, proc_output):
        proc_output.assertWaitFor('ready', stream='stdout')
