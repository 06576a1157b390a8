"""Gets the scenarios' tools, and checks the explorer on the one project that they all build."""

import fcntl
import hashlib
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from support.programs import REPOSITORY

PROJECT = Path(__file__).with_name('project')
TOOLS = REPOSITORY / '.dev' / 'compat'
EXPECTED = {
    'Plain.passes': 'passed',
    'Plain.fails': 'failed',
    'Plain.crashes': 'crashed',
    'Plain.exitsEarly': 'errored',
    'Plain.skips': 'skipped',
    'Plain.DISABLED_off': 'skipped',
    'Plain.größe': 'passed',
    'BrakeDeathTest.dies': 'passed',
    'All/Joint.turns/0': 'passed',
    'All/Joint.turns/1': 'failed',
    'Limits/0.hold': 'passed',
    'Suite.first': 'passed',
    'Suite.second': 'passed',
}
_OF_OUR_ROS = ('AMENT_', 'CMAKE_PREFIX', 'COLCON_', 'LD_LIBRARY', 'PYTHONPATH', 'PYTEST_', '_ROS_')


def require(*programs):
    for program in programs:
        if not shutil.which(program):
            (pytest.fail if os.environ.get('CI') else pytest.skip)(f'{program} is not installed')


def without_ros():
    """The changes that take the development ROS out of the environment."""
    gone = [name for name in os.environ if name.startswith(_OF_OUR_ROS)]
    path = [each for each in os.get_exec_path() if not each.startswith(str(REPOSITORY))]
    changes = dict.fromkeys([*gone, 'GTEST_EXPLORER_WHEEL_ROS', 'ROS_DISTRO'])
    return changes | {'PATH': ':'.join(path)}


def call(*words, cwd=None, env=None):
    merged = {n: value for n, value in {**os.environ, **(env or {})}.items() if value is not None}
    subprocess.run([*map(str, words)], cwd=cwd, env=merged, check=True, stdin=subprocess.DEVNULL)


def kept(name, pins, make):
    """Return a folder that `make` has filled, once for these pins."""
    folder = TOOLS / f'{name}-{hashlib.sha256(repr(pins).encode()).hexdigest()[:8]}'
    TOOLS.mkdir(parents=True, exist_ok=True)
    with (TOOLS / f'{folder.name}.lock').open('w') as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / 'complete').exists():
            shutil.rmtree(folder, ignore_errors=True)
            make(folder)
            (folder / 'complete').touch()
    return folder


def from_conda(*pins):
    require('micromamba')
    create = ('micromamba', 'create', '--quiet', '--yes', '--channel', 'conda-forge')
    env = without_ros() | {'XDG_CACHE_HOME': None}
    return kept('conda', pins, lambda to: call(*create, '--prefix', to, *pins, env=env))


def from_pip(*pins):
    install = ('python', '-m', 'pip', 'install', '--quiet', '--no-deps')
    return kept('pip', pins, lambda to: call(*install, '--target', to, *pins))


def clone(destination):
    """A git repository of the working tree, uncommitted changes included."""
    lines = (REPOSITORY / '.gitignore').read_text().split()
    ignored = shutil.ignore_patterns('.git', *(Path(line).name for line in lines))
    shutil.copytree(REPOSITORY, destination, symlinks=True, ignore=ignored)
    identity = ('-c', 'user.name=compat', '-c', 'user.email=compat@gtest-explorer.example')
    for words in (['init', '--quiet'], ['add', '--all'], ['commit', '--quiet', '--message=all']):
        call('git', *identity, *words, cwd=destination)
    return destination


def build_with_cmake(workspace, *options, cmake='cmake', configuration='Debug'):
    shutil.copytree(PROJECT, workspace.root, dirs_exist_ok=True)
    call(cmake, '-B', 'build', '-DDISCOVERY_MODE=POST_BUILD', *options, cwd=workspace.root)
    call(cmake, '--build', 'build', '--config', configuration, cwd=workspace.root)


def check(workspace, *flags, env=None):
    """The same verdicts in one process and in many, and no hidden fault is green."""
    listing = workspace.list('--group-by', 'namespace', *flags, env=env)
    cases = {case['name']: case for case in listing.json['cases']}
    assert (listing.problems, cases['hold']['namespace']) == ([], 'arm')
    assert (Path(cases['fails']['file']).is_file(), cases['fails']['line']) == (True, 6)
    for mode in ('executable', 'case'):
        answer = workspace.run('--mode', mode, *flags, env=env)
        assert (answer.statuses, answer.problems, answer.code) == (EXPECTED, [], 1)
        assert 'last words' in answer.results['Plain.crashes']['output']
        assert answer.results['Plain.fails']['failures'][0]['line'] == 6


def check_hidden_faults(workspace, *faults):
    for fault in faults:
        for mode in ('executable', 'case'):
            answer = workspace.run('Suite.*', '--mode', mode, env={'FAULT': fault})
            assert answer.code == 1, (fault, mode)
            assert 'skipped' not in answer.statuses.values(), (fault, mode)
