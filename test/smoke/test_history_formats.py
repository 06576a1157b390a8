"""A history file of each format version must open whole."""

import shutil
from pathlib import Path

import pytest

from gtest_explorer.history.database import FORMAT_VERSION
from gtest_explorer.history.queries import History


@pytest.mark.parametrize('version', range(1, FORMAT_VERSION + 1))
def test_a_stored_history_opens_whole(workspace, version):
    """Each file holds two runs of these cases; in the first, S.flaky passed on its second try."""
    workspace.scripted('S.passes', 'S.flaky', 'S.fails', 'S.crashes')
    history = History([str(workspace.root)])
    history.database.path.parent.mkdir()
    stored = Path(__file__).with_name('history') / f'format-{version}.sqlite3'
    shutil.copy(stored, history.database.path)

    overview = workspace.call('show', '--json', '--runs', '--flakiest').json
    assert [(run['total'], run['flaky']) for run in overview['runs']] == [(4, 0), (4, 1)]
    assert [(c['id'], c['recent']) for c in overview['flakiest']] == [('p/t::S.flaky', 'kp')]
    run = workspace.call('show', '--json').json
    (failed,) = (each for each in run['results'] if each['status'] == 'failed')
    assert failed['output'].startswith('café\n')
    assert failed['failures'][0]['message'] == 'Failed\nwrong'
    assert run['problems'][0]['output'] == 'no device\n'
    assert sum(job.cases for job in history.run().jobs) >= 4
    history.database.close()
    answer = workspace.run('--failed')
    assert (sorted(answer.statuses), answer.problems) == (['S.crashes', 'S.fails'], [])
