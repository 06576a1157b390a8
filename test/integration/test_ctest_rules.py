"""CTest's properties, as they bear on order and on verdicts."""

import pytest

from support.workspace import MODES


def register(workspace, extra='', **targets):
    """Each keyword is a target: its properties, and then its scripted cases."""
    for name, (properties, *cases) in targets.items():
        workspace.script(*cases, name=name)
        extra += (
            f'\nadd_test({name} ${{BIN}}/{name})\n'
            f'set_tests_properties({name} PROPERTIES WORKING_DIRECTORY ${{BIN}}/.. {properties})'
        )
    workspace.cmake(extra)


def fixture(name, properties, script):
    return (
        f'add_test({name} sh -c "{script}")\n'
        f'set_tests_properties({name} PROPERTIES WORKING_DIRECTORY ${{BIN}}/.. {properties})\n'
    )


def busy(name):
    return f'{name} log=in sleep=150 log=out'


@pytest.mark.parametrize('rule', ['RESOURCE_LOCK port', 'RUN_SERIAL ON', 'PROCESSORS 3'])
def test_targets_that_exclude_each_other_never_overlap(workspace, rule):
    register(workspace, a=(rule, busy('A.a'), busy('A.b')), b=(rule, busy('B.a'), busy('B.b')))
    assert workspace.run('-j', 4, '--mode', 'case').code == 0
    assert workspace.log() == ['in', 'out'] * 4


def test_a_serial_target_overlaps_with_nothing(workspace):
    register(workspace, a=('RUN_SERIAL ON', busy('A.a')), b=('', busy('B.a')))
    assert workspace.run('-j', 4).code == 0
    assert workspace.log() == ['in', 'out'] * 2


def test_depends_orders_targets_whatever_their_verdict(workspace):
    register(workspace, a=('DEPENDS b', 'A.a log'), b=('', 'B.a sleep=300 log fail'))
    assert workspace.run('-j', 4).statuses == {'A.a': 'passed', 'B.a': 'failed'}
    assert workspace.log() == ['B.a', 'B.a', 'A.a']  # A watched failure is confirmed.


def test_a_cycle_of_dependencies_is_an_error(workspace):
    register(workspace, a=('DEPENDS b', 'A.a'), b=('DEPENDS a', 'B.a'))
    answer = workspace.run()
    assert (answer.statuses, answer.code) == ({'A.a': 'errored', 'B.a': 'errored'}, 1)
    assert answer.results['A.a']['message'] == 'not run: its DEPENDS lead into a cycle'


def with_fixtures(workspace, set_up, *cases):
    extra = fixture('up', 'FIXTURES_SETUP db', set_up)
    extra += fixture('down', 'FIXTURES_CLEANUP db', 'echo down >> log.txt')
    register(workspace, extra, a=('FIXTURES_REQUIRED db', *cases), b=('', 'B.a'))


def test_fixtures_run_around_the_tests_that_require_them(workspace):
    with_fixtures(workspace, 'sleep 0.2 && echo up >> log.txt', 'A.a log=a', 'A.b log=a fail')
    assert workspace.run('p/b').code == 0
    assert workspace.log() == []
    statuses = workspace.run('-j', 4, '--mode', 'case').statuses
    assert statuses == dict.fromkeys(['A.a', 'B.a', 'up', 'down'], 'passed') | {'A.b': 'failed'}
    assert workspace.log() == ['up', 'a', 'a', 'down']


def test_a_failed_set_up_errors_its_dependants(workspace):
    with_fixtures(workspace, 'echo no database && false', 'A.a log')
    answer = workspace.run('--kind', 'gtest')
    assert answer.statuses == {'A.a': 'errored', 'B.a': 'passed'}
    assert answer.problems[0]['output'] == 'no database\n'
    assert workspace.log() == ['down']


def test_a_clean_up_runs_after_fail_fast(workspace):
    with_fixtures(workspace, 'true', 'A.a fail', 'A.b log')
    assert workspace.run('p/a', '--fail-fast', '--mode', 'case', '-j', 1).code == 1
    assert workspace.log() == ['down']


def test_a_google_test_can_be_a_set_up(workspace):
    register(workspace, a=('FIXTURES_REQUIRED db', 'A.a log'), b=('FIXTURES_SETUP db', 'B.a log'))
    assert workspace.run('p/a').statuses == {'A.a': 'passed'}
    assert workspace.run().statuses == {'A.a': 'passed', 'B.a': 'passed'}
    assert workspace.log() == ['B.a', 'A.a'] * 2


@pytest.mark.parametrize(
    ('properties', 'steps', 'status'),
    [
        ('REQUIRED_FILES missing.bag', '', 'errored'),
        ('WILL_FAIL ON', 'fail', 'passed'),
        ('WILL_FAIL ON', '', 'failed'),
        ('WILL_FAIL ON', 'crash', 'crashed'),
        ('SKIP_RETURN_CODE 77', 'exit=77', 'skipped'),
        ('SKIP_RETURN_CODE 77', 'exit=78', 'errored'),
        ('PASS_REGULAR_EXPRESSION "all g.od"', 'print=all%20good', 'passed'),
        ('PASS_REGULAR_EXPRESSION "all g.od"', 'print=all%20good fail', 'passed'),
        ('PASS_REGULAR_EXPRESSION "all g.od"', '', 'failed'),
        ('FAIL_REGULAR_EXPRESSION "lea{k}"', 'print=lea{k}', 'failed'),
        ('FAIL_REGULAR_EXPRESSION "lea{k}"', '', 'passed'),
        ('SKIP_REGULAR_EXPRESSION "no GPU"', 'print=no%20GPU fail', 'skipped'),
    ],
)
def test_a_rule_decides_the_verdict_of_a_lone_case(workspace, properties, steps, status):
    register(workspace, t=(properties, f'S.a {steps}'))
    answer = workspace.run()
    assert answer.statuses == {'S.a': status}
    assert answer.code == (status not in ('passed', 'skipped'))


@pytest.mark.parametrize('mode', MODES)
@pytest.mark.parametrize(
    ('properties', 'steps'),
    [
        ('SKIP_REGULAR_EXPRESSION word', 'print=word'),
        ('PASS_REGULAR_EXPRESSION word', 'print=word'),
        ('SKIP_RETURN_CODE 77', 'exit=77'),
    ],
)
def test_no_rule_hides_the_failure_of_another_case(workspace, mode, properties, steps):
    register(workspace, t=(properties, 'S.a fail', f'S.b {steps}', 'S.c fail'))
    answer = workspace.run('--mode', mode)
    assert (answer.statuses['S.a'], answer.statuses['S.c'], answer.code) == ('failed', 'failed', 1)


def test_a_fail_expression_blames_the_case_that_printed_it(workspace):
    register(workspace, t=('FAIL_REGULAR_EXPRESSION leak', 'S.a', 'S.b print=leak'))
    assert workspace.run('--mode', 'executable').statuses == {'S.a': 'passed', 'S.b': 'failed'}


@pytest.mark.parametrize('flags', [[], ['S.a'], ['--retries', 1], ['--partition', '1/2']])
def test_a_pass_expression_gives_one_verdict_whatever_the_selection(workspace, flags):
    register(workspace, t=('PASS_REGULAR_EXPRESSION PASSED', 'S.a fail', 'S.b'))
    answer = workspace.run(*flags)
    assert (answer.statuses['S.a'], answer.code) == ('failed', 1)
    assert ('selected or not' in answer.stdout) == ('S.b' not in answer.statuses)


@pytest.mark.parametrize('code', [1, 9])
@pytest.mark.parametrize('properties', ['PASS_REGULAR_EXPRESSION PASSED', 'WILL_FAIL ON'])
def test_no_rule_excuses_the_exit_code_of_a_wrapper(workspace, properties, code):
    register(workspace, t=(properties, 'S.a'))
    answer = workspace.run('--wrapper', f"""sh -c '"$@"; exit {code}' sh""")
    assert (answer.statuses, answer.code) == ({'S.a': 'failed'}, 1)
    assert f'exited with code {code}' in answer.results['S.a']['message']


@pytest.mark.parametrize('mode', MODES)
def test_a_set_up_that_prints_the_skip_expression_skips_in_every_mode(workspace, mode):
    cases = 'setup print=no%20GPU%0A fatal', 'S.a', 'S.b'
    register(workspace, t=('SKIP_REGULAR_EXPRESSION "no GPU"', *cases))
    answer = workspace.run('--mode', mode)
    assert (answer.statuses, answer.code) == ({'S.a': 'skipped', 'S.b': 'skipped'}, 0)


@pytest.mark.parametrize('flag', ['--failed', '--changed'])
def test_a_failed_clean_up_is_remembered_for_its_users(workspace, flag):
    clean_up = fixture('down', 'FIXTURES_CLEANUP db', 'false')
    register(workspace, clean_up, a=('FIXTURES_REQUIRED db', 'A.a'), b=('', 'B.a'))
    workspace.run('--kind', 'gtest', '--changed')
    answer = workspace.run('--kind', 'gtest', flag)
    assert (list(answer.statuses), answer.code) == (['A.a'], 1)


@pytest.mark.parametrize('rule', ['SKIP_REGULAR_EXPRESSION said', 'WILL_FAIL ON'])
@pytest.mark.parametrize(('step', 'status'), [('crash', 'crashed'), ('hang', 'timed_out')])
def test_no_rule_hides_a_crash_or_timeout_that_follows_a_match(workspace, rule, step, status):
    register(workspace, a=(rule, f'A.a print=said%0A {step}'))
    assert workspace.run('--timeout', 2).statuses == {'A.a': status}
