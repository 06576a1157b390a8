"""Workspaces that colcon builds, under colcon test and under the explorer."""

import subprocess

import pytest
from peers import assert_agrees, assert_always_agrees, colcon_test

TWO_TESTS = (
    'add_test(t ${BIN}/t)\nadd_test(u ${BIN}/u)\nset_tests_properties(u PROPERTIES LABELS slow)\n'
)


@pytest.fixture(autouse=True)
def programs(workspace, monkeypatch):
    monkeypatch.setenv('COLCON_HOME', str(workspace.root.parent / 'colcon'))
    workspace.script('S.a log', 'S.b log skip')
    workspace.script('U.a log fail', name='u')


def add_package(workspace, folder, body=TWO_TESTS, *, depends=None, has_manifest=True):
    name = folder.rpartition('/')[2]
    workspace.write(
        f'{folder}/CMakeLists.txt',
        f'cmake_minimum_required(VERSION 3.22)\nproject({name} NONE)\nenable_testing()\n'
        f'set(BIN "{workspace.root}/bin")\ninstall(CODE "")\n{body}',
    )
    if has_manifest:
        file = workspace.manifest(name, f'../{folder}')
        needs = f'<depend>{depends}</depend>' if depends else ''
        text = file.read_text().replace('ament_cmake', 'cmake')
        file.write_text(text.replace('<export>', f'{needs}<export>'))


def build_and_test(workspace):
    subprocess.run(['colcon', 'build'], cwd=workspace.root, check=True, capture_output=True)
    return colcon_test(workspace)


def packages_of(answer):
    return {each['id'].partition('/')[0] for each in answer.events('case_finished')}


def test_the_packages_are_those_that_colcon_builds(workspace):
    add_package(workspace, 'src/usual')
    add_package(workspace, 'vendor/beside')
    add_package(workspace, 'src/bare', has_manifest=False)
    add_package(workspace, 'src/old', has_manifest=False)
    workspace.write('src/old/colcon.pkg', '{"name": "renamed"}')
    answer = assert_agrees(workspace, build_and_test(workspace))
    built = {each.name for each in workspace.root.glob('build/*') if each.is_dir()}
    assert packages_of(answer) == built == {'usual', 'beside', 'bare', 'renamed'}


FOLDERS = '{build-base: out, install-base: stage}'


@pytest.mark.parametrize(
    ('file', 'text', 'is_green'),
    [
        ('colcon_defaults.yaml', f'build: {FOLDERS}\ntest: {FOLDERS}', False),
        ('../colcon/defaults.yaml', 'test: {ctest-args: [-LE, slow]}', True),
        ('colcon.meta', '{"names": {"arm": {"ctest-args": ["-E", "u"]}}}', True),
        ('src/arm/colcon.pkg', 'ctest-args: [-R, t]', True),
    ],
)
def test_the_defaults_and_metadata_of_colcon_are_honoured(workspace, file, text, is_green):
    add_package(workspace, 'src/arm')
    workspace.write(file, text)
    reference = build_and_test(workspace)
    assert reference.is_green == is_green
    assert_always_agrees(workspace, reference)


def test_ctest_arguments_that_cannot_be_honoured_fail_the_run(workspace):
    add_package(workspace, 'src/arm')
    build_and_test(workspace)
    workspace.write('colcon_defaults.yaml', 'test: {ctest-args: [-j4, --stop-time, noon]}')
    (problem,) = workspace.list().problems
    assert (problem['severity'], '--stop-time' in problem['message']) == ('error', True)


@pytest.mark.parametrize('depends', [None, 'maps'])
def test_registered_shows_a_package_only_what_it_depends_on(workspace, depends):
    workspace.script('S.a shell=find_map')
    add_package(workspace, 'src/maps', 'install(PROGRAMS /bin/true TYPE BIN RENAME find_map)')
    add_package(workspace, 'src/planner', 'add_test(t ${BIN}/t)', depends=depends)
    reference = build_and_test(workspace)
    assert reference.is_green == bool(depends)
    assert_agrees(workspace, reference, '--mode', 'registered')
