"""The caches of a warm start notice every change to what they came from."""

import time

import pytest

from support.c_projects import edit, shell


def warm(workspace):
    time.sleep(0.05)  # A file that has only just changed is not trusted.
    return workspace.list()


def seen(workspace, **options):
    return workspace.run(**options).output_of('S.a').strip()


@pytest.fixture
def sourced(workspace):
    workspace.scripted('S.a env=MAP', setup_scripts=['setup.sh'])
    workspace.write('hooks/a.sh', 'export MAP=office$FLOOR')
    workspace.write(
        'setup.sh',
        'echo sourced >>logs/all\n. hooks/a.sh\nif [ -f hooks/b.sh ]; then . hooks/b.sh; fi\n'
        'if [ -f data/night ]; then MAP=dark; fi\n',
    )
    workspace.write('data/day', '')
    log = workspace.write('logs/all', '')
    warm(workspace)
    assert (seen(workspace), log.read_text()) == ('MAP=office', 'sourced\n')
    return workspace


@pytest.mark.parametrize(
    ('change', 'value'),
    [
        ('echo MAP=yard >>setup.sh', 'yard'),
        ('echo export MAP=hall >hooks/a.sh', 'hall'),
        ('echo MAP=roof >hooks/b.sh', 'roof'),
        ('touch data/night', 'dark'),
    ],
)
def test_a_changed_script_is_sourced_again(sourced, change, value):
    shell(sourced, change)
    assert seen(sourced) == f'MAP={value}'


def test_so_is_one_under_other_variables(sourced):
    assert seen(sourced, env={'FLOOR': '2'}) == 'MAP=office2'


@pytest.mark.parametrize(
    'reads', ['MAP=$(cat data/day)', 'read MAP <data/day', 'MAP=$(<data/day)']
)
def test_so_is_one_that_reads_a_changed_file(sourced, reads):
    sourced.write('hooks/b.sh', reads)
    warm(sourced)
    sourced.write('data/day', 'new\n')
    assert seen(sourced) == 'MAP=new'


@pytest.mark.parametrize(
    'lists', ['for f in maps/*; do MAP=$f; done', 'd=maps; MAP=$(echo "$d"/*)']
)
def test_so_is_one_that_lists_a_changed_folder(sourced, lists):
    sourced.write('hooks/b.sh', lists)
    warm(sourced)
    sourced.write('maps/new', '')
    assert seen(sourced) == 'MAP=maps/new'


@pytest.mark.parametrize(
    'chance', ['$RANDOM$RANDOM', '$(date +%N)', '$(cat /proc/sys/kernel/random/uuid)']
)
def test_a_script_that_draws_on_chance_is_never_remembered(sourced, chance):
    sourced.write('hooks/b.sh', f'MAP={chance}')
    warm(sourced)
    assert seen(sourced) != seen(sourced)


def test_without_the_observer_nothing_is_remembered_and_explain_says_why(sourced):
    off = {'GTEST_EXPLORER_OBSERVE': '0'}
    assert [sourced.run('--changed', env=off).code for _ in range(2)] == [0, 0]
    assert (sourced.root / 'logs/all').read_text().count('sourced') == 3
    assert 'nothing is remembered' in sourced.call('list', '--explain', env=off).stdout


def test_changed_sees_a_data_file_a_missing_file_and_a_variable(workspace):
    workspace.scripted('S.a shell=cat%20data absent=broken')
    workspace.write('data', 'a')
    for change, code in (('true', 0), ('touch data', 5), ('echo b >data', 0), ('touch broken', 1)):
        shell(workspace, change)
        assert workspace.run('--changed').code == code
    shell(workspace, 'rm broken')
    assert [workspace.run('--changed', env={'A': a}).code for a in '112'] == [0, 5, 0]


def test_changed_reruns_the_reader_of_what_a_changed_test_writes(workspace):
    writer = workspace.script('A.a shell=cp%20data%20made')
    workspace.settings(
        executables=[writer, workspace.script('B.a shell=grep%20good%20made', name='u')]
    )
    workspace.write('data', 'good')
    assert [workspace.run('--changed').code for _ in range(2)] == [0, 5]
    workspace.write('data', 'bad')
    assert workspace.run('--changed').statuses == {'A.a': 'passed', 'B.a': 'failed'}


def test_a_script_may_set_a_variable_that_names_the_terminal(workspace):
    workspace.scripted('S.a env=TERM env=LINES', setup_scripts=['setup.sh'])
    workspace.write('setup.sh', 'export TERM=robot')
    assert seen(workspace, env={'TERM': 'xterm', 'LINES': '7'}).split() == [
        'TERM=robot',
        'LINES=7',
    ]


@pytest.mark.parametrize('layout', ['', '--merge-install'])
def test_a_hook_of_a_package_is_noticed_without_a_build(workspace, layout, monkeypatch):
    workspace.scripted('S.a env=MAP')
    workspace.write('src/maps/CMakeLists.txt', 'project(maps NONE)\ninstall(CODE "")\n')
    shell(workspace, f'colcon build {layout}')
    prefix = workspace.root / 'install' / ('' if layout else 'maps')
    # colcon's setup script calls this Python, so the log tells when the script was sourced.
    log = workspace.write('logs/all', '')
    python = workspace.write('tools/python', f'#!/bin/sh\necho >>{log}\nexec python3 "$@"\n')
    python.chmod(0o755)
    monkeypatch.setenv('COLCON_PYTHON_EXECUTABLE', str(python))
    for change, value in (
        ('echo "source;share/maps/map.sh" >>share/maps/package.dsv', '(unset)'),
        ('echo "set;MAP;a" >share/maps/map.dsv', 'a'),
        ('mkdir a', f'{prefix}/a'),
        ('rm share/colcon-core/packages/maps', '(unset)'),
    ):
        warm(workspace)
        calls = log.read_text()
        workspace.list()
        assert log.read_text() == calls != ''
        shell(workspace, f'cd {prefix}; {change}')
        assert seen(workspace) == f'MAP={value}'


def test_the_search_for_packages_notices_each_change(workspace):
    def packages():
        ids = workspace.list().ids
        warm(workspace)
        return {each.partition('/')[0] for each in ids}

    workspace.script('S.a')
    workspace.cmake('add_test(t ${BIN}/t)', package='arm')
    assert packages() == {'arm'}
    workspace.cmake('add_test(t ${BIN}/t)', package='leg')
    assert packages() == {'arm', 'leg'}
    marker = workspace.write('src/leg/COLCON_IGNORE', '')
    assert packages() == {'arm'}
    marker.unlink()
    assert packages() == {'arm', 'leg'}
    workspace.settings(exclude=['src/arm'])
    assert packages() == {'leg'}
    edit(workspace, 'src/leg/package.xml', '<name>leg', '<name>foot')
    assert packages() == set()
    workspace.write('src/leg/colcon.pkg', 'name: leg')
    assert packages() == {'leg'}


def test_an_id_discovers_only_its_package_and_a_part_of_one_all(workspace):
    workspace.script('S.a', 'listing log=listed')
    for name in ('arm', 'forearm'):
        workspace.cmake('add_test(t ${BIN}/t)', package=name)
    assert workspace.list('arm/t::S.a').ids == ['arm/t::S.a']
    listed_once = len(workspace.log())
    assert workspace.list('arm/t::S').ids == ['arm/t::S.a', 'forearm/t::S.a']
    assert len(workspace.log()) == 2 * listed_once
