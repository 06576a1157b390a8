"""Each sample through the command line and through the server. See snapshots.py."""

import os
from dataclasses import replace

import pytest
from snapshots import FEATURES_HEADING, SAMPLES, Sample, all_samples, feature_table

from support.programs import REPOSITORY
from support.server import NAME

UPDATING = os.environ.get('UPDATE_SNAPSHOTS') == '1'
RUNS = [
    pytest.param(sample, path, id=f'{sample.source.stem}-{path}')
    for sample in all_samples()
    for path in ('cli', 'server')
    if sample.paths in ('', path, 'differ', 'disagree')
]


@pytest.mark.parametrize(('sample', 'path'), RUNS)
def test_it_renders_as_its_snapshot(sample, path, workspace, start_server):
    if sample.paths == 'disagree':
        pytest.skip(sample.reason)
    sample.set_up(workspace)
    if path == 'server':
        start_server()
    rendered = sample.render(workspace, *['--server', NAME] * (path == 'server'))
    if UPDATING and sample.owns_snapshot(path):
        sample.snapshot(path).write_text(rendered)
    assert rendered == sample.snapshot(path).read_text()


def test_the_feature_table_is_current():
    page = REPOSITORY / 'docs' / 'kinds.md'
    current = page.read_text().partition(FEATURES_HEADING)[0] + feature_table()
    if UPDATING:
        page.write_text(current)
    assert page.read_text() == current


def test_every_snapshot_has_a_sample():
    used = {sample.snapshot(path) for sample, path in (run.values for run in RUNS)}
    assert set(SAMPLES.glob('*.snap')) <= used


def test_paths_that_are_said_to_differ_do():
    for sample in (each for each in all_samples() if each.paths == 'differ'):
        assert sample.snapshot('cli').read_text() != sample.snapshot('server').read_text()


def test_a_sample_that_expects_problems_fails_without_them(workspace):
    sample = replace(Sample.read(SAMPLES / 'typed.cpp'), problems='it has none')
    sample.set_up(workspace)
    with pytest.raises(AssertionError, match='problems are not as declared'):
        sample.render(workspace)
