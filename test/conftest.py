import os

import pytest
from hypothesis import settings

pytest.register_assert_rewrite('peers', 'recorder', 'snapshots', 'support', 'toolbox')
# Before any message is imported: some distributions read it once.
os.environ['ROS_PYTHON_CHECK_FIELDS'] = '1'
settings.register_profile('seeded', derandomize=True, deadline=None, database=None)
settings.load_profile('seeded')


@pytest.fixture(autouse=True)
def private_state(tmp_path, monkeypatch):
    """Keep each test away from the user's history, cache, temporary files and network."""
    for variable in ('XDG_CACHE_HOME', 'XDG_STATE_HOME', 'TMPDIR'):
        (tmp_path / variable).mkdir()
        monkeypatch.setenv(variable, str(tmp_path / variable))
    monkeypatch.setenv('ROS_AUTOMATIC_DISCOVERY_RANGE', 'LOCALHOST')
    if os.environ.get('ROS_DISTRO') == 'humble':
        monkeypatch.setenv('ROS_LOCALHOST_ONLY', '1')
    monkeypatch.setenv('ROS_LOG_DIR', str(tmp_path / 'ros_log'))


@pytest.fixture
def workspace(tmp_path):
    from support.workspace import Workspace

    return Workspace(tmp_path / 'ws')


@pytest.fixture
def domain(monkeypatch):
    from support.server import private_domain

    with private_domain(monkeypatch) as number:
        yield number


@pytest.fixture
def start_server(workspace, domain):
    """A function that starts a server in the workspace, given its ROS arguments."""
    from support.server import ServerProcess

    servers = []

    def start(*ros_arguments):
        servers.append(ServerProcess(workspace, *ros_arguments))
        return servers[-1]

    yield start
    for server in servers:
        server.stop()
        assert 'Traceback' not in server.log, server.log


@pytest.fixture
def unprivileged(workspace):
    """Makes the workspace's command obey file permissions, which root does not."""
    if os.geteuid() == 0:
        workspace.command = ('setpriv', '--bounding-set=-all', *workspace.command)
