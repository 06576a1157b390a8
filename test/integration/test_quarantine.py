"""The overrides `quarantine` and `expect`."""

import pytest
from lxml import etree

from support.server import NAME


def quarantine(match, **more):
    return {'match': match, 'quarantine': 'loses frames', **more}


def test_its_cases_run_and_show_apart_without_failing_the_run(workspace):
    cases = 'S.bad fail', 'S.dies crash', 'S.good'
    workspace.scripted(
        *cases, overrides=[quarantine('S.bad'), quarantine('S.dies', until='2999-01-01')]
    )
    answer = workspace.run('--fail-fast', '--junit', 'r.xml')
    assert (answer.code, answer.events('run_finished')[0]['quarantined']) == (0, 2)
    assert {name: (r['status'], r['quarantined']) for name, r in answer.results.items()} == {
        'S.bad': ('failed', True),
        'S.dies': ('crashed', True),
        'S.good': ('passed', False),
    }
    report = etree.parse(workspace.root / 'r.xml')
    assert (report.xpath('//failure|//error'), len(report.xpath('//skipped'))) == ([], 2)
    shown = workspace.call('show').stdout
    assert 'p/t::S.bad (failed; quarantine: loses frames)' in shown
    assert '1 passed, 1 failed, 1 crashed; 2 failures in quarantine' in shown


def test_it_works_through_a_server(workspace, start_server):
    workspace.scripted('S.bad fail', overrides=[quarantine('S.bad')])
    start_server()
    answer = workspace.run('--server', NAME)
    assert (answer.code, answer.results['S.bad']['quarantined']) == (0, True)


@pytest.mark.parametrize(
    'override',
    [quarantine('S.bad'), quarantine('S.bad', retries=1), {'match': 'S.bad', 'expect': 'fail'}],
)
@pytest.mark.parametrize('fault', ['exit exit=1', 'teardown fail', 'S.other fail'])
def test_it_excuses_nothing_outside_its_cases(workspace, override, fault):
    workspace.scripted('S.bad fail', 'S.good', fault, overrides=[override])
    assert workspace.run('--mode', 'executable').code == 1


def test_past_its_date_it_excuses_nothing(workspace):
    workspace.scripted('S.bad fail', overrides=[quarantine('S.bad', until='2020-01-31')])
    answer = workspace.run()
    assert (answer.code, answer.results['S.bad']['quarantined']) == (1, False)
    assert answer.problems[0]['message'] == "the quarantine of 'S.bad' ended on 2020-01-31"


@pytest.mark.parametrize(
    ('override', 'words'),
    [
        ('until: 2027-01-01', 'needs quarantine'),
        ('quarantine: slow, until: 2027-02-30', 'is no day'),
        ('quarantine: slow, until: 1/2/2027', 'a date such as'),
        ('quarantine: false', 'the reason'),
    ],
)
def test_an_unclear_entry_is_refused(workspace, override, words):
    workspace.write('gtest_explorer.yaml', f'overrides: [{{match: a, {override}}}]')
    answer = workspace.call('list')
    assert (answer.code, words in answer.stderr) == (2, True)


def test_from_a_flake_into_quarantine_and_out_again(workspace):
    entry = workspace.script('S.a absent=storm')
    workspace.settings(executables=[entry])
    workspace.run()
    storm = workspace.write('storm', '')
    workspace.run()
    pasted = workspace.call('show', '--flakiest').stdout.partition('gtest_explorer.yaml:\n')[2]
    workspace.write('gtest_explorer.yaml', f'executables: [{entry}]\n{pasted}')
    assert workspace.run().code == 0
    storm.unlink()
    assert workspace.run('--repeat', 20).problems == []
    assert 'can go: it has passed 20 times' in workspace.run().problems[0]['message']


def test_an_expected_failure_is_skipped_and_a_pass_fails(workspace):
    expected = [{'match': 'S.*', 'expect': 'fail'}]
    workspace.scripted('S.bad fail', 'S.good', 'S.dies crash', overrides=expected)
    assert workspace.run().statuses == {
        'S.bad': 'skipped',
        'S.good': 'failed',
        'S.dies': 'crashed',
    }
    assert workspace.run('S.bad').code == 0
