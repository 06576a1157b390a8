"""The installed server as a process, on a ROS domain of the test's own."""

import os
import signal
import subprocess
from contextlib import contextmanager
from pathlib import Path

from ament_index_python import get_package_prefix

from gtest_explorer.system.domains.leases import DomainPool, domain_of

NAME = '/gtest_explorer'


@contextmanager
def private_domain(monkeypatch):
    # The low ones are those that the tests under test will lease.
    lease = DomainPool().lease({domain_of(os.environ), *range(60 + os.getpid() % 25)})
    monkeypatch.setenv('ROS_DOMAIN_ID', str(lease.domain))
    try:
        yield lease.domain
    finally:
        lease.release()


class ServerProcess:
    def __init__(self, workspace, *ros_arguments):
        program = Path(get_package_prefix('gtest_explorer'), 'lib/gtest_explorer/server')
        self._log = workspace.root.parent / f'server-{id(self)}.log'
        with self._log.open('w') as log:
            self.process = subprocess.Popen(
                [program, '--ros-args', *ros_arguments],
                cwd=workspace.root,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=subprocess.STDOUT,
            )

    @property
    def log(self):
        return self._log.read_text()

    def stop(self, number=signal.SIGINT):
        """Return the exit code."""
        self.process.send_signal(number)
        try:
            return self.process.wait(60)
        finally:
            self.process.kill()
