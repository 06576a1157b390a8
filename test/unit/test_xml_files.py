import pytest

from gtest_explorer.frameworks.gtest.xml_files import MAX_XML_BYTES, BadXml, read_report


def test_entities_are_not_resolved(workspace):
    secret = workspace.write('secret', 'leaked')
    report = workspace.write(
        'report.xml',
        f'<!DOCTYPE r [<!ENTITY e SYSTEM "file://{secret}">]><testsuite name="S">'
        '<testcase name="a"><failure>&e;</failure></testcase></testsuite>',
    )
    with pytest.raises(BadXml, match='DOCTYPE'):
        read_report(report)


def test_a_report_that_is_cut_short_is_no_report(workspace):
    report = workspace.write('report.xml', '<testsuite name="S"><testcase name="a"/>')
    with pytest.raises(BadXml, match='cannot be read'):
        read_report(report)


def test_a_report_past_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / 'report.xml').open('wb') as file:
        file.truncate(MAX_XML_BYTES + 1)
    with pytest.raises(BadXml, match='limit of 1024 MiB'):
        read_report(tmp_path / 'report.xml')
