"""pip installs, without ROS and outside the checkout, on the oldest and the newest Python."""

import sys

import pytest
from toolbox import build_with_cmake, call, check, clone, from_conda, without_ros

from support.programs import REPOSITORY
from support.workspace import Workspace

# What Ubuntu 22.04 ships. Its PyYAML has no wheel for its Python, so conda brings that.
JAMMY = (
    *('argcomplete==1.8.1', 'json5==0.9.6', 'jsonschema==3.2.0', 'lxml==4.8.0', 'rich==11.2.0'),
    *(
        'regex==2021.11.10',
        'setuptools==59.6.0',
        'colcon-core==0.21.3',
        'colcon-test-result==0.3.8',
    ),
    *('pytest==6.2.5', 'hypothesis==6.36.0', 'pytest-timeout==2.1.0'),
)


def install(python, folder, *requirements):
    """Return the changes to the environment that a user of this install has."""
    env = without_ros()
    call(python, '-m', 'venv', '--system-site-packages', folder, env=env)
    call(folder / 'bin/python', '-m', 'pip', 'install', '--quiet', *requirements, env=env)
    return env | {'PATH': f'{folder}/bin:{env["PATH"]}'}


@pytest.fixture
def wheel(tmp_path):
    """Made from a source distribution, so that this must be complete too."""
    source = clone(tmp_path / 'clone')
    call(sys.executable, 'setup.py', '--quiet', 'sdist', '--dist-dir', tmp_path, cwd=source)
    (sdist,) = tmp_path.glob('*.tar.gz')
    call(sys.executable, '-m', 'pip', 'wheel', '--quiet', '--no-deps', sdist, cwd=tmp_path)
    return next(tmp_path.glob('*.whl'))


def test_a_git_url_on_the_newest_python(workspace, tmp_path):
    url = f'git+file://{clone(tmp_path / "clone")}'
    env = install(from_conda('python=3.15.1') / 'bin/python', tmp_path / 'venv', url)
    build_with_cmake(workspace)
    workspace.settings(timeout=30)
    check(workspace, env=env)
    check(Workspace(workspace.root, ('colcon', 'gtest-explore')), env=env)
    server = Workspace(workspace.root, ('gtest-explore-server',)).call(env=env)
    for answer in (server, workspace.list('--server', 'any', env=env)):
        assert (answer.code, '`colcon build`' in answer.stderr) == (2, True)


def test_a_wheel_on_python_3_10_with_the_libraries_of_ubuntu_22_04(wheel, tmp_path):
    python = from_conda('python=3.10', 'pyyaml=5.4.1') / 'bin/python'
    env = install(python, tmp_path / 'venv', wheel, *JAMMY)
    assert list(tmp_path.glob('venv/lib/*/site-packages/gtest_explorer/system/fork_shim*.so'))
    tests = REPOSITORY / 'test'
    chosen = [
        'unit',
        *(f'integration/test_{n}.py' for n in ('terminal', 'run_options', 'history', 'pytest')),
        'integration/test_forking_python.py',
    ]
    # That argcomplete cannot write its answers to a file, which is how the test reads them.
    flags = ('-q', '-p', 'no:cacheprovider', '-k', 'not tab_completes')
    call(tmp_path / 'venv/bin/pytest', *flags, *(tests / n for n in chosen), cwd=tmp_path, env=env)
