"""The HTML report, in a real browser."""

import pytest
from toolbox import require

from gtest_explorer.reporting.page.render import html_page
from gtest_explorer.reporting.reruns import Reruns
from gtest_explorer.results import (
    CaseResult,
    Failure,
    Invocation,
    RunState,
    Status,
    StoredRun,
    Summary,
)
from support.browser import browser
from support.workspace import wait_until

MARKUP = '</script><img/src=x/onerror=document.title=1>'


@pytest.fixture
def page(tmp_path):
    require('chromium')
    with browser(tmp_path / 'profile') as opened:
        yield opened
        assert opened.complaints == []


def test_failures_come_first_as_text_and_all_works_by_keyboard(workspace, page):
    workspace.scripted('S.good', 'S.off skip', f'S.{MARKUP} print={MARKUP}%0A fail={MARKUP}')
    workspace.run()
    workspace.call('show', '--html', 'run.html')
    page.call(
        'Emulation.setDeviceMetricsOverride',
        width=360,
        height=640,
        deviceScaleFactor=1,
        mobile=False,
    )
    page.open(url := f'file://{workspace.root}/run.html')
    assert page.texts('#cases b') == ['failed', 'skipped', 'passed']
    message, source, output, rerun = page.texts('#cases details[open] pre')
    assert (message, output) == (f'Failed\n{MARKUP}', f'{MARKUP}\n')
    assert ('ADD_FAILURE' in source, rerun.startswith('gtest-explore run')) == (True, True)
    assert (page.texts('img'), page.texts('#slots button')) == ([], ['p/t'])
    assert page.value('document.documentElement.scrollWidth') <= 360

    page.press('/', 'Tab', 'Tab', 'Enter')
    assert page.texts('#cases b') == ['skipped']
    page.press('Enter', '/', *'GOOD')
    assert page.texts('#cases summary span') == ['p/t::S.good']

    page.open(f'{url}#p%2Ft%3A%3AS.off')
    wait_until(lambda: page.texts('#cases details[open] summary span') == ['p/t::S.off'])
    colours = set()
    for scheme in ('light', 'dark'):
        page.call(
            'Emulation.setEmulatedMedia',
            features=[{'name': 'prefers-color-scheme', 'value': scheme}],
        )
        colours.add(page.value('getComputedStyle(document.body).backgroundColor'))
    assert len(colours) == 2


def test_a_page_of_100000_failures_is_under_10_megabytes(tmp_path, page):
    results = tuple(
        CaseResult(
            f'arm/test_joints::All/Joint.stays_within_its_limits/{n}',
            Status.FAILED,
            0.5,
            '',
            (Failure(__file__, 9, f'wrong {n}'),),
            'output ' * 50,
        )
        for n in range(100_000)
    )
    run = StoredRun(Summary('run', RunState.FINISHED, 0, len(results), 1, 1), results)
    assert (tmp_path / 'run.html').write_bytes(html_page(run, Reruns(Invocation()))) < 10**7
    page.open(f'file://{tmp_path}/run.html')
    assert page.texts('#count') == ['100 of 100000']
