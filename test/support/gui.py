"""Uses a real panel as a person would: with clicks and keys."""

from python_qt_binding.QtCore import QEvent, QPoint, Qt
from python_qt_binding.QtGui import QContextMenuEvent
from python_qt_binding.QtTest import QTest
from python_qt_binding.QtWidgets import QApplication

from support import workspace

LEFT = Qt.MouseButton.LeftButton
PLAIN = Qt.KeyboardModifier.NoModifier
CTRL = Qt.KeyboardModifier.ControlModifier


def until(condition):
    """Process Qt's events until `condition` returns a true value, and return that."""

    def pumped():
        QApplication.processEvents()
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
        return condition()

    return workspace.wait_until(pumped)


def click(widget, point=None, modifier=PLAIN):
    QTest.mouseClick(widget, LEFT, modifier, point or widget.rect().center())


def press(panel, key, modifier=CTRL):
    """Press a key in the panel's focused widget, with Ctrl unless told otherwise."""
    panel.activateWindow()
    until(panel.isActiveWindow)
    QTest.keyClick(QApplication.focusWidget() or panel, key, modifier)


def click_text(view, text):
    """Click the first place where a text view shows `text`."""
    cursor = view.document().find(text)
    cursor.setPosition(cursor.selectionStart() + 1)
    view.setTextCursor(cursor)
    view.ensureCursorVisible()
    click(view.viewport(), view.cursorRect(cursor).center())


def pick(*texts):
    """Click through the open menu and its submenus."""
    for text in texts:
        menu = until(QApplication.activePopupWidget)
        (action,) = [each for each in menu.actions() if each.text() == text]
        click(menu, menu.actionGeometry(action).center())
        if action.menu():
            until(action.menu().isVisible)


def choose(box, text):
    """Select the item `text` in a combo box, with the keyboard."""
    QTest.keyClick(box, Qt.Key.Key_Home)
    for _ in range(box.findText(text)):
        QTest.keyClick(box, Qt.Key.Key_Down)
    assert box.currentText() == text


def cells(view, column):
    """Return the texts in one column of a table."""
    model = view.model()
    return [model.index(row, column).data() for row in range(model.rowCount())]


class Driver:
    """Operates the explorer panel, and reads it, by the texts that it shows."""

    def __init__(self, panel):
        self.panel = panel
        self.tree = panel.tree
        self.details = panel.details

    def indexes(self):
        index = self.tree.model().index(0, 0)
        while index.isValid():
            yield index
            index = self.tree.indexBelow(index)

    @property
    def rows(self):
        """Each visible row's label and result."""
        return {i.data(): i.sibling(i.row(), 1).data() for i in self.indexes()}

    @property
    def selected(self):
        return sorted(index.data() for index in self.tree.selectionModel().selectedRows())

    @property
    def notice(self):
        notice = self.panel.server_bar.notice
        return notice.label.text() if notice.isVisible() else ''

    @property
    def output(self):
        return self.details.output.text.toPlainText()

    def shows(self, **results):
        """Wait until the rows with these labels show these results."""
        until(lambda: results.items() <= self.rows.items())

    def point_at(self, label):
        """Wait for the row `label`, scroll to it, and return its centre."""
        index = until(lambda: next((i for i in self.indexes() if i.data() == label), None))
        self.tree.scrollTo(index)
        return self.tree.visualRect(index).center()

    def select(self, label, modifier=PLAIN):
        click(self.tree.viewport(), self.point_at(label), modifier)

    def open_menu(self, label):
        self.select(label)
        point, viewport = self.point_at(label), self.tree.viewport()
        event = QContextMenuEvent(
            QContextMenuEvent.Reason.Mouse, point, viewport.mapToGlobal(point)
        )
        QApplication.sendEvent(viewport, event)

    def tool(self, text):
        """Click a toolbar button, once it is enabled."""
        (action,) = [each for each in self.panel.toolbar.actions() if each.text() == text]
        until(action.isEnabled)
        click(self.panel.toolbar.widgetForAction(action))

    def click_gutter(self, line):
        editor = self.details.source.editor
        area = until(lambda: editor.icon_at(line) and dict(editor.visible_lines()).get(line))
        click(editor.gutter, QPoint(editor.gutter.width() - 10, area.center().y()))
