"""A day's work in the explorer panel: following a run, building, diagnosing and exporting."""

from python_qt_binding.QtCore import Qt
from python_qt_binding.QtTest import QTest
from python_qt_binding.QtWidgets import QFileDialog, QLineEdit

from gtest_explorer.options import RunOptions, Selection
from gtest_explorer.rqt.explorer.panel import ExplorerPanel
from support.c_projects import build_plain_project, edit, shell
from support.gui import Driver, cells, choose, click, click_text, press, until
from support.server import NAME
from support.workspace import finish, wait_until


def test_results_show_as_they_come_and_stop_spares_others(workspace, explore):
    mine = workspace.script('S.a', 'S.b fail=wrong', 'S.c await=go', 'S.d')
    theirs = workspace.script('T.e log await=later', name='u') | {'group': 'other'}
    workspace.settings(executables=[mine, theirs], concurrency=2)
    workspace.run('S.d')
    ui = explore()
    other = workspace.start('run', '--server', NAME, 'T.e')
    wait_until(workspace.log)
    ui.select('t')
    ui.tool('Run')
    ui.shows(a='passed', b='failed', c='running', d='queued')
    until(lambda: ui.panel.progress.bar.text() == '2 / 4' and ui.selected == ['b'])
    ui.tool('Stop')
    ui.shows(c='cancelled', d='outdated', e='running')
    workspace.write('later', '')
    assert finish(other).code == 0


def test_a_stale_test_is_marked_and_a_compiler_error_is_a_link(workspace, show):
    build_plain_project(workspace)
    ui = Driver(show(ExplorerPanel))
    ui.panel.server_bar.start_server(f'{workspace.root}/typo')
    assert 'is not a folder' in ui.notice
    ui.panel.server_bar.start_server(str(workspace.root))
    edit(workspace, 'test/two.c', 'value()', 'oops')
    until(lambda: 'two (stale)' in ui.rows)
    ui.tool('Build and run')
    until(
        lambda: ui.details.problems.isVisible() and 'two.c:3' in ui.details.problems.toPlainText()
    )
    click_text(ui.details.problems, 'two.c:3')
    until(lambda: 'oops' in ui.details.source.editor.textCursor().block().text())
    edit(workspace, 'test/two.c', 'oops', 'value()')
    ui.tool('Build and run')
    until(lambda: ui.rows.get('ws') == '2 passed' and 'two (stale)' not in ui.rows)


def test_a_group_lists_its_failures_which_can_be_diagnosed_and_exported(workspace, explore):
    workspace.scripted('S.spoiler set=a', 'S.victim if=a fail=spoilt')
    workspace.run()
    ui = explore()
    ui.shows(victim='failed')
    ui.select('S')
    click_text(ui.details.report, 'S.victim')
    until(lambda: list(ui.details.source.editor.messages.values()) == ['spoilt'])
    ui.tool('Diagnose')
    until(lambda: 'fails after p/t::S.spoiler' in ui.details.report.toPlainText())
    ui.panel.commands.export.trigger()
    dialog = ui.panel.findChild(QFileDialog)
    dialog.findChild(QLineEdit, 'fileNameEdit').setText(str(workspace.root / 'run.html'))
    dialog.accept()
    until(lambda: 'has been written' in ui.notice)
    assert 'spoilt' in (workspace.root / 'run.html').read_text()


def test_running_respects_the_search_and_each_row_has_a_button(workspace, explore):
    workspace.scripted('Arm.lift log', 'Arm.drop log sleep=30', 'Leg.kick log')
    ui = explore()
    QTest.keyClicks(ui.panel.search, 'Arm.*')
    until(lambda: 'kick' not in ui.rows)
    ui.tool('Run all')
    ui.shows(Arm='2 passed')
    QTest.keyClicks(ui.panel.search, 'x')
    until(lambda: 'No test matches' in ui.panel.remark.text())
    ui.panel.search.clear()
    point = ui.point_at('kick')
    point.setX(ui.tree.columnViewportPosition(3) + 5)
    click(ui.tree.viewport(), point)
    ui.shows(kick='passed')
    assert workspace.log() == ['Arm.lift', 'Arm.drop', 'Leg.kick']
    choose(ui.panel.sort_by, 'Slowest first')
    until(lambda: list(ui.rows).index('drop') < list(ui.rows).index('lift'))
    ui.select('Arm')
    choose(ui.panel.group_by, 'By name')
    until(lambda: ui.selected == ['drop', 'lift'])
    press(ui.panel, Qt.Key.Key_Minus)
    assert 'lift' not in ui.rows


def test_test_runs_opens_from_it_and_reruns_and_reveals(workspace, explore):
    workspace.scripted('S.a log', 'S.b log fail')
    workspace.run('S.b')
    ui = explore()
    ui.tool('Test Runs')
    runs = ui.panel.runs_panel
    until(lambda: cells(runs.results, 1) == ['failed'])
    click(runs.reveal_case)
    assert ui.selected == ['b']
    click(runs.rerun)
    until(lambda: workspace.log() == ['S.b', 'S.b'])


def test_nothing_is_green_on_code_that_does_not_compile(workspace, show):
    build_plain_project(workspace)
    workspace.run()
    ui = Driver(show(ExplorerPanel))
    ui.panel.server_bar.start_server(str(workspace.root))
    until(lambda: ui.rows.get('ws') == '2 passed')
    edit(workspace, 'test/two.c', 'value()', 'value() * 1')
    until(lambda: ui.rows.get('ws') == '1 outdated, 1 passed')
    until(lambda: ui.panel.progress.label.text().startswith('outdated'))
    edit(workspace, 'test/two.c', '* 1', '* oops')
    ui.panel.session.requests.run(Selection(ids=('p/two::C.two',)), RunOptions(build=True))
    until(lambda: 'two.c:3' in ui.panel.progress.label.text())
    until(lambda: 'two.c:3' in ui.details.problems.toPlainText())
    # A build elsewhere ends the staleness, and brings no verdict back.
    edit(workspace, 'test/two.c', '* oops', '+ 0')
    shell(workspace, 'cmake --build build')
    until(lambda: 'two (stale)' not in ui.rows)
    assert '1 outdated, 1 passed' in ui.rows['ws']
