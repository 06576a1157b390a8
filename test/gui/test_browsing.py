"""The tree: searching, grouping, and what it remembers."""

from python_qt_binding.QtCore import Qt
from python_qt_binding.QtGui import QTextDocumentFragment
from python_qt_binding.QtTest import QTest

from gtest_explorer.rqt.explorer.panel import ExplorerPanel
from gtest_explorer.rqt.explorer.state.tree_items import MAX_CHILDREN
from gtest_explorer.rqt.widgets import icons
from gtest_explorer.rqt.widgets.states import STATES
from support.gui import choose, press, until


def test_search_and_the_status_filter_narrow_the_tree(workspace, explore):
    workspace.scripted('Arm.lift', 'Arm.drop fail', 'Leg.kick fail')
    workspace.run()
    ui = explore()
    ui.shows(drop='failed')
    choose(ui.panel.status, 'Went wrong')
    until(lambda: 'lift' not in ui.rows)
    press(ui.panel, Qt.Key.Key_F)
    QTest.keyClicks(ui.panel.focusWidget(), 'ARM')
    until(lambda: list(ui.rows)[-2:] == ['Arm', 'drop'])


def test_selection_and_expansion_survive_a_refresh(workspace, explore):
    workspace.scripted('Arm.lift', 'Leg.kick')
    ui = explore()
    ui.select('Arm')
    QTest.keyClick(ui.tree, Qt.Key.Key_Left)
    ui.select('kick')
    workspace.script('Arm.lift', 'Leg.new', 'Leg.kick')
    press(ui.panel, Qt.Key.Key_F5, Qt.KeyboardModifier.NoModifier)
    ui.shows(new='not run')
    assert ('lift' in ui.rows, ui.selected) == (False, ['kick'])


def test_the_grouping_can_be_changed_and_is_saved(workspace, explore, show):
    workspace.install('debuggee', '-g')
    workspace.settings(executables=[{'id': 't', 'path': 'bin/debuggee'}])
    ui = explore()
    choose(ui.panel.group_by, 'By namespace')
    choose(ui.panel.nest_by, 'Suites')
    choose(ui.panel.commands.debugger, 'lldb')
    ui.tool('Rerun after build')
    until(lambda: list(ui.rows)[:3] == ['ws', 'Global namespace', 'ArmDeathTest'])
    again = show(ExplorerPanel)
    again.restore(ui.panel.settings())
    assert again.settings() == ui.panel.settings()
    assert again.commands.after_build.isChecked()


def test_a_long_suite_is_folded_into_ranges(workspace, explore):
    workspace.scripted(*(f'S.c{n}' for n in range(MAX_CHILDREN + 2)))
    ui = explore()
    ui.select(label := f'c{MAX_CHILDREN} … c{MAX_CHILDREN + 1}')
    ui.tool('Run')
    ui.shows(**{label: '2 passed', 'S': f'{MAX_CHILDREN} not run, 2 passed'})


def test_a_name_is_never_markup(workspace, explore):
    name = '<img/src=x><b>'
    workspace.scripted(f'S.{name}')
    ui = explore()
    ui.select(name)
    tooltip = ui.tree.currentIndex().data(Qt.ItemDataRole.ToolTipRole)
    assert name in QTextDocumentFragment.fromHtml(tooltip).toPlainText()
    assert name in ui.details.report.toPlainText()


def test_another_server_can_be_chosen(workspace, explore, start_server):
    workspace.scripted('S.a')
    workspace.write('other.yaml', f'executables: [{workspace.script("S.b", name="u")}]')
    ui = explore()
    start_server('-r', '__ns:=/robot', '-p', 'config:=other.yaml')
    until(lambda: ui.panel.server_bar.servers.count() == 2)
    choose(ui.panel.server_bar.servers, '/robot/gtest_explorer')
    until(lambda: 'b' in ui.rows and 'a' not in ui.rows)


def test_status_icons_differ_in_shape(application):
    def shape(state):
        image = icons.icon(state).pixmap(16, 16).toImage()
        return tuple(image.pixelColor(x, y).alpha() > 127 for x in range(16) for y in range(16))

    assert len(set(map(shape, STATES))) == len(STATES)
