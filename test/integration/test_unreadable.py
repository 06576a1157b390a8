"""What we are not allowed to look at is a problem, and never an absence."""

import pytest


@pytest.fixture
def two_packages(workspace, unprivileged):
    workspace.script('S.good')
    workspace.cmake('add_test(t ${BIN}/t)', package='good')
    workspace.script('S.bad fail', name='u')
    workspace.write('src/bad/sub/CMakeLists.txt', 'add_test(u env ${BIN}/private/u)')
    workspace.cmake('add_subdirectory(sub)', package='bad')
    (workspace.root / 'bin/private').mkdir()
    (workspace.root / 'bin/u').rename(workspace.root / 'bin/private/u')
    workspace.write('install/setup.bash', '')


@pytest.mark.parametrize(
    'path',
    [
        'src/bad',
        'src/bad/package.xml',
        'build/bad',
        'build/bad/CMakeCache.txt',
        'build/bad/CTestTestfile.cmake',
        'build/bad/sub',
        'build/bad/sub/CTestTestfile.cmake',
        'bin/private',
        'bin/private/u',
        'install',
    ],
)
def test_an_unreadable_path_fails_the_run_and_is_named(workspace, two_packages, path):
    (workspace.root / path).chmod(0)
    answer = workspace.run()
    (workspace.root / path).chmod(0o755)
    errors = [p['message'] for p in answer.problems if p['severity'] == 'error']
    assert any(path in each and 'Permission denied' in each for each in errors), answer.text
    assert (answer.statuses['S.good'], answer.code) == ('passed', 1)


def test_an_unknown_package_fails_the_run(workspace, two_packages):
    assert workspace.run('--packages-select', 'good', 'typo').code == 1
