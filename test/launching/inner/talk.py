"""The launch test that test_inner_tests.py runs. talk.jsonl is recorded from it."""

import unittest

import launch
import launch_testing
import pytest
from launch.actions import ExecuteProcess


@pytest.mark.launch_test
@launch_testing.parametrize('side', ['left', 'right'])
def generate_test_description(side):
    fate = 'exec sleep 60' if side == 'left' else 'kill -SEGV $$'
    driver = ExecuteProcess(cmd=['sh', '-c', f'echo {side} is up; {fate}'], name='driver')
    idle = ExecuteProcess(cmd=['sleep', '60'], name='idle')
    ready = launch_testing.actions.ReadyToTest()
    return launch.LaunchDescription([driver, idle, ready]), {'driver': driver}


class Active(unittest.TestCase):
    def test_starts(self, side, driver, proc_output, proc_info):
        proc_output.assertWaitFor('is up', timeout=30, stream='stdout')
        if side == 'right':
            proc_info.assertWaitForShutdown(driver, timeout=30)


@launch_testing.post_shutdown_test()
class After(unittest.TestCase):
    def test_codes(self, proc_info):
        launch_testing.asserts.assertExitCodes(proc_info, allowable_exit_codes=[0, -2])
