"""What a process has to show for a case to pass, in every mode."""

import pytest
from lxml import etree

from support.workspace import MODES

pytestmark = pytest.mark.parametrize('mode', MODES)


def test_the_rest_of_a_batch_resumes_after_a_crash(workspace, mode):
    workspace.scripted('S.a', 'S.b fail=wrong', 'S.c print=last%20words%0A crash', 'S.d')
    answer = workspace.run('--mode', mode)
    assert answer.statuses == {'S.a': 'passed', 'S.b': 'failed', 'S.c': 'crashed', 'S.d': 'passed'}
    assert 'SIGSEGV' in answer.results['S.c']['message']
    assert 'last words' in answer.results['S.c']['output']
    assert 'last words' in answer.output_of('S.c')
    assert 'wrong' in answer.results['S.b']['failures'][0]['message']
    assert answer.code == 1


def test_exit_0_inside_a_case_is_no_pass(workspace, mode):
    workspace.scripted('S.a fail', 'S.b exit=0', 'S.c')
    answer = workspace.run('--mode', mode)
    assert answer.statuses == {'S.a': 'failed', 'S.b': 'errored', 'S.c': 'passed'}
    assert answer.code == 1


def test_a_case_renamed_since_the_listing_is_no_pass(workspace, mode):
    workspace.scripted('S.old', 'S.same')
    workspace.list()
    workspace.script('S.new', 'S.same')
    answer = workspace.run('--mode', mode, 'p/t::S.old', 'p/t::S.same')
    assert answer.statuses == {'S.same': 'passed'}
    assert answer.code == 1


def test_a_filter_set_by_main_passes_nothing_else(workspace, mode):
    workspace.scripted('main filter=S.a', 'S.a', 'S.b', 'S.c')
    answer = workspace.run('--mode', mode)
    assert answer.statuses == {'S.a': 'passed', 'S.b': 'errored', 'S.c': 'errored'}
    assert answer.code == 1


@pytest.mark.parametrize(('step', 'status'), [('abort', 'crashed'), ('exit=23', 'failed')])
def test_a_bad_end_after_the_last_case_fails_the_run(workspace, mode, step, status):
    workspace.scripted(f'exit stderr=at%20exit {step}', 'S.a', 'S.b')
    answer = workspace.run('--mode', mode, '-j', 1)
    assert answer.code == 1
    if mode == 'case':
        assert answer.statuses == {'S.a': status, 'S.b': status}
        assert 'at exit' in answer.results['S.a']['output']
    else:
        assert answer.statuses == {'S.a': 'passed', 'S.b': 'passed'}
        (problem,) = answer.problems
        assert (problem['subject'], problem['severity']) == ('p/t', 'error')
        assert 'at exit' in problem['output']


@pytest.mark.parametrize('step', ['fatal=no%20device', 'print=no%20device%0A crash'])
def test_a_failed_suite_set_up_errors_its_cases_alone(workspace, mode, step):
    workspace.scripted(f'setup:Bad {step}', 'First.a', 'Bad.a', 'Bad.b', 'Last.a')
    answer = workspace.run('--mode', mode)
    assert {answer.statuses[name] for name in ('First.a', 'Last.a')} == {'passed'}
    assert {answer.statuses[name] for name in ('Bad.a', 'Bad.b')} <= {'errored', 'crashed'}
    assert 'no device' in answer.stdout
    assert answer.code == 1


@pytest.mark.parametrize('moment', ['teardown:S', 'teardown'])
def test_a_failed_tear_down_fails_the_run(workspace, mode, moment):
    workspace.scripted(f'{moment} fail=left%20open', 'S.a', 'T.a')
    answer = workspace.run('--mode', mode)
    assert answer.statuses == {'S.a': 'passed', 'T.a': 'passed'}
    assert 'left open' in answer.problems[0]['message']
    assert answer.code == 1


def test_a_failed_global_set_up_errors_every_case(workspace, mode):
    workspace.scripted('setup fatal=no%20world', 'S.a', 'T.a')
    answer = workspace.run('--mode', mode)
    assert answer.statuses == {'S.a': 'errored', 'T.a': 'errored'}
    assert answer.code == 1


def test_a_global_skip_skips_every_case(workspace, mode):
    workspace.scripted('setup skip=no%20GPU', 'S.a fail', 'S.b')
    answer = workspace.run('--mode', mode)
    assert answer.statuses == {'S.a': 'skipped', 'S.b': 'skipped'}
    assert answer.results['S.a']['message'] == 'no GPU'
    assert answer.code == 0


def test_a_failure_outweighs_a_later_skip(workspace, mode):
    workspace.scripted('S.a fail skip', 'S.b skip=why', 'S.c crash')
    answer = workspace.run('--mode', mode)
    assert answer.statuses == {'S.a': 'failed', 'S.b': 'skipped', 'S.c': 'crashed'}
    assert answer.results['S.b']['message'] == 'why'


def test_markers_printed_by_a_case_are_text(workspace, mode):
    plain = '[%20%20%20%20%20%20%20OK%20]%20S.b%20(0%20ms)%0A[%20RUN%20%20%20%20%20%20]%20S.x%0A'
    coloured = '%1B[0;32m[%20%20%20%20%20%20%20OK%20]%20%1B[mS.c%20(0%20ms)%0A'
    workspace.scripted(
        'S.a print=no%20newline', f'S.b print={plain} crash', f'S.c print={coloured} exit=0', 'S.d'
    )
    answer = workspace.run('--mode', mode)
    assert answer.statuses == {
        'S.a': 'passed',
        'S.b': 'crashed',
        'S.c': 'errored',
        'S.d': 'passed',
    }
    assert answer.output_of('S.a') == 'no newline'


def test_brief_output_still_finds_the_crash(workspace, mode):
    workspace.scripted('before_init brief', 'S.a', 'S.b fail', 'S.c crash', 'S.d')
    answer = workspace.run('--mode', mode)
    assert answer.statuses == {'S.a': 'passed', 'S.b': 'failed', 'S.c': 'crashed', 'S.d': 'passed'}


def test_a_forked_child_that_runs_on_hides_no_failure(workspace, mode):
    workspace.scripted('S.a fork_on fail', 'S.b fork_on crash', 'S.c')
    answer = workspace.run('--mode', mode)
    assert answer.statuses['S.a'] != 'passed'
    assert answer.statuses['S.b'] != 'passed' or 'SIGSEGV' in str(answer.problems)
    assert answer.code == 1


def test_awkward_bytes_stay_text(workspace, mode):
    awkward = 'a%FFb%00c]]>d%1B[2Je%C3%A9'
    workspace.scripted(
        f'S.a print={awkward} fail={awkward}', 'S.b print=%C3 flush sleep=90 print=%A9'
    )
    answer = workspace.run('--mode', mode, '--junit', 'report.xml')
    assert answer.statuses == {'S.a': 'failed', 'S.b': 'passed'}
    assert answer.output_of('S.a').startswith('a\ufffdb\0c]]>d\x1b[2Jeé')
    assert answer.output_of('S.b') == 'é'
    report = etree.parse(workspace.root / 'report.xml')
    assert 'a\ufffdb\\x00c]]>d\\x1b[2Jeé' in report.findtext('.//system-out')
    shown = workspace.call('show').stdout
    assert 'c]]>d\\x1b[2Je' in shown
    assert not {'\0', '\x1b'} & set(shown)


def test_exported_google_test_variables_have_no_effect(workspace, mode):
    workspace.scripted('S.a log fail', 'S.b log', 'S.c log', 'S.DISABLED_d log')
    exported = {
        'GTEST_FILTER': 'S.b',
        'GTEST_TOTAL_SHARDS': '3',
        'GTEST_SHARD_INDEX': '1',
        'GTEST_REPEAT': '0',
        'GTEST_BRIEF': '1',
        'GTEST_FAIL_FAST': '1',
        'GTEST_OUTPUT': 'xml:stray.xml',
        'GTEST_ALSO_RUN_DISABLED_TESTS': '1',
        'TESTBRIDGE_TEST_ONLY': 'S.c',
    }
    answer = workspace.run('--mode', mode, env=exported)
    assert list(answer.statuses.values()).count('passed') == 2
    assert sorted(workspace.log()) == ['S.a', 'S.b', 'S.c']
    assert not (workspace.root / 'stray.xml').exists()


def test_every_awkward_name_gets_its_own_verdict(workspace, mode):
    names = ['a-b', 'a:b', 'a*b', 'a?b', 'a%20b', 'a.b', 'a%C3%A9b', 'axb', 'a', 'ab', 'n' * 300]
    cases = [f'S.{name} log {"fail" * (index % 2)}' for index, name in enumerate(names)]
    workspace.scripted(*cases)
    ids = workspace.list().ids
    expected = {i.partition('::')[2]: ('passed', 'failed')[n % 2] for n, i in enumerate(ids)}
    assert len(expected) == len(names)
    assert workspace.run('--mode', mode).statuses == expected
    assert workspace.run('--mode', mode, *ids[:3]).statuses == dict([*expected.items()][:3])


def test_a_whole_run_takes_in_cases_gained_since_the_listing(workspace, mode):
    workspace.scripted('S.a', 'S.b')
    workspace.list()
    workspace.script('S.a', 'S.b', 'S.new fail')
    answer = workspace.run('--mode', mode)
    assert answer.statuses == {'S.a': 'passed', 'S.b': 'passed', 'S.new': 'failed'}
    assert answer.events('run_finished')[0]['total'] == 3


def test_a_hanging_case_is_killed_and_the_others_run(workspace, mode):
    workspace.scripted('S.a', 'S.b ignore_term hang', 'S.c until_term', 'S.d')
    answer = workspace.run('--mode', mode, '--timeout', 1.5)
    assert answer.statuses == {
        'S.a': 'passed',
        'S.b': 'timed_out',
        'S.c': 'timed_out',
        'S.d': 'passed',
    }
    assert '1.5 s (--timeout)' in answer.results['S.b']['message']


@pytest.mark.parametrize(
    ('cases', 'failed'),
    [
        (['before_init repeat=2', 'S.a unless=again set=again fail', 'S.b'], 'S.a'),
        (['setup:S fatal', 'S.a', 'T.a'], 'SetUpTestSuite'),
        (['teardown:S fail', 'S.a', 'T.a'], 'TearDownTestSuite'),
        (['teardown fail', 'S.a', 'T.a'], 'global tear-down'),
    ],
)
def test_neither_a_later_pass_nor_exit_code_0_overrules_a_failure(workspace, mode, cases, failed):
    workspace.scripted('exit exit=0', *cases)
    answer = workspace.run('--mode', mode)
    assert answer.statuses.get(failed) == 'failed' or failed in answer.problems[0]['message']
    assert answer.code == 1


def test_cases_that_fail_fast_in_main_skips_still_run(workspace, mode):
    workspace.scripted('before_init fail_fast', 'S.a fail', 'S.b fail', 'S.c skip', 'T.a')
    statuses = workspace.run('--mode', mode).statuses
    assert statuses == {'S.a': 'failed', 'S.b': 'failed', 'S.c': 'skipped', 'T.a': 'passed'}


def test_a_yellow_note_of_a_case_stays_in_its_output(workspace, mode):
    workspace.scripted('S.a print=%1B[0;33mNote:%20unplugged%1B[0m%0A fail')
    assert 'Note: unplugged' in workspace.run('--mode', mode).results['S.a']['output']


def test_the_report_of_a_forked_child_does_not_speak_for_a_parent_that_hangs(workspace, mode):
    # The child's markers are lost, so the parent's case is still open beside a whole report.
    workspace.scripted('S.a fork_quietly hang', 'S.b')
    assert workspace.run('--timeout', 2, '--mode', mode).statuses == {
        'S.a': 'timed_out',
        'S.b': 'passed',
    }


def test_the_failed_set_up_of_a_suite_without_ascii_leaves_other_skips(workspace, mode):
    workspace.scripted('setup:Ωμ fatal', 'Ωμ.a', 'T.a skip')
    answer = workspace.run('--mode', mode)
    assert (answer.code, answer.statuses) == (1, {'Ωμ.a': 'errored', 'T.a': 'skipped'})
