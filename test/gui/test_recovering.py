"""The panels after a fix, a killed server or a diagnosis, and their options and history."""

import os
import signal

from python_qt_binding.QtWidgets import QPushButton

from gtest_explorer.rqt.explorer.panel import ExplorerPanel
from support.c_projects import build_plain_project, edit
from support.gui import Driver, cells, click, click_text, until

PARENT = 'shell=cut%20-d%27%20%27%20-f4%20/proc/$PPID/stat>>log.txt'


def opened(show, workspace):
    ui = Driver(show(ExplorerPanel))
    ui.panel.server_bar.start_server(str(workspace.root))
    return ui


def test_its_own_server_comes_back_and_the_tree_stays(workspace, show):
    workspace.scripted(f'S.a {PARENT}')
    ui = opened(show, workspace)
    ui.tool('Run all')
    ui.shows(a='passed')
    place = ui.panel.toolbar.pos()
    os.kill(int(workspace.log()[0]), signal.SIGKILL)
    assert (
        until(lambda: ui.notice) == 'The server was killed by SIGKILL. It has been started again.'
    )
    assert (ui.rows['a'], ui.panel.toolbar.pos()) == ('passed', place)
    first = ui.panel.connection.presence
    until(lambda: ui.panel.connection.presence != first)
    ui.tool('Run all')
    until(lambda: len(set(workspace.log())) == 2)


def test_run_failed_offers_to_build_after_a_fix(workspace, show):
    build_plain_project(workspace)
    edit(workspace, 'test/two.c', 'value()', 'value() + 1')
    assert workspace.run('--build').code == 1
    ui = opened(show, workspace)
    edit(workspace, 'test/two.c', ' + 1', '')
    until(lambda: 'two (stale)' in ui.rows)
    ui.tool('Run failed')
    buttons = ui.panel.server_bar.notice.findChildren(QPushButton)
    click(next(each for each in buttons if each.text() == 'Build first'))
    until(lambda: 'two (stale)' not in ui.rows and 'failed' not in ui.rows['ws'])


def test_an_early_failure_has_its_message_and_debug_brings_the_culprit(
    workspace, explore, monkeypatch
):
    workspace.scripted('S.spoiler set=a', 'S.victim if=a fail=spoilt', 'S.last await=go')
    terminal = workspace.write('terminal', f'#!/bin/sh\necho "$@" > {workspace.root}/log.txt')
    terminal.chmod(0o755)
    monkeypatch.setenv('TERMINAL', str(terminal))
    ui = explore()
    until(lambda: 'Select one case' in ui.panel.commands.diagnose.toolTip())
    ui.tool('Run all')
    until(lambda: 'spoilt' in ui.details.report.toPlainText())
    ui.shows(last='running')
    workspace.write('go', '')
    ui.shows(last='passed')
    ui.tool('Diagnose')
    until(lambda: 'fails after' in ui.details.report.toPlainText())
    ui.tool('Debug')
    assert until(workspace.log)[0].endswith('--after=p/t::S.spoiler')


def test_options_apply_and_a_cases_history_leads_to_its_runs(workspace, explore):
    workspace.scripted('S.a log')
    first = workspace.run().events('run_started')[0]['run_id']
    ui = explore()
    ui.panel.commands.run_options.repeat.setValue(3)
    ui.tool('Run all')
    until(lambda: ui.panel.progress.bar.text() == '3 / 3')
    ui.select('a')
    ui.details.tabs.setCurrentWidget(ui.details.history)
    until(lambda: ui.details.history.toPlainText().count('passed') == 4)
    click_text(ui.details.history, first)
    until(lambda: cells(ui.panel.runs_panel.results, 0) == ['p/t::S.a'])
