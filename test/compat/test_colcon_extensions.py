"""The verb beside the extensions that people add to colcon. colcon-mixin is in every tier."""

import os

from toolbox import from_pip

EXTENSIONS = (
    *('colcon-alias==0.1.1', 'colcon-clean==0.2.1', 'scantree==0.0.4', 'filelock==3.13.1'),
    *('colcon-override-check==0.0.1', 'colcon-installed-package-information==0.2.1'),
    *('colcon-rerun==0.1.1', 'colcon-ros-domain-id-coordinator==0.2.4'),
    'colcon-top-level-workspace==0.1.0',
)


def test_the_verb_works_beside_other_extensions(workspace, tmp_path):
    workspace.script('S.a', 'S.b fail')
    workspace.cmake('add_test(t ${BIN}/t)', package='arm')
    workspace.command = ('colcon', 'gtest-explore')
    path = f'{from_pip(*EXTENSIONS)}:{os.environ["PYTHONPATH"]}'
    env = {'PYTHONPATH': path, 'COLCON_HOME': str(tmp_path / 'colcon')}
    answer = workspace.run('--packages-up-to', 'arm', '-j', 1, env=env)
    assert (answer.statuses, answer.code) == ({'S.a': 'passed', 'S.b': 'failed'}, 1)
    assert '1 target' in workspace.call(env=env).stdout
