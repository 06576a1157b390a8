"""Linters and other registrations of an ament package, which run whole."""

import subprocess

import pytest
from lxml import etree

from support.python_packages import colcon_build
from support.workspace import Workspace

FINDINGS = """<testsuite tests="3" failures="2">
<testcase name="whitespace/tab [1] (arm.cpp:2)"><failure message="Tab found"/></testcase>
<testcase name="arm.cpp"><failure message="@@ -3,1 +3,1 @@"/></testcase>
<testcase name="fine.cpp"/></testsuite>"""
PACKAGE = """
cmake_minimum_required(VERSION 3.22)
project(arm NONE)
find_package(ament_cmake_core REQUIRED)
find_package(ament_cmake_test REQUIRED)
find_package(ament_cmake_pytest REQUIRED)
set(HERE ${CMAKE_CURRENT_SOURCE_DIR})
function(add_reporting name)
  string(REPLACE RESULT ${AMENT_TEST_RESULTS_DIR}/arm/${name}.xunit.xml command "${ARGN}")
  ament_add_test(${name} COMMAND ${command} WORKING_DIRECTORY ${HERE}
    RESULT_FILE ${AMENT_TEST_RESULTS_DIR}/arm/${name}.xunit.xml)
endfunction()
add_reporting(style cp findings.xml RESULT)
add_reporting(tidy cp clean.xml RESULT)
set_tests_properties(style tidy PROPERTIES LABELS linter)
ament_add_test(no_result COMMAND echo)
ament_add_test(made_result GENERATE_RESULT_FOR_RETURN_CODE_ZERO COMMAND echo)
ament_add_test(bad_exit GENERATE_RESULT_FOR_RETURN_CODE_ZERO COMMAND test a = b)
ament_add_pytest_test(python test_arm.py)
add_test(NAME script COMMAND sh ${HERE}/check.sh)
add_test(NAME inverted COMMAND false)
set_tests_properties(inverted PROPERTIES WILL_FAIL ON)
add_test(NAME silent COMMAND true)
set_tests_properties(silent PROPERTIES PASS_REGULAR_EXPRESSION done)
"""


@pytest.fixture(scope='module')
def built(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp('whole') / 'ws')
    workspace.manifest('arm')
    for name, text in {
        'CMakeLists.txt': f'{PACKAGE}ament_package()\n',
        'arm.cpp': 'int a;\n\tint b;\nint  c;\n',
        'findings.xml': FINDINGS,
        'clean.xml': '<testsuite tests="1"><testcase name="arm.cpp"/></testsuite>',
        'check.sh': 'echo "domain $ROS_DOMAIN_ID"',
        'test_arm.py': 'def test_reaches(): pass',
    }.items():
        workspace.write(f'src/arm/{name}', text)
    colcon_build(workspace)
    return workspace


@pytest.mark.parametrize('mode', ['auto', 'registered'])
def test_the_same_registrations_fail_as_under_colcon_test(built, mode):
    subprocess.run(['colcon', 'test'], cwd=built.root, check=True, capture_output=True)
    report = etree.parse(max(built.root.glob('build/arm/Testing/*/Test.xml')))
    theirs = {
        t.findtext('Name'): t.get('Status') == 'passed' for t in report.xpath('//*[@Status]')
    }
    answer = built.run('--all', '--mode', mode)
    ours = {
        each['id'].partition('::')[0].removeprefix('arm/'): each['status'] == 'passed'
        for each in answer.events('case_finished')
    }
    assert (ours, answer.problems) == (theirs, [])
    assert answer.statuses['no_result'] == 'errored'
    assert 1 < sum(ours.values()) < len(ours) - 1


def test_each_finding_is_a_failure_at_its_file_and_line(built):
    failures = built.run('--kind', 'lint').results['style']['failures']
    source = str(built.root / 'src/arm/arm.cpp')
    assert [(each['file'], each['line']) for each in failures] == [(source, 2), (source, 3)]
    assert failures[0]['message'] == 'whitespace/tab [1]: Tab found'


def test_changed_sees_what_a_linter_reads(built):
    assert [built.run('--all', 'tidy', '--changed').code for _ in range(2)] == [0, 5]
    built.write('src/arm/clean.xml', '<testsuite tests="1"><testcase name="new"/></testsuite>')
    assert built.run('--all', 'tidy', '--changed').code == 0


def test_what_runs_whole_has_its_output_and_a_domain_of_its_own(built):
    assert 1 <= int(built.run('--all', 'script').output_of('script').split()[1]) <= 101
    refused = built.call('debug', '--all', 'tidy')
    assert (refused.code, 'it is a linter' in refused.stderr) == (2, True)


def test_the_summary_counts_what_was_left_out(built):
    counts = {'pytest': 1, 'other': 6}
    assert built.run('--kind', 'lint').events('run_finished')[0]['left_out'] == counts
    assert built.call('show', '--json').json['left_out'] == counts
    assert 'left out, by kind: 1 pytest, ' in built.call('run', '--kind', 'lint').stdout


def test_a_build_type_that_colcon_cannot_test_is_an_error(workspace):
    manifest = workspace.manifest('rusty')
    manifest.write_text(manifest.read_text().replace('ament_cmake', 'ament_cargo'))
    workspace.write('build/rusty/colcon_build.rc', '0')
    listing = workspace.list('--all')
    assert (listing.code, 'cannot be tested' in listing.problems[0]['message']) == (1, True)
