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


PASS = (
    '    <testcase name="{}" file="a.cpp" line="4" status="run" result="completed" time="0.5" '
    'timestamp="2026-01-01T00:00:00.000" classname="S" />\n'
)


def report_of(workspace, *cases):
    text = f'<testsuites>\n  <testsuite name="S">\n{"".join(cases)}  </testsuite>\n</testsuites>\n'
    return read_report(workspace.write('report.xml', text))


def test_passes_that_are_read_in_bulk_are_as_any_other(workspace):
    lines = [PASS.format(f'c/{n}') for n in range(5000)]
    expected = [(('S', f'c/{n}'), 'passed', 0.5) for n in range(5000)]
    for report in (report_of(workspace, *lines), report_of(workspace, *map(str.lstrip, lines))):
        assert expected == [
            (report.suite_and_name(name), case.status.value, case.duration)
            for name, case in report.cases.items()
        ]


def test_passes_keep_their_place_among_other_cases(workspace):
    failed = '<testcase name="b"><failure message="no"/></testcase>\n'
    report = report_of(workspace, PASS.format('a'), failed, PASS.format('b'), PASS.format('c'))
    statuses = [(name, case.status.value) for name, case in report.cases.items()]
    assert statuses == [('S.a', 'passed'), ('S.b', 'failed'), ('S.c', 'passed')]


def test_a_line_in_the_text_of_a_failure_is_no_pass(workspace):
    quoted = ''.join(PASS.format(f'c{n}') for n in range(5000))
    failed = f'<testcase name="a"><failure><![CDATA[\n{quoted}]]></failure></testcase>\n'
    report = report_of(workspace, failed, PASS.format('a'))
    assert {name: case.status.value for name, case in report.cases.items()} == {'S.a': 'failed'}
