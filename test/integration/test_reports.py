"""JUnit and GitHub's annotations."""

import re

from lxml import etree

from support.c_projects import commit_all

# What the schema of Jenkins's xUnit plugin, junit-10.xsd, allows on each element.
JENKINS = {
    'testsuites': ('name time tests failures errors', 'testsuite'),
    'testsuite': (
        'name time tests failures errors skipped timestamp hostname file',
        'properties testcase',
    ),
    'properties': ('', 'property'),
    'property': ('name value', ''),
    'testcase': ('name time classname', 'skipped error failure flakyFailure system-out'),
    'system-out': ('', ''),
} | dict.fromkeys(('skipped', 'error', 'failure', 'flakyFailure'), ('type message', ''))
CASES = 'S.a property=speed', 'S.b fail', 'S.c skip', 'S.d crash', 'S.e once=1 fail'


def test_junit_fits_jenkins_and_keeps_places_and_properties(workspace):
    workspace.settings(
        executables=[
            workspace.script(*CASES[:3], CASES[4]),
            workspace.script('', '', '', CASES[3], name='u'),
        ]
    )
    workspace.run('--junit', 'now.xml', '--retries', 1)
    workspace.call('show', '--junit', 'later.xml')
    assert (workspace.root / 'now.xml').read_text() == (workspace.root / 'later.xml').read_text()
    report = etree.parse(workspace.root / 'now.xml')
    for element in report.iter():
        attributes, children = JENKINS[element.tag]
        assert set(element.attrib) <= set(attributes.split())
        assert {each.tag for each in element} <= set(children.split())
    properties = {each.get('name'): each.get('value') for each in report.iter('property')}
    assert (properties['S.a/speed'], properties['S.b/line']) == ('value', '2')
    assert report.findtext('.//error').startswith(f'{workspace.root}/bin/u.cases:4')
    assert all(each.get('timestamp') and each.get('hostname') for each in report.iter('testsuite'))


def test_settings_give_the_names_and_attributes_of_colcons_reports(workspace):
    workspace.scripted(CASES[0], junit={'class_names': 'colcon', 'schema': 'googletest'})
    workspace.run('--junit', 'all.xml')
    case = etree.parse(workspace.root / 'all.xml').find('.//testcase')
    assert (case.get('classname'), case.get('name'), case.get('line')) == ('p.S', 'a', '1')
    assert case.find('properties/property').get('name') == 'speed'


def test_github_gets_annotations_and_obeys_nothing_that_a_test_prints(workspace):
    attack = '%0A::error::forged%0A%20%23%23[warning]forged%0A%0A</pre>%0A%23%20forged'
    workspace.scripted(f'S.a,b print={attack} crash', f'S.c fail={attack}')
    commit_all(workspace)
    summary = workspace.write('summary.md', 'earlier\n\n')
    answer = workspace.call(
        'run', '--github', '--live-output', env={'GITHUB_STEP_SUMMARY': str(summary)}
    )
    token = re.match('::stop-commands::(.{32})\n', answer.stdout)[1]
    crash, failure = answer.stdout.partition(f'\n::{token}::\n')[2].splitlines()
    assert crash.startswith('::error file=bin/t.cases,line=1,title=p/t%3A%3AS.a%2Cb crashed::')
    assert failure.startswith('::error file=test/programs/scripted.cpp,')
    assert (answer.code, answer.stderr) == (1, '')
    earlier, heading, *blocks = summary.read_text().split('\n\n')[:-1]
    assert (earlier, heading.startswith('### Tests: 1 failed')) == ('earlier', True)
    assert [etree.fromstring(each).tag for each in blocks] == ['details'] * 2
