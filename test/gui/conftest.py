import os
import sys

import pytest

from gtest_explorer.ros.spinning import spinning_node


@pytest.fixture(scope='session')
def application():
    os.environ['QT_QPA_PLATFORM'] = 'offscreen'
    from python_qt_binding.QtWidgets import QApplication

    return QApplication.instance() or QApplication([])


@pytest.fixture
def node(domain):
    with spinning_node('panels') as spinning:
        yield spinning


@pytest.fixture
def show(application, node, monkeypatch, capsys):
    """A function that opens a panel of a class. An exception in any slot fails the test."""
    raised, panels = [], []
    monkeypatch.setattr(sys, 'excepthook', lambda *details: raised.append(details[1]))

    def show(kind):
        panels.append(panel := kind(node))
        panel.resize(1300, 800)
        panel.show()
        return panel

    yield show
    for panel in panels:
        panel.shut_down()
        panel.close()
    assert 'Traceback' not in capsys.readouterr().err
    if raised:
        raise raised[0]


@pytest.fixture
def explore(show, start_server):
    """A function that starts a server, and opens the explorer panel on it."""
    from gtest_explorer.rqt.explorer.panel import ExplorerPanel
    from support.gui import Driver, until

    def explore():
        server = start_server()
        driver = Driver(show(ExplorerPanel))
        driver.server = server
        until(lambda: driver.rows)
        return driver

    return explore
