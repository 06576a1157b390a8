import shutil
import subprocess
from pathlib import Path

import pytest

from gtest_explorer.ros.launching import discovery_variables


@pytest.mark.skipif(not shutil.which('launch_test'), reason='launch_testing is not installed')
def test_the_server_launch_file(tmp_path):
    file = Path(__file__).with_name('server_launch.py')
    assert subprocess.call(['launch_test', file], cwd=tmp_path) == 0


@pytest.mark.parametrize(
    ('distribution', 'remote', 'expected'),
    [
        ('jazzy', False, ('LOCALHOST', '0', '')),
        ('humble', False, ('LOCALHOST', '1', '')),
        ('humble', True, ('SUBNET', '0', None)),
    ],
)
def test_discovery_is_local_unless_remote(monkeypatch, distribution, remote, expected):
    monkeypatch.setenv('ROS_DISTRO', distribution)
    names = 'ROS_AUTOMATIC_DISCOVERY_RANGE', 'ROS_LOCALHOST_ONLY', 'ROS_STATIC_PEERS'
    assert tuple(map(discovery_variables(remote=remote).get, names)) == expected
