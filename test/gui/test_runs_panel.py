"""The runs panel."""

from gtest_explorer.rqt.runs.panel import RunsPanel
from support.gui import cells, click, until
from support.server import NAME


def test_it_shows_runs_what_they_waited_for_and_the_odd_cases(workspace, start_server, show):
    overrides = [{'match': 'Port.*', 'lock': 'port', 'mode': 'case'}]
    cases = 'Port.slow sleep=300', 'Port.b sleep=100', 'S.flaky once=1 print=clue fail'
    workspace.scripted(*cases, overrides=overrides, concurrency=3, mode='executable')
    workspace.run()
    start_server()
    panel = show(RunsPanel)
    until(lambda: cells(panel.results, 1) == ['failed', 'passed', 'passed'])
    until(lambda: 'clue' in panel.output.text.toPlainText())
    assert panel.waits.text() == 'Processes waited for the lock port (1)'
    first, second = (bar for job, bar, _ in panel.timeline.bars() if not job.troubled)
    assert first.right() <= second.left()

    workspace.run('--server', NAME)
    until(lambda: cells(panel.runs, 1) == ['3 passed', '2 passed, 1 failed'])
    until(lambda: cells(panel.results, 1) == ['passed'] * 3)
    assert cells(panel.slowest, 0)[0] == 'p/t::Port.slow'
    assert (cells(panel.flakiest, 0), cells(panel.flakiest, 2)) == (['p/t::S.flaky'], ['fp'])
    assert cells(panel.runs, 2) == ['everything'] * 2
    older = panel.runs.model().index(1, 1)
    click(panel.runs.viewport(), panel.runs.visualRect(older).center())
    until(lambda: 'failed' in cells(panel.results, 1))
    click(panel.tabs.tabBar(), panel.tabs.tabBar().tabRect(2).center())
    assert not panel.flakiest.grab().isNull()
