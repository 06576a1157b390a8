"""The source view, and the programs that the panel starts."""

import shlex
from dataclasses import replace

import pytest
from python_qt_binding.QtWidgets import QApplication

from support.gui import click, pick, until
from support.programs import PROGRAMS

PLAIN_LINE, PARAMETERISED_LINE = 11, 27


@pytest.fixture(autouse=True)
def debuggee(workspace, monkeypatch):
    workspace.install('debuggee', '-g')
    entry = {'id': '$(touch pwned)', 'path': 'bin/debuggee'}
    workspace.settings(executables=[entry])
    # A terminal without a window, into which someone types `continue`.
    terminal = workspace.write('terminal', '#!/bin/sh\nshift; echo continue | "$@" > log.txt\n')
    terminal.chmod(0o755)
    monkeypatch.setenv('TERMINAL', str(terminal))
    monkeypatch.chdir(workspace.root)
    return entry


def test_the_gutter_runs_a_test_or_one_of_a_lines_cases(explore):
    ui = explore()
    ui.select('reach')
    ui.click_gutter(PLAIN_LINE)
    pick('Run')
    ui.shows(reach='passed', reaches='not run')
    block = ui.details.source.editor.document().firstBlock()
    assert block.layout().formats()
    ui.select('turns/0')
    ui.click_gutter(PARAMETERISED_LINE)
    pick('All/Joint.turns/1', 'Run')
    ui.shows(**{'turns/0': 'not run', 'turns/1': 'passed'})


def test_debug_opens_a_terminal_and_the_result_comes_back(workspace, explore):
    ui = explore()
    ui.select('reach')
    ui.click_gutter(PLAIN_LINE)
    pick('Debug')
    ui.shows(reach='passed')
    assert 'Breakpoint 1, Arm_reach_Test::TestBody' in ' '.join(workspace.log())
    assert not (workspace.root / 'pwned').exists()


def test_for_another_machine_it_shows_the_command_for_ssh(workspace, explore):
    ui = explore()
    client = ui.panel.connection.client
    client.catalog = replace(client.catalog, is_this_machine=False, host='-oProxyCommand=x')
    ui.select('reach')
    ui.tool('Debug')
    click(ui.panel.server_bar.notice.copy_button)
    *ssh, remote = shlex.split(QApplication.clipboard().text())
    assert ssh == ['ssh', '-t', '--', '-oProxyCommand=x']
    assert shlex.split(shlex.split(remote)[2])[2] == 'executables/$(touch pwned)::Arm.reach'
    assert ('another machine' in ui.notice, workspace.log()) == (True, [])


def test_open_in_editor_gives_the_line(workspace, explore, monkeypatch):
    monkeypatch.setenv('VISUAL', 'echo')
    ui = explore()
    ui.select('reach')
    until(ui.details.source.edit_button.isEnabled)
    click(ui.details.source.edit_button)
    assert until(workspace.log) == [f'+{PLAIN_LINE} {PROGRAMS}/debuggee.cpp']


def test_it_says_when_the_file_is_not_on_this_machine(workspace, explore, debuggee):
    workspace.settings(executables=[debuggee], source_map={str(PROGRAMS): '/on/the/robot'})
    ui = explore()
    ui.select('reach')
    expected = '/on/the/robot/debuggee.cpp is not on this machine.'
    until(lambda: ui.details.source.editor.placeholderText() == expected)
    assert not ui.details.source.edit_button.isEnabled()


def test_without_an_editor_variable_the_desktops_opens_at_the_failure(
    workspace, explore, monkeypatch
):
    for name in ('VISUAL', 'EDITOR'):
        monkeypatch.delenv(name, raising=False)
    workspace.write('bin/xdg-mime', '#!/bin/sh\necho code.desktop\n').chmod(0o755)
    workspace.write('bin/code', '#!/bin/sh\necho "$@" >log.txt\n').chmod(0o755)
    workspace.write('applications/code.desktop', '[Desktop Entry]\nExec=code --new-window %F\n')
    monkeypatch.setenv('PATH', f'{workspace.root}/bin', prepend=':')
    monkeypatch.setenv('XDG_DATA_HOME', str(workspace.root))
    workspace.run('Arm.crashes', '--backtrace')
    ui = explore()
    ui.select('crashes')
    _, line = until(lambda: ui.details.failure_place)
    ui.panel.commands.edit.trigger()
    assert line < PLAIN_LINE
    assert until(workspace.log) == [f'--new-window --goto {PROGRAMS}/debuggee.cpp:{line}']


def test_a_message_hides_no_code(workspace, explore):
    workspace.scripted('S.a')
    editor = explore().details.source.editor
    editor.setPlainText(f'{"x" * 500}\n{"y" * 500}\nshort\n')

    def pictures(failing):
        editor.go_to(1, failing)
        return {
            line: editor.viewport().grab(area).toImage() for line, area in editor.visible_lines()
        }

    before, after = (pictures({1: text, 3: text}) for text in ('', 'a long message ' * 20))
    assert [line for line in before if before[line] != after[line]] == [3]
