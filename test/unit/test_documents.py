"""The manual's links, the changelog and the manifest."""

import re

import pytest
from catkin_pkg.changelog import Changelog, populate_changelog_from_rst
from catkin_pkg.package import parse_package

from support.programs import REPOSITORY


def anchors_in(page):
    headings = re.findall(r'^#+ (.*)', page.read_text(), re.MULTILINE)
    return {re.sub(r'[^\w -]', '', each.lower()).replace(' ', '-') for each in headings}


@pytest.mark.parametrize(
    'page',
    [REPOSITORY / 'README.md', *sorted(REPOSITORY.glob('docs/*.md'))],
    ids=lambda page: page.name,
)
def test_every_link_leads_somewhere(page):
    for path, anchor in re.findall(r'\]\((?!http)([^)#]*)#?([^)]*)\)', page.read_text()):
        assert (target := page.parent / path if path else page).exists(), path
        assert not anchor or anchor in anchors_in(target), f'{path}#{anchor}'


def test_bloom_can_read_the_changelog():
    rst = (
        (REPOSITORY / 'CHANGELOG.rst')
        .read_text()
        .replace('Forthcoming\n', '9.9.9 (2030-01-01)\n-------')
    )
    populate_changelog_from_rst(changelog := Changelog('gtest_explorer'), rst)
    assert '--allow-stale' in str(changelog)


def test_qt_is_needed_unless_the_install_is_headless():
    def keys(**variables):
        (package := parse_package(REPOSITORY)).evaluate_conditions(variables)
        return {each.name for each in package.exec_depends if each.evaluated_condition}

    assert {each for each in keys() if 'qt' in each} == {
        'python_qt_binding',
        'rqt_gui',
        'rqt_gui_py',
    }
    assert not [each for each in keys(GTEST_EXPLORER_HEADLESS='1') if 'qt' in each]
