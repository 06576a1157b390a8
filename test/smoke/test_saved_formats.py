"""A saved run of each format version must open whole."""

from pathlib import Path

import pytest

from gtest_explorer.history.saved import FORMAT_VERSION, read_saved


@pytest.mark.parametrize('version', range(1, FORMAT_VERSION + 1))
def test_a_saved_run_opens_whole(version):
    """Each file holds part 1/1 of a run of S.passes, and of S.fails in quarantine."""
    run = read_saved(
        str(Path(__file__).with_name('saved') / f'format-{version}.zip'), unpacks=True
    )
    passed, failed = run.results
    assert (run.summary.part[:2], run.summary.quarantined, run.summary.exit_code) == ((1, 1), 1, 0)
    assert (passed.id, passed.output.strip()) == ('p/t::S.passes', 'café')
    (failure,), ((name, path),) = failed.failures, failed.artifacts
    assert (failure.message, failed.quarantine) == ('Failed\nwrong', 'flaky')
    assert 'ADD_FAILURE' in run.sources[failure.file][failure.line]
    assert (name, Path(path).read_text()) == ('map.txt', 'map\n')
    assert run.jobs[0].bad_names == ('S.fails',)
