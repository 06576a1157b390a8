"""`--build`, `--changed` and stale builds, in a workspace that colcon builds."""

import re

import pytest

from support.c_projects import c_test, edit, shell, write_packages


@pytest.mark.parametrize('layout', ['', '--merge-install --symlink-install'])
def test_an_edit_reaches_its_verdict_and_the_workspace_keeps_its_choices(workspace, layout):
    def choices():
        files = [*workspace.root.glob('build/*/cmake_args.last')]
        files.append(workspace.root / 'install/.colcon_install_layout')
        return {file: file.read_text() for file in files}

    write_packages(workspace)
    # In a merged install, a package's hooks depend on what is there before it.
    shell(workspace, f'colcon build {layout} --executor sequential --cmake-args -DONE=1')
    before = choices()
    assert workspace.run('--changed').code == 0
    assert workspace.run('--build', '--changed').code == 5
    answer = workspace.run('--build')
    assert (answer.code, answer.problems, answer.stderr) == (0, [], '')

    edit(workspace, 'src/base/limits.yaml', '1', '2')
    built = re.findall(r'Starting >>> (\w+)', workspace.run('--build').stderr)
    assert built == ['base', 'top']

    workspace.write('src/top/test/top_test.c', c_test('top', 'fresh'))
    answer = workspace.run('--build', 'top/top_test')
    assert answer.statuses == {'C.top': 'passed', 'C.fresh': 'passed'}
    assert 'Building top_test of top' in answer.stderr
    assert 'Starting >>>' not in answer.stderr

    edit(workspace, 'src/base/src/value.c', 'ONE', 'ONE + 1')
    assert {each['subject'] for each in workspace.run().problems} == {'base', 'top'}
    answer = workspace.run('--build', '--packages-select', 'top')
    assert (answer.statuses['C.top'], answer.problems) == ('failed', [])
    assert choices() == before

    edit(workspace, 'src/base/src/value.c', 'ONE + 1', 'oops')
    answer = workspace.run('--build')
    assert (answer.code, answer.statuses) == (1, {'C.other': 'passed'})
    assert 'value.c:1:' in answer.problems[0]['message']
