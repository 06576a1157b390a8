"""The extension, used as a person uses it. With RECORD=1, this makes the manual's screenshot."""

import base64
import os
import signal
import subprocess

import pytest
from vs_code import vs_code

from support.programs import REPOSITORY
from support.workspace import is_alive, wait_until

PROJECT = """cmake_minimum_required(VERSION 3.22)
project(arm CXX)
enable_testing()
find_package(GTest REQUIRED)
add_executable(test_arm test_arm.cpp)
target_link_libraries(test_arm GTest::gtest_main)
add_test(NAME test_arm COMMAND test_arm)
"""
SOURCE = """#include <gtest/gtest.h>
#include <fstream>

int joints() { return 5; }

TEST(Arm, HasSixJoints)
{
  const int count = joints();
  EXPECT_EQ(count, 6);
}

TEST(Arm, Homes) { EXPECT_TRUE(true); }

TEST(Arm, Waits)
{
  std::ofstream("../log.txt") << getpid() << " " << getppid() << std::endl;
  pause();
}
"""


@pytest.fixture
def editor(workspace, tmp_path):
    workspace.write('CMakeLists.txt', PROJECT)
    workspace.write('test_arm.cpp', SOURCE)
    for words in (['-B', 'build', '-DCMAKE_BUILD_TYPE=Debug'], ['--build', 'build']):
        subprocess.run(['cmake', *words], cwd=workspace.root, check=True)
    with vs_code(workspace, tmp_path / 'editor') as opened:
        try:
            opened.go_to('test_arm.cpp', 8)
            opened.command('Testing: Focus on Test Explorer View')
            wait_until(lambda: len(opened.texts('.testing-run-glyph')) == 3)
            yield opened
        finally:
            screenshot(opened, tmp_path / 'last.png')


def screenshot(editor, file):
    file.write_bytes(base64.b64decode(editor.page.call('Page.captureScreenshot')['data']))


def test_from_a_red_case_to_a_breakpoint_a_fix_and_a_green_case(workspace, editor):
    editor.page.click('.testing-run-glyph')
    editor.wait_for_row(r'HasSixJoints \(Failed\)')
    editor.wait_for('.monaco-editor', '5 != 6')  # The editor makes this of the two values.
    if os.environ.get('RECORD'):
        editor.wait_for('.test-output-peek .editor.modified .view-line', '5')
        screenshot(editor, REPOSITORY / 'docs/images/editor.png')

    editor.go_to('test_arm.cpp', 9)
    editor.command('Debug: Toggle Breakpoint')
    editor.command('Test: Debug Test at Cursor')
    editor.wait_for('.debug-call-stack', 'HasSixJoints')
    editor.wait_for('.debug-variables .monaco-list-row', 'this')
    editor.command('Debug: Continue')
    wait_until(lambda: len(workspace.call('show', '--runs', '--json').json['runs']) == 2)
    assert workspace.call('show', '--json').json['counts']['failed'] == 1

    editor.command('Testing: Focus on Test Explorer View')
    workspace.write('test_arm.cpp', SOURCE.replace('return 5', 'return six'))
    editor.command('gtest_explorer: Run Failed')
    editor.wait_for('.notification-toast', 'older than its sources')
    editor.command('Notifications: Accept Notification Primary Action')
    editor.command('Problems: Focus on Problems View')
    editor.wait_for('.markers-panel .monaco-list-row', 'was not declared')

    workspace.write('test_arm.cpp', SOURCE.replace('return 5', 'return 6'))
    editor.go_to('test_arm.cpp', 9)
    editor.command('Test: Debug Test at Cursor')
    editor.wait_for('.debug-call-stack', 'HasSixJoints')
    editor.command('Debug: Continue')
    wait_until(lambda: workspace.call('show', '--json').json['counts']['passed'])
    editor.command('Testing: Focus on Test Explorer View')
    editor.wait_for_row(r'HasSixJoints \(Passed\)')
    wait_until(lambda: 'stale' not in ''.join(editor.texts('.test-explorer .monaco-list-row')))


def test_a_run_stops_and_the_explorer_comes_back_after_its_death(workspace, editor):
    editor.command('Test: Run All Tests')
    test, server = wait_until(workspace.log)[0].split()
    editor.command('Test: Cancel Test Run')
    wait_until(lambda: not is_alive(test))
    os.kill(int(server), signal.SIGKILL)
    editor.go_to('test_arm.cpp', 12)
    editor.command('Test: Run Test at Cursor')
    wait_until(lambda: workspace.call('show', '--json').json['total'] == 1)
    editor.wait_for('.testing-run-glyph.codicon-testing-passed-icon')


def test_a_continuous_run_builds_each_save_and_coverage_shows(workspace, editor):
    workspace.write('test_arm.cpp', SOURCE.replace('  pause();\n', ''))
    editor.command('Test: Start Continuous Run')
    editor.wait_for('.testing-run-glyph.codicon-testing-failed-icon')
    workspace.write('arm.hpp', 'inline int joints() { return 6; }\n')
    fixed = SOURCE.replace('int joints() { return 5; }', '#include "arm.hpp"')
    workspace.write('test_arm.cpp', fixed.replace('  pause();\n', ''))
    wait_until(lambda: len(editor.texts('.testing-run-glyph.codicon-testing-passed-icon')) == 3)
    editor.command('Test: Stop Continuous Run')
    for words in (['-B', 'build', '-DCMAKE_CXX_FLAGS=--coverage'], ['--build', 'build']):
        subprocess.run(['cmake', *words], cwd=workspace.root, check=True)
    editor.command('Test: Run All Tests with Coverage')
    editor.wait_for('.test-coverage-list-item', 'arm.hpp')
