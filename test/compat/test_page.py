"""The HTML report, in a real browser."""

import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import quote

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
from support.browser import browser, firefox
from support.workspace import wait_until

MARKUP = '</script><img/src=x/onerror=document.title=1>'
JENKINS_POLICY = "sandbox allow-same-origin; default-src 'none'; img-src 'self'; style-src 'self'"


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


@pytest.fixture
def red_page(workspace):
    equality = (
        'Expected equality of these values:\n  plan()\n    Which is: "go left"\n  "go right"'
    )
    workspace.scripted(
        'S.many' + ' fail=wrong' * 12,
        f'S.differs fail=%0A{quote(equality)} print={"line%0A" * 200}needle',
        *('S.twin1 fail=same', 'S.twin2 fail=same', 'S.flaky once=seen fail', 'S.leaky child'),
        *(f'S.good{n}' for n in range(40)),
        overrides=[{'match': 'S.flaky', 'retries': 1}, {'match': 'S.leaky', 'lock': 'own'}],
    )
    workspace.run('--html', 'run.html', '--mode', 'executable')
    return workspace.root / 'run.html'


def names(page):
    return [each.removeprefix('p/t::S.') for each in page.texts('#cases summary span')]


def test_a_red_run_can_be_explored(red_page, page):
    page.open(f'file://{red_page}')
    assert page.texts('h1') == ['4 failed, 42 passed (1 flaky, 1 leaky)']
    first, *others = page.texts('#failures li')
    assert ('twin1 failed and 1 more case' in first, len(others)) == (True, 2)
    assert page.texts('#cases details:first-child .message') == ['Failed\nwrong'] * 12
    assert (page.texts('del'), page.texts('ins')) == (['right'], ['left'])
    assert page.value('document.querySelector(".output").scrollTop') > 0
    assert '0.000 s' not in page.texts('#slowest time')
    page.click('.copy')
    assert page.texts('.copy')[0] == 'Copied'
    for tag, count in {'passed': 42, 'flaky': 1, 'leaky': 1}.items():
        page.click(f'[value={tag}]')
        assert (page.texts(f'[value={tag}]'), len(names(page))) == ([f'{count} {tag}'], count)
        page.click(f'[value={tag}]')
    page.press('/', *'needle')
    assert names(page) == ['differs']
    page.press('x')
    page.click('#all')
    page.click('#collapse')
    assert (len(names(page)), page.texts('#cases [open]')) == (46, [])
    assert page.texts('#axis span')[0] == '0 s'
    page.value('[...document.querySelectorAll("#slots .troubled")][0].click()')
    assert ('leaky' in names(page), len(names(page)) < 46) == (False, True)


def test_back_returns_to_the_search_the_open_case_and_the_place(red_page, page):
    page.open(f'file://{red_page}')
    page.press('/', *'good')
    page.click('#cases details:nth-child(30) summary')
    wait_until(lambda: page.texts('#cases [open] a'))
    page.value('document.querySelector("#cases [open] a").scrollIntoView({block: "center"})')
    place = page.value('scrollY')
    page.click('#cases [open] a')
    wait_until(lambda: names(page) == ['good29'])
    page.value('history.back()')
    wait_until(lambda: len(names(page)) == 40)
    assert (page.value('scrollY'), page.value('search.value')) == (place, 'good')
    assert page.texts('#cases [open] span') == ['p/t::S.good29']
    page.click('#failures a')
    wait_until(lambda: names(page) == ['twin1'])
    page.value('location.hash = "gone"')
    wait_until(lambda: page.texts('#count') == ['This run has no case gone.'])


def test_the_failures_can_be_read_under_jenkinss_policy(red_page, page):
    class Jenkins(SimpleHTTPRequestHandler):
        def end_headers(self):
            self.send_header('Content-Security-Policy', JENKINS_POLICY)
            super().end_headers()

    with ThreadingHTTPServer(
        ('127.0.0.1', 0), partial(Jenkins, directory=red_page.parent)
    ) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        page.call('Page.navigate', url=f'http://127.0.0.1:{server.server_port}/run.html')
        wait_until(lambda: page.value('document.readyState == "complete" && document.title'))
        text = page.value('document.body.innerText')
        server.shutdown()
    assert text.startswith('4 failed, 42 passed')
    assert ('"go left"' in text, 'And 9 more failures' in text, 'Collapse' in text) == (
        True,
        True,
        False,
    )
    page.complaints.clear()


def test_it_works_in_firefox(red_page, tmp_path):
    require('firefox-esr')
    with firefox(tmp_path / 'firefox') as call:
        call('Navigate', url=f'file://{red_page}#p%2Ft%3A%3AS.differs')
        script = 'return [...document.querySelectorAll("#count, ins")].map(e => e.textContent)'
        assert call('ExecuteScript', script=script, args=[])['value'] == [
            'left',
            'The linked case.',
        ]
        call('ExecuteScript', script='document.getElementById("all").click()', args=[])
        assert call('ExecuteScript', script=script, args=[])['value'][-1] == '46 of 46'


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
