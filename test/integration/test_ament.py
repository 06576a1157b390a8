"""A workspace built by real colcon and ament, with real DDS between its tests."""

import subprocess

import pytest

from support.programs import PROGRAMS
from support.workspace import Workspace

ARM = """
find_package(ament_cmake_gtest REQUIRED)
find_package(ament_cmake_pytest REQUIRED)
find_package(ament_cmake_ros REQUIRED)
foreach(name plain skipped isolated)
  add_executable(${name} IMPORTED)
  set_target_properties(${name} PROPERTIES IMPORTED_LOCATION ${BIN}/t)
endforeach()
ament_add_gtest_test(plain ENV "LIST=a;b" LAYER=ament APPEND_ENV LAYER=more TIMEOUT 7
  WORKING_DIRECTORY ${BIN})
set_tests_properties(plain PROPERTIES ENVIRONMENT LAYER=ctest)
ament_add_gtest_test(skipped SKIP_TEST)
ament_add_gtest_test(isolated RUNNER ${ament_cmake_ros_DIR}/run_test_isolated.py)
ament_add_pytest_test(python test_python.py)
ament_add_test(lint COMMAND touch ${BIN}/linted)
set_tests_properties(lint PROPERTIES LABELS linter)
"""
RADIO = f"""
find_package(builtin_interfaces REQUIRED)
find_package(GTest REQUIRED)
find_package(Python3 REQUIRED COMPONENTS Development)
find_package(rcl REQUIRED)
add_executable(chatter "{PROGRAMS}/chatter.cpp")
target_link_libraries(chatter GTest::gtest_main rcl::rcl
  builtin_interfaces::builtin_interfaces__rosidl_typesupport_c -Wl,--no-as-needed Python3::Python)
enable_testing()
add_test(NAME chatter COMMAND chatter)
"""


@pytest.fixture(scope='module')
def built(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp('ament') / 'ws', ('colcon', 'gtest-explore'))
    workspace.script('S.a cwd env=LIST env=LAYER env=AMENT_PREFIX_PATH', 'S.b env=ROS_DOMAIN_ID')
    workspace.write('src/arm/test_python.py', '')
    for name, body in (('arm', ARM), ('radio', RADIO)):
        manifest = workspace.manifest(name)
        workspace.write(
            f'src/{name}/CMakeLists.txt',
            f'cmake_minimum_required(VERSION 3.22)\nproject({name})\n'
            f'set(BIN "{workspace.root}/bin")\n'
            f'find_package(ament_cmake REQUIRED){body}ament_package()\n',
        )
    manifest.write_text(manifest.read_text().replace('<export>', '<depend>arm</depend><export>'))
    subprocess.run(['colcon', 'build'], cwd=workspace.root, check=True)
    return workspace


def test_what_a_kind_leaves_out_is_explained(built):
    answer = built.list('--explain', '--packages-select', 'arm', '--kind', 'gtest')
    states = {each['name']: each['state'] for each in answer.json['targets']}
    assert states == {'isolated': 'ready', 'plain': 'ready', 'skipped': 'skipped'}
    notes = {each['subject']: each['text'] for each in answer.json['explanation']}
    assert notes['arm/lint'] == 'left out: `--kind lint` runs it'
    assert notes['arm/python'] == 'left out: `--kind pytest` runs it'
    assert notes['arm/skipped'] == 'not run: registered with SKIP_TEST'


def test_a_case_runs_as_ament_would_run_it_without_sourcing_the_workspace(built):
    cwd, semicolons, layers, prefixes = built.run('arm/plain').output_of('S.a').splitlines()
    assert (cwd, semicolons, layers) == (f'{built.root}/bin', 'LIST=a;b', 'LAYER=ament:more')
    assert f'{built.root}/install' in prefixes
    assert not list(built.root.glob('build/arm/test_results/**/*.xml'))


def test_an_isolated_registration_gets_its_own_domain_whatever_the_flag(built):
    answer = built.run('arm/isolated', '--no-ros-isolation', env={'ROS_DOMAIN_ID': None})
    assert 1 <= int(answer.output_of('S.b').partition('=')[2]) <= 101
    assert answer.code == 0


@pytest.fixture
def rewrite_cases(built):
    cases = built.root / 'bin/t.cases'
    original = cases.read_text()
    yield cases.write_text
    cases.write_text(original)


def test_a_crash_behind_the_isolating_runner_is_a_crash(built, rewrite_cases):
    rewrite_cases('S.a crash\nS.b\n')
    assert built.run('arm/isolated').statuses == {'S.a': 'crashed', 'S.b': 'passed'}


def test_a_test_that_leaves_no_report_fails_as_under_ament(built, rewrite_cases):
    rewrite_cases('main no_xml\nS.a\nS.b\n')
    answer = built.run('arm/plain')
    assert (answer.code, 'without a sound report' in answer.problems[0]['message']) == (1, True)


def test_the_verb_takes_the_options_of_colcons_package_graph(built):
    def packages(*flags):
        return {case['package'] for case in built.list(*flags).json['cases']}

    assert packages('--packages-up-to', 'arm') == {'arm'}
    assert packages('--packages-above', 'arm') == {'arm', 'radio'}
    assert packages('--packages-select-regex', '^r') == {'radio'}


@pytest.mark.parametrize(('flags', 'status'), [([], 'passed'), (['--no-ros-isolation'], 'failed')])
def test_parallel_nodes_hear_each_other_only_without_isolation(built, domain, flags, status):
    for marker in built.root.glob('build/radio/up?'):
        marker.unlink()
    answer = built.run('radio', '--mode', 'case', '-j', 2, *flags)
    assert list(answer.statuses.values()) == [status] * 2
    assert ('foreign' in answer.stdout) == (status == 'failed')
