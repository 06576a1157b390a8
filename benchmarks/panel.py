"""The explorer panel with 100,000 cases."""

import itertools
import os
import time
from collections.abc import Callable
from unittest import mock

import workloads
from measuring import report, server

from gtest_explorer.ros import from_messages
from gtest_explorer.ros.spinning import spinning_node

_COUNT = 100_000


def panel() -> None:
    os.environ['QT_QPA_PLATFORM'] = 'offscreen'
    from gtest_explorer.rqt.explorer.panel import ExplorerPanel
    from gtest_explorer.rqt.qt import QtWidgets

    application = QtWidgets.QApplication([])
    replies: list[float] = []
    convert = from_messages.listing

    def note_reply(response: object) -> object:
        replies.append(time.perf_counter())
        return convert(response)

    with (
        mock.patch.object(from_messages, 'listing', note_reply),
        server(workloads.one_binary(_COUNT)),
        spinning_node('panel_benchmark') as node,
    ):
        shown = ExplorerPanel(node)
        shown.resize(1200, 800)
        shown.show()
        _ticks_until(application, lambda: len(shown.model.tree.by_id) == _COUNT)
        shown.tree.reveal('large/cases::All/Sums.hold/50000')
        shown.repaint()
        usable = time.perf_counter() - replies[0]

        def has_ended() -> bool:
            summary = shown.session.summary
            return bool(summary and summary.done == _COUNT and not shown.session.active)

        shown.commands.run_all.trigger()
        ticks = _ticks_until(application, has_ended)
        assert shown.model.totals(shown.model.tree.root).counts == {'passed': _COUNT}
        shown.shut_down()
    longest = max(later - earlier for earlier, later in itertools.pairwise(ticks)) * 1000
    report(
        'the tree of 100,000 cases', f'usable {usable:.2f} s after the reply', '3 s', usable <= 3
    )
    report(
        'the GUI thread in that run', f'blocked {longest:.0f} ms at most', '200 ms', longest <= 200
    )


def _ticks_until(application: object, is_done: Callable[[], bool]) -> list[float]:
    """Run the event loop, and return the times at which a fast timer got its turn."""
    from gtest_explorer.rqt.qt import QtCore

    ticks = [time.perf_counter()]
    loop, timer = QtCore.QEventLoop(application), QtCore.QTimer(application)

    def tick() -> None:
        ticks.append(time.perf_counter())
        if is_done():
            timer.stop()
            loop.quit()

    timer.timeout.connect(tick)
    timer.start(5)
    loop.exec()
    return ticks
