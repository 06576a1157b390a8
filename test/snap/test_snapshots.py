"""Each fixture through the command line and through the server. See snapshots.py."""

import os
from dataclasses import replace

import pytest
from snapshots import FIXTURES, Fixture, all_fixtures, feature_page

from support.programs import REPOSITORY
from support.server import NAME

UPDATING = os.environ.get('UPDATE_SNAPSHOTS') == '1'
RUNS = [
    pytest.param(fixture, path, id=f'{fixture.source.stem}-{path}')
    for fixture in all_fixtures()
    for path in ('cli', 'server')
    if fixture.paths in ('', path, 'differ', 'disagree')
]


@pytest.mark.parametrize(('fixture', 'path'), RUNS)
def test_it_renders_as_its_snapshot(fixture, path, workspace, start_server):
    if fixture.paths == 'disagree':
        pytest.skip(fixture.reason)
    fixture.set_up(workspace)
    if path == 'server':
        start_server()
    rendered = fixture.render(workspace, *['--server', NAME] * (path == 'server'))
    if UPDATING and fixture.owns_snapshot(path):
        fixture.snapshot(path).write_text(rendered)
    assert rendered == fixture.snapshot(path).read_text()


def test_the_feature_page_is_current():
    page = REPOSITORY / 'docs' / 'features.md'
    if UPDATING:
        page.write_text(feature_page())
    assert page.read_text() == feature_page()


def test_every_snapshot_has_a_fixture():
    used = {fixture.snapshot(path) for fixture, path in (run.values for run in RUNS)}
    assert set(FIXTURES.glob('*.snap')) <= used


def test_paths_that_are_said_to_differ_do():
    for fixture in (each for each in all_fixtures() if each.paths == 'differ'):
        assert fixture.snapshot('cli').read_text() != fixture.snapshot('server').read_text()


def test_a_fixture_that_expects_problems_fails_without_them(workspace):
    fixture = replace(Fixture.read(FIXTURES / 'typed.cpp'), problems='it has none')
    fixture.set_up(workspace)
    with pytest.raises(AssertionError, match='problems are not as declared'):
        fixture.render(workspace)
