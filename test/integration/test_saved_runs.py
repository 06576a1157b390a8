"""`--save` and `--from`."""

import json
import shutil
import zipfile
from dataclasses import replace
from pathlib import Path

import pytest

from gtest_explorer.reporting.merging import gaps_in
from gtest_explorer.results import Part, RunState, StoredRun, Summary
from support.workspace import Workspace

KEEP = 'shell=echo%20map>$GTEST_EXPLORER_ARTIFACTS/map.txt'
CASES = (f'S.bad {KEEP} print=lost fail=wrong', 'S.good', 'S.off skip')


@pytest.fixture
def elsewhere(tmp_path):
    return Workspace(tmp_path / 'elsewhere')


def verdicts(run):
    return sorted((each['id'], each['status'], each['failures']) for each in run['results'])


def test_the_parts_of_a_matrix_give_the_report_of_a_single_run(workspace, elsewhere):
    workspace.scripted(*CASES)
    workspace.run('--save', workspace.root / 'whole')
    whole, parts = workspace.call('show', '--json').json, []
    for n in range(1, 5):  # The last has no case.
        workspace.run(
            '--partition', f'{n}/4', '--from', 'whole', '--save', elsewhere.root / f'{n}'
        )
        parts += ['--from', n]
    shutil.rmtree(workspace.root)
    answer = elsewhere.call(
        'show', '--json', '--html', 'r.html', '--save', 'all', *parts, '--from', 1
    )
    assert (answer.code, answer.json['counts']) == (0, whole['counts'])
    assert verdicts(answer.json) == verdicts(whole)
    assert 'ADD_FAILURE' in (elsewhere.root / 'r.html').read_text()
    again = elsewhere.call('show', '--json', '--from', 'all').json
    (bad,) = (each for each in again['results'] if each['artifacts'])
    assert (Path(bad['artifacts'][0]['path']).read_text(), bad['output'][:4]) == ('map\n', 'lost')
    lacking = elsewhere.call('show', '--junit', 'r.xml', *parts[:2], *parts[4:])
    assert (lacking.code, 'lacks part 2/4' in (elsewhere.root / 'r.xml').read_text()) == (1, True)


def test_parts_of_other_cases_do_not_add_up(workspace):
    workspace.scripted('S.b', 'S.c')
    workspace.run('--partition', '1/2', '--save', '1')
    workspace.scripted('S.a', 'S.b', 'S.c')
    workspace.run('--partition', '2/2', '--save', '2')
    assert workspace.call('show', '--from', 1, '--from', 2).code == 1


def test_a_failure_from_there_is_rerun_and_diagnosed_here(workspace, elsewhere):
    cases = 'S.victim if=a fail', 'S.b', 'S.c', 'S.spoiler set=a'
    workspace.scripted(*cases)
    workspace.run('--until-fail', '--shuffle', 3, '--save', file := elsewhere.root / 'ci')
    elsewhere.scripted(*cases)
    assert elsewhere.run('--failed', '--from', file).statuses == {'S.victim': 'passed'}
    told = elsewhere.call('diagnose', 'victim', '--from', file).text
    assert ('the process in which it failed' in told, 'after p/t::S.spoiler' in told) == (
        True,
        True,
    )
    elsewhere.scripted('S.b')
    answer = elsewhere.run('--failed', '--from', file, '--allow-empty')
    assert (answer.code, 'p/t::S.victim' in answer.problems[0]['message']) == (1, True)


def test_a_run_that_never_began_leaves_no_old_file(workspace):
    workspace.scripted('S.good')
    workspace.run('--save', 'run')
    assert workspace.call('run', '--save', 'run', '--no-such-flag').code == 2
    assert workspace.call('show', '--from', 'run').code == 1
    assert workspace.run('--failed', '--from', 'run', '--allow-empty').code == 1
    workspace.run('--junit', 'r.xml')
    assert workspace.call('show', '--from', 'gone', '--junit', 'r.xml').code == 2
    assert 'did not finish' in (workspace.root / 'r.xml').read_text()
    assert workspace.call('run', '--junit', 'same', '--save', 'same').code == 2


def test_parts_of_other_commits_do_not_add_up():
    def part(number, commit):
        summary = Summary(str(number), RunState.FINISHED, 0, 0, 0, 0, commits={'/ws': commit})
        return StoredRun(replace(summary, part=Part(number, 2, 'same')))

    assert gaps_in([part(1, 'a'), part(2, 'a')]) == []
    assert 'different commits' in gaps_in([part(1, 'a'), part(2, 'b')])[0].message


def rewritten(file, old='', new='', **members):
    with zipfile.ZipFile(file) as archive:
        contents = {name: archive.read(name) for name in archive.namelist()}
    assert old.encode() in contents['run.json']
    contents['run.json'] = contents['run.json'].replace(old.encode(), new.encode())
    with zipfile.ZipFile(
        changed := file.with_name('changed'), 'w', zipfile.ZIP_DEFLATED
    ) as archive:
        for name, content in (contents | members).items():
            archive.writestr(name, content)
    return changed


def test_a_saved_run_is_not_trusted(workspace, tmp_path):
    workspace.scripted(*CASES)
    workspace.run('--save', file := workspace.root / 'run')
    secret = workspace.write('secret', 'password\n' * 200)
    source = json.dumps(workspace.call('show', '--json').json['results'])
    source = next(each for each in source.split('"') if each.endswith('scripted.cpp'))
    shown = workspace.call('show', '--from', rewritten(file, source, str(secret)), '--html', 'r')
    assert (shown.code, 'password' in shown.text + (workspace.root / 'r').read_text()) == (
        0,
        False,
    )
    for old, new, members, words in (
        ('map.txt', '../../../../escaped', {}, 'damaged'),
        ('artifacts/0', str(secret), {}, 'damaged'),
        ('"results": [', '"results": [7, ', {}, 'damaged'),
        ('', '', {'format': '2'}, 'newer release'),
        ('', '', {'sources.json': b' ' * (257 << 20)}, 'past the limits'),
    ):
        answer = workspace.call('show', '--from', rewritten(file, old, new, **members))
        assert (answer.code, words in answer.stderr) == (2, True), answer.text
    assert not list(tmp_path.rglob('escaped'))
