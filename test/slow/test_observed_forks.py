"""A first run forks too, and still learns what each target shares."""

import sys
from contextlib import closing

import pytest

from gtest_explorer.history.queries import History
from support.workspace import IS_FORKED, discovered

SUITE = """
def test_it():
    assert 'fork_shim' in open('/proc/self/maps').read()
    for name in {names}:
        open(name, 'w').close()
"""


def shortcuts_in(workspace):
    history = History([str(workspace.root)])
    with closing(history.database):
        return history.shortcuts()


def shared_by_targets(workspace):
    return {id_: r.shares for id_, r in shortcuts_in(workspace).items() if r.observed_build}


def register_apart(workspace, *steps):
    workspace.script(*(f'S.c{n} {IS_FORKED} {each}' for n, each in enumerate(steps)))
    workspace.cmake(discovered('t', 'WORKING_DIRECTORY ${BIN}/..'))
    workspace.settings(launcher='fork')


@pytest.mark.parametrize('step', ['', 'touch=map', 'shell=touch%20map'])
def test_what_one_forked_case_writes_is_seen(workspace, step):
    register_apart(workspace, '', step, '')
    answer = workspace.run('-j', 2, '--strict')
    assert (answer.code, answer.stdout.count('forked 1')) == (0, 3)
    assert shared_by_targets(workspace) == {'p/t': step and f'it writes {workspace.root}/map'}


def test_suites_with_one_server_each_answer_for_their_own_files(workspace):
    written = [], ['map'], [], [f'{n:0200}' for n in range(100)], ['map']
    tests = ''
    for n, names in enumerate(written):
        workspace.write(f'test_{n}.py', SUITE.format(names=names))
        tests += (
            f'add_test(t{n} "{sys.executable}" -m pytest -p no:cacheprovider test_{n}.py)\n'
            f'set_tests_properties(t{n} PROPERTIES WORKING_DIRECTORY "{workspace.root}")\n'
        )
    workspace.cmake(tests)
    assert workspace.run('-j', 2, '--strict').code == 0
    assert shared_by_targets(workspace) == {
        f'p/t{n}': f'it writes {workspace.root}/{names[0]}' if names else ''
        for n, names in enumerate(written)
    }


def test_a_failure_under_a_fork_does_not_cost_the_target_its_cache(workspace):
    register_apart(workspace, 'shell=!%20grep%20-q%20fork_shim%20/proc/$PPID/maps', '')
    assert workspace.run('-j', 2).results['S.c0']['flaky']
    assert [each.name for each in shortcuts_in(workspace)['p/t'].ruled_out] == ['FORK']


def test_the_cache_needs_all_that_a_process_reads_and_so_forks_nothing(workspace):
    register_apart(workspace, '', '')
    assert workspace.run('-j', 2, '--cache').stdout.count('forked 0') == 2
