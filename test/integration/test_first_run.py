"""A first run serves as its own listing, and ends as one that has listed first."""

import os
import shutil
import signal
import sys

import pytest
from lxml import etree

from gtest_explorer.history.queries import History
from support.workspace import finish, wait_until

LOGS_START = 'import os, signal, time, pytest\nopen("../log.txt", "a").write("start\\n")\n'
SOME_CASES = """
@pytest.mark.linter
def test_first(): pass
@pytest.mark.parametrize("n", [1, 2])
def test_middle(n): {}
@pytest.mark.skip(reason="not today")
def test_last(): pass
"""


def gtest(workspace, properties=''):
    workspace.install('stock_main', name='t')
    properties = f'WORKING_DIRECTORY "{workspace.root}" {properties}'
    workspace.cmake(f'add_test(t ${{BIN}}/t)\nset_tests_properties(t PROPERTIES {properties})')


def python(workspace, body='pass', arguments='', conftest='', **modules):
    modules = {
        'conftest': LOGS_START + conftest,
        **(modules or {'test_a': SOME_CASES.format(body)}),
    }
    for name, text in modules.items():
        workspace.write(f'tests/{name}.py', f'import os, signal, pytest\n{text}')
    workspace.cmake(
        f'add_test(t "{sys.executable}" -m pytest --rootdir=. {arguments})\n'
        f'set_tests_properties(t PROPERTIES WORKING_DIRECTORY "{workspace.root}/tests")'
    )


def first_run(workspace, *arguments, env=None):
    for name in ('XDG_CACHE_HOME', 'XDG_STATE_HOME'):
        shutil.rmtree(f'{os.environ[name]}/gtest_explorer', ignore_errors=True)
    (workspace.root / 'log.txt').unlink(missing_ok=True)
    return workspace.call('run', *arguments, env=env)


def stored(workspace):
    """Return the last run's counts and results, and what its target has earned."""
    history = History([str(workspace.root)])
    run, earned = history.run(), history.shortcuts()
    history.database.close()
    results = {each.id: (each.status.value, each.file, each.line) for each in run.results}
    permits = [(r.passed_unsplit, r.observed_build) for r in earned.values() if r.passed_unsplit]
    return (run.summary.total, run.summary.errors), results, permits


def ends_as_if_listed(workspace, **env):
    """Return the exit code, the statuses and the count of starts. JSON makes a run list first."""
    listed = first_run(workspace, '--json', env=env).code, *stored(workspace)[:2]
    answer = first_run(workspace, env=env)
    assert 'Starting all cases in 1 target' in answer.stdout
    counts, results, _ = stored(workspace)
    assert (answer.code, counts, results) == listed, answer.text
    return answer.code, [results[id_][0] for id_ in sorted(results)], len(workspace.log())


@pytest.mark.parametrize('register', [gtest, python])
def test_a_green_run_starts_the_program_once_and_knows_each_place(workspace, register):
    register(workspace)
    code, statuses, starts = ends_as_if_listed(workspace)
    assert (code, len(statuses), set(statuses), starts) == (0, 4, {'passed', 'skipped'}, 1)
    workspace.settings(junit={'schema': 'googletest'})
    first_run(workspace, '--junit', 'junit.xml')
    lines = etree.parse(workspace.root / 'junit.xml').xpath('//testcase/@line')
    assert (len(lines), len(workspace.log())) == (4, 1)


@pytest.mark.parametrize('register', [gtest, python])
def test_what_it_earns_is_for_the_build_that_a_listing_finds(workspace, register):
    register(workspace)
    first_run(workspace)
    (permit,) = stored(workspace)[2]
    assert 'Starting 4 cases' in workspace.call('run').stdout
    assert stored(workspace)[2] == [permit] == [(permit[0], permit[0])]


def test_a_build_that_comes_during_the_run_earns_nothing(workspace):
    gtest(workspace)
    relink = {'IN_CASE': 'test -e done || (cp bin/t done && cp done new && mv new bin/t)'}
    assert first_run(workspace, env=relink).code == 0
    earned = stored(workspace)[2]
    workspace.call('run', env=relink)
    assert stored(workspace)[2] != earned


@pytest.mark.parametrize(
    ('command', 'status'),
    [('false', 'failed'), ('kill -SEGV $PPID', 'crashed'), ('exit 7', 'errored')],
)
def test_a_bad_google_test_is_named_and_the_rest_run(workspace, command, status):
    gtest(workspace)
    code, statuses, _ = ends_as_if_listed(workspace, IN_CASE=command)
    assert (code, statuses) == (1, ['skipped', 'passed', 'skipped', status])


@pytest.mark.parametrize(
    ('body', 'status'),
    [
        ('assert n == 2', 'failed'),
        ('n == 2 or os.abort()', 'crashed'),
        ('n == 2 or os._exit(0)', 'errored'),
    ],
)
def test_a_bad_python_case_is_named_and_the_rest_run(workspace, body, status):
    python(workspace, body)
    assert ends_as_if_listed(workspace)[:2] == (1, ['passed', 'skipped', status, 'passed'])


def test_a_program_of_disabled_cases_can_fail(workspace):
    gtest(workspace, 'ENVIRONMENT "AT_EXIT=kill -ABRT $PPID"')
    workspace.install('stock_main', '-DALL_DISABLED', name='t')
    assert ends_as_if_listed(workspace)[:2] == (1, ['skipped'])


def test_a_module_that_cannot_be_imported_is_a_case(workspace):
    python(workspace, test_a='import no_such_module', test_b='def test_it(): pass')
    assert ends_as_if_listed(workspace)[:2] == (1, ['errored', 'passed'])


def test_a_threshold_of_coverage_holds(workspace):
    pytest.importorskip('pytest_cov')
    python(workspace, 'n or print()\ndef unused():\n  pass', '--cov=. --cov-fail-under=100')
    assert ends_as_if_listed(workspace)[:2] == (1, ['passed', 'skipped', 'passed', 'passed'])


ALLOWS_NO_CASE = 'def pytest_sessionfinish(session):\n  session.exitstatus = 0'


@pytest.mark.parametrize(
    ('conftest', 'code', 'status'), [('', 1, 'failed'), (ALLOWS_NO_CASE, 0, 'passed')]
)
def test_a_registration_with_no_case_is_judged_by_its_exit(workspace, conftest, code, status):
    python(workspace, conftest=conftest, test_a='')
    assert ends_as_if_listed(workspace)[:2] == (code, [status])


def test_an_exit_during_the_collection_fails(workspace):
    python(workspace, conftest='os._exit(0)')
    assert [first_run(workspace, *words).code for words in ((), ['--json'])] == [1, 1]


def test_a_failure_is_shown_though_it_keeps_the_program_from_being_listed(workspace):
    gtest(workspace)
    env = {'AT_START': 'test ! -e lock || kill -ABRT $PPID', 'IN_CASE': 'touch lock; false'}
    answer = first_run(workspace, env=env)
    assert (answer.code, 'cannot be listed' in answer.stdout) == (1, True)
    statuses = {id_: each[0] for id_, each in stored(workspace)[1].items()}
    assert statuses == {
        'p/t::S.first': 'passed',
        'p/t::S.middle': 'failed',
        'p/t::S.last': 'skipped',
    }


def test_ctrl_c_does_not_pretend_to_know_how_many_cases_are_left(workspace):
    gtest(workspace)
    process = workspace.start('run', env={'IN_CASE': 'touch waits; sleep 600'})
    wait_until((workspace.root / 'waits').exists)
    process.send_signal(signal.SIGINT)
    answer = finish(process)
    assert (answer.code, 'at least 1 case not run' in answer.stdout) == (130, True), answer.text


@pytest.mark.parametrize(
    ('command', 'said'), [('kill -ABRT $PPID', 'SIGABRT'), ('sleep 600', 'within 1 s')]
)
def test_a_program_that_never_gets_to_its_cases_is_a_problem(workspace, command, said):
    gtest(workspace)
    workspace.settings(discovery_timeout=1)
    answer = first_run(workspace, env={'AT_START': f'echo no device; {command}'})
    assert answer.code == 1
    assert all(each in answer.stdout for each in ('cannot be listed', said, 'no device'))


def test_the_limit_of_a_listing_decides_no_verdict(workspace):
    gtest(workspace)
    workspace.settings(discovery_timeout=2)
    env = {'AT_START': 'test -e slept || { touch slept; sleep 600; }'}
    assert (first_run(workspace, env=env).code, len(workspace.log())) == (0, 3)
    assert (first_run(workspace, env={'IN_CASE': 'sleep 3'}).code, len(workspace.log())) == (0, 1)


@pytest.mark.parametrize(
    ('arguments', 'settings', 'properties'),
    [
        (['S.'], {}, ''),
        (['--retries', '1'], {}, ''),
        (['--kind', 'gtest'], {}, ''),
        ([], {'overrides': [{'match': 'S.first', 'timeout': 9}]}, ''),
        ([], {}, 'SKIP_RETURN_CODE 9'),
        ([], {}, 'ENVIRONMENT "GTEST_TOTAL_SHARDS=1;GTEST_SHARD_INDEX=0"'),
    ],
)
def test_a_run_that_depends_on_single_cases_lists_first(
    workspace, arguments, settings, properties
):
    gtest(workspace, properties)
    workspace.settings(**settings)
    answer = first_run(workspace, *arguments)
    assert (answer.code, 'Starting 4 cases' in answer.stdout) == (0, True), answer.text


def test_a_stale_build_fails_it(workspace):
    gtest(workspace)
    workspace.write('CMakeLists.txt', (workspace.root / 'CMakeLists.txt').read_text() + '# More\n')
    answer = first_run(workspace)
    assert (answer.code, 'stale build' in answer.stdout, len(workspace.log())) == (1, True, 1)
