"""A real Dask scheduler and worker processes, on loopback."""

import fcntl
import hashlib
import os
import subprocess
import sys

from support.programs import REPOSITORY
from support.workspace import wait_until


def dask_folder():
    """Install the pinned Dask once, apart from all else, and return its folder."""
    pins = REPOSITORY / 'requirements/cluster.txt'
    key = hashlib.sha256(pins.read_bytes() + sys.version.encode()).hexdigest()[:12]
    folder = REPOSITORY / '.dev' / f'dask-{key}'
    with folder.with_suffix('.lock').open('w') as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            partial = folder.with_suffix('.partial')
            pip = [sys.executable, '-m', 'pip', 'install', '--quiet', '--no-deps', '--upgrade']
            subprocess.run([*pip, '--target', partial, '-r', pins], check=True)
            partial.rename(folder)
    return folder


class DaskCluster:
    """Dask must be on PYTHONPATH."""

    def __init__(self, folder, host='127.0.0.1', *options, behind=()):
        self.file = folder / 'scheduler.json'
        self._folder = folder
        self._processes = []
        listening = '--host', host, '--port', '0', '--dashboard-address', '127.0.0.1:0'
        self.scheduler = self._start('scheduler', *listening, *options, behind=behind)
        wait_until(lambda: self.file.exists() and self.file.read_text().endswith('}'))

    def add_workers(self, count, *options, threads=1, host='127.0.0.1', nanny=False, **how):
        """Return their processes, once they have joined."""
        words = (
            '--host',
            host,
            '--nanny' if nanny else '--no-nanny',
            '--nthreads',
            str(threads),
            *options,
        )
        words += '--dashboard-address', '127.0.0.1:0', '--local-directory', str(self._folder)
        workers = [self._start('worker', *words, **how) for _ in range(count)]
        for each in workers:
            wait_until(lambda w=each: w.poll() is not None or 'Registered to' in w.log.read_text())
            assert each.poll() is None, each.log.read_text()
        return workers

    def close(self):
        for process in self._processes:
            process.kill()
            process.wait()

    def _start(self, role, *words, behind=(), env=None):
        log = self._folder / f'{role}-{len(self._processes)}.log'
        command = [sys.executable, '-m', f'distributed.cli.dask_{role}', '--no-dashboard', *words]
        with log.open('w') as output:
            process = subprocess.Popen(
                [*behind, *command, '--scheduler-file', self.file],
                cwd=self._folder,
                env={**os.environ, **(env or {})},
                stdout=output,
                stderr=output,
            )
        process.log = log
        self._processes.append(process)
        return process
