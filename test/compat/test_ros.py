"""colcon's other install layouts, a staged install, the Jazzy wheels, and a real network."""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from ament_index_python import get_package_prefix
from toolbox import PROJECT, build_with_cmake, call, check, clone, from_conda, require, without_ros

from support.programs import REPOSITORY
from support.workspace import Workspace, finish

pytestmark = pytest.mark.skipif(
    not os.environ.get('GTEST_EXPLORER_WHEEL_ROS'), reason='a sourced ROS cannot be swapped'
)


def in_shell(*scripts):
    """The words that run a command after sourcing those scripts."""
    sources = ''.join(f'source {shlex.quote(str(script))} && ' for script in scripts)
    return 'bash', '-c', f'{sources}exec "$@"', 'bash'


def add_project(workspace):
    shutil.copytree(PROJECT, workspace.root / 'src/robot')
    workspace.manifest('robot')


def build(shell, workspace, *flags, env=None):
    options = ('--cmake-args', '-DWITH_AMENT=ON', '--no-warn-unused-cli')
    call(*shell, 'colcon', 'build', *flags, *options, cwd=workspace.root, env=env)


def jazzy_on_python_3_10():
    folder = REPOSITORY / '.dev/jazzy/python'
    env = without_ros() | {'PYTHON': str(from_conda('python=3.10', 'pyyaml=5.4.1') / 'bin/python')}
    script = 'root=$1; source "$root/tools/environment.sh"; WHEELS=jazzy enter_environment'
    call('bash', '-ec', script, 'bash', REPOSITORY, env=env)
    return folder


@pytest.mark.timeout(1800)
def test_a_clone_under_src_gives_everything_on_jazzy_in_a_merged_install(workspace):
    ros, flags = f'{jazzy_on_python_3_10()}/setup.bash', ['--merge-install']
    # By default colcon has make wait for an idle machine, which the other tests prevent.
    env = without_ros() | {'MAKEFLAGS': f'-j{os.cpu_count()}'}
    # colcon's setup scripts cannot call a Python whose path has a space.
    env['COLCON_PYTHON_EXECUTABLE'] = os.environ['COLCON_PYTHON_EXECUTABLE']
    clone(workspace.root / 'src/gtest_explorer')
    add_project(workspace)
    build(in_shell(ros), workspace, *flags, env=env)
    shell = in_shell(ros, workspace.root / 'install/setup.bash')
    check(Workspace(workspace.root, (*shell, 'colcon', 'gtest-explore')), env=env)
    chosen = ('--packages-select', 'gtest_explorer', '--ctest-args', '-R', 'smoke')
    told = ('--return-code-on-test-failure', '--event-handlers', 'console_direct+')
    call(*shell, 'colcon', 'test', *flags, *told, *chosen, cwd=workspace.root, env=env)
    assert (
        workspace.root / 'build/gtest_explorer/test_results/gtest_explorer/smoke.xunit.xml'
    ).exists()


def test_a_symlink_install(workspace):
    """./dev installs the explorer itself in this way."""
    add_project(workspace)
    build((), workspace, '--symlink-install')
    check(Workspace(workspace.root, ('colcon', 'gtest-explore')))


def test_a_staged_install_holds_everything_and_takes_no_coverage_flags(workspace, tmp_path):
    """As bloom's Debian packages are built."""
    source, prefix = clone(tmp_path / 'clone'), '/opt/ros/staged'
    flags = f'-DCMAKE_INSTALL_PREFIX={prefix}', '-DCMAKE_C_FLAGS=--coverage', '-DBUILD_TESTING=OFF'
    call('cmake', '-S', source, '-B', built := tmp_path / 'build', '-GNinja', *flags)
    call(
        'cmake', '--build', built, '--target', 'install', env={'DESTDIR': str(tmp_path / 'stage')}
    )
    for folder in (source, built):
        shutil.rmtree(folder)
    staged = tmp_path / f'stage{prefix}'
    (package,) = staged.glob('lib/*/site-packages/gtest_explorer')
    (compiled,) = package.glob('cli/__pycache__/main.*.pyc')
    assert os.fsencode(tmp_path) not in compiled.read_bytes()
    assert [b'.gcda' in each.read_bytes() for each in package.glob('system/*.so')] == [False] * 2
    build_with_cmake(workspace)
    installed = Workspace(workspace.root, (sys.executable, str(staged / 'bin/gtest-explore')))
    check(
        installed,
        '--workspace',
        workspace.root,
        env=without_ros() | {'PYTHONPATH': str(package.parent)},
    )


@pytest.mark.parametrize('remote', ['false', 'true'])
def test_the_server_joins_the_networks_discovery_only_if_it_is_remote(workspace, remote):
    """In a network of its own, so that nothing leaves this machine."""
    require('ip')
    if subprocess.call([*(namespace := ('unshare', '--map-root-user', '--net')), 'true']):
        pytest.skip('this machine allows no network namespace')
    workspace.scripted('S.a')
    network = 'ip link add v0 type veth peer name v1; ip address add 10.9.0.1/24 dev v0; '
    network += 'for each in lo v0 v1; do ip link set $each up; done; exec "$@"'
    server = Path(get_package_prefix('gtest_explorer'), 'lib/gtest_explorer/server')
    process = Workspace(workspace.root, (*namespace, 'sh', '-ec', network, 'sh', server)).start(
        '--ros-args', '-p', f'remote:={remote}', env={'ROS_AUTOMATIC_DISCOVERY_RANGE': None}
    )
    try:
        assert any(str(workspace.root) in line for line in process.stderr)
        groups = Path(f'/proc/{process.pid}/net/igmp').read_text()
    finally:
        process.terminate()
        finish(process)
    # That is 239.255.0.1, on which DDS discovers; `lo` comes first.
    assert ('0100FFEF' in groups.partition('\tv')[2]) == (remote == 'true'), groups
