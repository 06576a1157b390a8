"""`--affected`, `--since`, and folders and source files as patterns."""

import pytest

from support.c_projects import build_plain_project, commit_all, edit, shell, write_packages
from support.workspace import Workspace


@pytest.fixture(scope='module')
def built(tmp_path_factory):
    """`base` and `top` share a repository, and `other` has one of its own."""
    workspace = Workspace(tmp_path_factory.mktemp('affected') / 'ws')
    write_packages(workspace)
    workspace.write('src/.gitignore', 'other\n')
    commit_all(workspace, 'src/other')
    commit_all(workspace, 'src')
    shell(workspace, 'colcon build --cmake-args -DONE=1')
    return workspace


@pytest.fixture
def packages(built):
    yield built
    shell(built, 'for each in src src/other; do git -C $each stash -qu; done')


def chosen(workspace, *arguments, **options):
    return {case['package'] for case in workspace.list(*arguments, **options).json['cases']}


@pytest.mark.parametrize(
    ('change', 'affected'),
    [
        ('true', set()),
        ('echo >>base/test/base_test.c', {'base'}),
        ('echo >>base/src/value.c', {'base', 'top'}),
        ('rm base/limits.yaml', {'base', 'top'}),
        ('git mv base/limits.yaml top/', {'base', 'top'}),
        ('touch other/map.pgm', {'other'}),
        ('touch toolchain.cmake', {'base', 'top', 'other'}),
    ],
)
def test_a_change_affects_what_it_can_reach(packages, change, affected):
    shell(packages, f'cd src; {change}')
    assert chosen(packages, '--affected') == affected


def test_explain_names_the_file(packages):
    edit(packages, 'src/base/src/value.c', 'ONE', '1')
    notes = packages.list('--affected', '--explain').json['explanation']
    assert {
        'subject': 'top/top_test',
        'text': 'affected by src/base/src/value.c, through base',
    } in notes


def test_a_folder_or_a_source_is_a_pattern(packages):
    assert chosen(packages, '.', cwd=packages.root / 'src/top') == {'top'}
    assert chosen(packages, 'src/base/test') == {'base'}
    assert chosen(packages, 'src/base/src/value.c') == {'base', 'top'}
    assert chosen(packages, '--exclude', 'src/top') == {'base', 'other'}


def test_since_takes_commits_and_no_git_means_everything(workspace):
    build_plain_project(workspace)
    assert len(workspace.list('--affected').ids) == 2
    workspace.write('.gitignore', 'build\n')
    commit_all(workspace)
    shell(workspace, 'git switch -qc topic')
    edit(workspace, 'test/two.c', '\n', '\n\n')
    commit_all(workspace)
    assert workspace.run('--affected').code == 5
    assert workspace.run('--affected', '--allow-empty').code == 0
    assert workspace.list('--since', 'main').ids == ['p/two::C.two']
    assert workspace.call('list', '--since', 'no-such-branch').code == 2


def test_an_edit_inside_a_submodule_affects_its_package(workspace):
    workspace.script('S.a')
    for name in ('arm', 'leg'):
        workspace.cmake('add_test(t ${BIN}/t)', package=name)
    workspace.write('src/arm/data/limit', '5')
    commit_all(workspace, 'src/arm/data')
    commit_all(workspace, 'src')
    assert chosen(workspace, '--affected') == set()
    workspace.write('src/arm/data/limit', '99')
    assert chosen(workspace, '--affected') == {'arm'}
