"""Running tests from the explorer panel, and reading what they did."""

import signal
import subprocess
import sys
import threading

from python_qt_binding.QtCore import Qt
from python_qt_binding.QtTest import QTest
from python_qt_binding.QtWidgets import QApplication, QFileDialog, QLineEdit
from rclpy.executors import MultiThreadedExecutor

from gtest_explorer.ros.spinning import own_node
from gtest_explorer.rqt.explorer.panel import ExplorerPanel
from support.gui import CTRL, Driver, click, click_text, pick, press, until
from support.server import NAME
from support.workspace import finish


def test_a_failure_shows_its_message_output_and_line(workspace, explore):
    markup = '<b>bold</b>%26amp;'
    workspace.scripted('S.a', f'S.b print=%1B[31mred%1B[0m%20plain%0A fail={markup}', 'S.c crash')
    ui = explore()
    ui.tool('Run all')
    ui.shows(a='passed', b='failed', c='crashed', S='1 crashed, 1 failed, 1 passed')
    until(lambda: ui.panel.progress.bar.text() == '3 / 3')
    ui.select('b')
    until(lambda: '<b>bold</b>&amp;' in ui.details.report.toPlainText())
    assert ui.output.startswith('red plain\n')
    red, plain = (ui.details.output.text.document().find(w).charFormat() for w in ('red', 'plain'))
    assert red.foreground().color().red() > plain.foreground().color().red()
    editor = ui.details.source.editor
    until(lambda: 'ADD_FAILURE' in editor.textCursor().block().text())
    assert [mark.cursor.blockNumber() + 1 for mark in editor.extraSelections()] == [editor.line]
    editor.go_to(1, ())
    click_text(ui.details.report, 'scripted.cpp:')
    until(lambda: 'ADD_FAILURE' in editor.textCursor().block().text())


def test_output_is_live_and_searchable_and_stop_cancels(workspace, explore):
    workspace.scripted('S.a print=one%0A await=go print=two%0Aone%0A hang')
    ui = explore()
    ui.select('a')
    press(ui.panel, Qt.Key.Key_R)
    until(lambda: ui.output == 'one\n')
    ui.shows(a='running')
    workspace.write('go', '')
    until(lambda: ui.output == 'one\ntwo\none\n')
    output = ui.details.output
    QTest.keyClicks(output.search, 'one')
    first = output.text.textCursor().selectionStart()
    QTest.keyClick(output.search, Qt.Key.Key_Return)
    assert {first, output.text.textCursor().selectionStart()} == {0, 8}
    ui.tool('Stop')
    ui.shows(a='cancelled')


def test_a_flood_of_output_is_bounded(workspace, explore):
    workspace.scripted('S.a print=HEAD flood=50 print=TAIL fail')
    ui = explore()
    ui.select('a')
    ui.tool('Run')
    until(lambda: 'TAIL' in ui.output and 'failed' in ui.details.report.toPlainText())
    assert ui.output.startswith('HEAD')
    assert len(ui.output) < 1_000_000


def test_a_selection_the_failed_ones_and_until_failure(workspace, explore):
    workspace.scripted('A.a log', 'A.b log need=fix', 'B.c log', 'B.d log absent=x touch=x')
    ui = explore()
    ui.select('A')
    ui.select('c', CTRL)
    ui.tool('Run')
    ui.shows(a='passed', b='failed', c='passed', d='not run')
    workspace.write('fix', '')
    ui.tool('Run failed')
    ui.shows(b='passed')
    ui.open_menu('d')
    pick('Until failure')
    ui.shows(d='failed')
    assert sorted(workspace.log()) == ['A.a', 'A.b', 'A.b', 'B.c', 'B.d', 'B.d']
    ui.select('a')
    press(ui.panel, Qt.Key.Key_F8, Qt.KeyboardModifier.NoModifier)
    assert ui.selected == ['d']


def test_the_menu_copies_an_id_and_a_command_that_works(workspace, explore):
    workspace.scripted('S.a', "S.DISABLED_it's log")
    ui = explore()
    ui.open_menu("DISABLED_it's")
    pick('Copy id')
    assert QApplication.clipboard().text() == "p/t::S.DISABLED_it's"
    ui.open_menu("DISABLED_it's")
    pick('Copy rerun command')
    workspace.command = ('sh', '-c')
    assert workspace.call(QApplication.clipboard().text()).code == 0
    until(lambda: ui.rows["DISABLED_it's"] == 'passed')


def test_a_problem_keeps_a_target_of_passes_from_looking_green(workspace, explore):
    workspace.scripted('exit stderr=double%20free abort', 'S.a', 'S.b', mode='executable')
    ui = explore()
    ui.tool('Run all')
    ui.shows(t='problem, 2 passed', ws='problem, 2 passed')
    bar = ui.details.tabs.tabBar()
    until(lambda: bar.tabText(1) == 'Problems (1)')
    click(bar, bar.tabRect(1).center())
    assert 'double free' in ui.details.tabs.currentWidget().toPlainText()
    click(bar, bar.tabRect(2).center())
    assert 'p/t: 2 cases in' in ui.details.tabs.currentWidget().toPlainText()


def test_earlier_results_show_on_opening_and_other_clients_runs_appear(workspace, explore):
    workspace.scripted('S.a fail', 'S.b', 'S.c')
    workspace.run('S.a')
    ui = explore()
    ui.shows(a='failed', b='not run')
    workspace.run('S.b', '--server', NAME)
    workspace.run('S.c')
    ui.shows(b='passed', c='passed')


def test_a_build_reruns_what_it_changed(workspace, explore):
    workspace.settings(executables=[workspace.script('S.a'), workspace.script('T.b', name='u')])
    ui = explore()
    ui.tool('Rerun after build')
    workspace.script('S.a', 'S.new fail')
    workspace.install('scripted', name='t')
    ui.shows(a='passed', new='failed', b='not run')


def test_it_loses_the_server_and_gets_it_back(workspace, explore, start_server):
    workspace.scripted('S.a await=go')
    ui = explore()
    ui.tool('Run all')
    ui.shows(a='running')
    ui.server.stop(signal.SIGKILL)
    until(lambda: ui.panel.server_bar.state.text().startswith('Not answering'))
    ui.shows(a='not run')
    until(lambda: ui.panel.progress.label.text().startswith('unfinished'))
    assert not ui.panel.commands.run_all.isEnabled()
    workspace.write('go', '')
    start_server()
    ui.tool('Run all')
    ui.shows(a='passed')


def test_it_starts_a_server_and_closing_frees_everything(workspace, show, node):
    workspace.scripted('S.a')
    ui = Driver(show(ExplorerPanel))
    click(ui.panel.server_bar.start_button)
    dialog = ui.panel.findChild(QFileDialog)
    dialog.findChild(QLineEdit, 'fileNameEdit').setText(str(workspace.root))
    dialog.accept()
    ui.shows(a='not run')
    assert ui.panel.server_bar.workspace.path == str(workspace.root)
    name = ui.panel.connection.name.lstrip('/')
    assert name.startswith('gtest_explorer_panel_')
    ui.panel.shut_down()
    assert [*node.subscriptions, *node.clients, *node.timers] == []
    until(lambda: name not in node.get_node_names())


def test_closing_panels_during_a_run_leaves_rqts_node_spinning(
    workspace, start_server, show, node
):
    """RQt spins one node for all plugins, in a thread that does not survive an exception."""
    workspace.scripted(*(f'S.c{n} print=text%0A sleep=3' for n in range(20)))
    start_server()
    with own_node('rqt', context=node.context) as (shared, unused):
        unused.remove_node(shared)
        executor = MultiThreadedExecutor(context=node.context)
        executor.add_node(shared)
        spinner = threading.Thread(
            target=lambda: [executor.spin_once(0.1) for _ in iter(done.is_set, True)]
        )
        done = threading.Event()
        spinner.start()
        process = workspace.start(
            'run', '--server', NAME, '--until-fail', stdout=subprocess.DEVNULL
        )
        try:
            for _ in range(8):
                panel = ExplorerPanel(shared)
                until(lambda panel=panel: panel.session.latest.verdicts)
                panel.shut_down()
            assert spinner.is_alive()
        finally:
            done.set()
            spinner.join()
            executor.shutdown()
            process.terminate()
            finish(process)


def test_a_binary_that_runs_whole_shows_the_verdict_of_its_cases(workspace, explore):
    workspace.script('S.a', 'S.b fail')
    workspace.cmake('add_test(shell sh -c "${BIN}/t")')
    ui = explore()
    ui.tool('Run all')
    ui.shows(shell='failed')


def test_other_kinds_run_and_those_left_out_are_counted(workspace, explore):
    workspace.write('test_arm.py', 'def test_a(): pass\ndef test_b(): assert False\n')
    pytest = f'"{sys.executable}" -m pytest "{workspace.root}/test_arm.py"'
    workspace.cmake(f'add_test(python {pytest})\nadd_test(script sh -c true)')
    workspace.settings(kinds=['pytest'])
    ui = explore()
    until(lambda: '1 other' in ui.panel.left_out.text())
    assert ui.panel.left_out.isVisible()
    ui.tool('Run all')
    ui.shows(test_a='passed', test_b='failed')
