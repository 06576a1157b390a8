"""Which packages and folders discovery looks at."""

import pytest

from support.workspace import Workspace

REGISTER = 'add_test(t ${BIN}/t)'


@pytest.fixture
def arm(workspace):
    workspace.script('S.a')
    workspace.cmake(REGISTER, package='arm')


@pytest.mark.parametrize('marker', ['COLCON_IGNORE', 'AMENT_IGNORE', 'CATKIN_IGNORE'])
def test_a_marker_prunes_a_subtree_with_its_build_output_and_entries(workspace, arm, marker):
    workspace.cmake(REGISTER, package='old')
    (workspace.root / 'src/attic/deep').mkdir(parents=True)
    (workspace.root / 'src/old').rename(workspace.root / 'src/attic/deep/old')
    workspace.write(f'src/attic/{marker}', '')
    workspace.settings(executables=[workspace.script('S.b', name='tied', package='old')])
    answer = workspace.list('--explain')
    assert answer.ids == ['arm/t::S.a']
    assert {'subject': 'old', 'text': f'left out: src/attic holds {marker}'} in (
        answer.json['explanation']
    )


@pytest.mark.parametrize(
    'glob', ['src/old', '**/old/**', '${workspaceFolder}/src/o*', 'build/old']
)
def test_an_exclude_glob_prunes_a_package(workspace, arm, glob):
    workspace.cmake(REGISTER, package='old')
    workspace.settings(exclude=[glob])
    assert workspace.list().ids == ['arm/t::S.a']


def test_links_and_odd_paths_are_found_once(tmp_path):
    workspace = Workspace(tmp_path / 'café [1] ws')
    workspace.script('S.a')
    workspace.cmake('add_test(t "${BIN}/t")', package='arm')
    (workspace.root / 'src/arm').rename(tmp_path / 'elsewhere')
    for name, target in (('arm', tmp_path / 'elsewhere'), ('again', 'arm'), ('loop', '.')):
        (workspace.root / 'src' / name).symlink_to(target)
    workspace.write('build/.built_by', 'colcon')
    (tmp_path / 'link').symlink_to(workspace.root)
    for folder in ('link', 'link/src/arm', 'link/build/arm'):
        answer = workspace.run(cwd=tmp_path / folder)
        assert (answer.statuses, answer.problems) == ({'S.a': 'passed'}, [])


def test_a_broken_manifest_is_a_problem_and_the_rest_works(workspace, arm):
    manifest = workspace.write('src/bad/package.xml', '<package><name>bad</package>')
    answer = workspace.run()
    assert f'{manifest}: not valid XML' in answer.problems[0]['message']
    assert (answer.statuses, answer.code) == ({'S.a': 'passed'}, 1)


@pytest.mark.parametrize('encoding', ['utf-8-sig', 'utf-16'])
def test_a_manifest_may_have_a_byte_order_mark(workspace, arm, encoding):
    manifest = workspace.root / 'src/arm/package.xml'
    manifest.write_text(manifest.read_text().replace('><', '>\r\n<'), encoding=encoding)
    assert workspace.list().ids == ['arm/t::S.a']


def test_a_manifest_cannot_read_other_files(workspace):
    secret = workspace.write('secret', 'leaked')
    doctype = f'<!DOCTYPE package [<!ENTITY name SYSTEM "file://{secret}">]>'
    workspace.write('src/bad/package.xml', f'{doctype}<package><name>&name;</name></package>')
    answer = workspace.list('--explain')
    assert 'leaked' not in answer.text
    assert answer.code == 1


def test_two_packages_with_one_name_are_a_problem(workspace, arm):
    workspace.manifest('arm', folder='copy')
    answer = workspace.run()
    assert 'src/copy/package.xml' in answer.problems[0]['message']
    assert (answer.statuses, answer.code) == ({'S.a': 'passed'}, 1)


def test_an_empty_result_says_what_to_do(workspace):
    def advice(code=5):
        answer = workspace.run()
        assert answer.code == code
        return answer.stderr

    assert '--workspace' in advice()
    workspace.manifest('arm')
    assert 'colcon build' in advice(1)
    workspace.write('build/arm/CMakeCache.txt', 'BUILD_TESTING:BOOL=OFF\n')
    assert '-DBUILD_TESTING=ON' in advice()


def test_several_workspaces_prefix_their_ids(workspace, arm, tmp_path):
    other = Workspace(tmp_path / 'other')
    other.scripted('S.b', concurrency=1)
    both = ('--workspace', workspace.root, '--workspace', other.root)
    assert workspace.list(*both).ids == ['ws:arm/t::S.a', 'other:p/t::S.b']
    answer = workspace.run(*both, 'other:p/t::S.b')
    assert answer.statuses == {'S.b': 'passed'}
    assert answer.events('run_started')[0]['slots'] == 1


def test_package_options_narrow_without_listing_the_others(workspace, arm):
    workspace.script('listing log', 'S.b', name='u')
    workspace.cmake('add_test(u ${BIN}/u)', package='leg')
    assert workspace.list('--packages-select', 'arm').ids == ['arm/t::S.a']
    assert workspace.list('--packages-skip', 'leg').ids == ['arm/t::S.a']
    assert workspace.log() == []
    assert workspace.list('--packages-select', 'typo').code == 1


def test_the_build_folder_may_have_another_name(workspace, arm):
    (workspace.root / 'build').rename(workspace.root / 'out')
    assert workspace.list('--build-base', 'out').ids == ['arm/t::S.a']


def test_two_empty_lists_mean_explicit_entries_only(workspace, arm):
    entry = workspace.script('S.b', name='u')
    workspace.settings(source_roots=[], build_directories=[], executables=[entry])
    assert workspace.list().ids == ['p/u::S.b']


@pytest.mark.parametrize(
    ('file', 'text', 'message'),
    [
        ('build/arm/colcon_build.rc', '2\n', 'its last build failed'),
        ('build/leg/CMakeCache.txt', 'CMAKE_PROJECT_NAME:STATIC=leg\n', 'no finished build'),
        ('gtest_explorer.yaml', 'build_directories: [biuld]', 'there is no folder'),
    ],
)
def test_a_failed_build_or_a_mistyped_folder_fails_the_run(workspace, arm, file, text, message):
    workspace.write(file, text)
    if 'leg' in file:
        workspace.manifest('leg')
    answer = workspace.run()
    assert (message in answer.problems[0]['message'], answer.code) == (True, 1)


def test_workspaces_of_one_name_keep_their_ids_in_any_order(tmp_path):
    first, second = Workspace(tmp_path / 'x/ws'), Workspace(tmp_path / 'y/ws')
    first.scripted('S.a')
    second.scripted('S.a fail')
    first.run('--workspace', first.root, '--workspace', second.root)
    answer = first.run('--workspace', second.root, '--workspace', first.root, '--failed')
    assert answer.statuses == {'S.a': 'failed'}
