"""The everyday and CI options of `run`."""

import re
import subprocess

import pytest
from lxml import etree

from support.workspace import MODES


def test_failed_reruns_what_went_wrong_until_it_passes(workspace):
    workspace.scripted('S.a', 'S.b need=fix', 'S.c crash')
    workspace.run()
    workspace.run('S.a')
    assert workspace.run('--failed').statuses == {'S.b': 'failed', 'S.c': 'crashed'}
    workspace.write('fix', '')
    workspace.run('--failed')
    assert list(workspace.run('--failed').statuses) == ['S.c']


def test_failed_includes_a_target_that_no_case_was_blamed_for(workspace):
    workspace.scripted('exit abort', 'S.a', 'S.b')
    workspace.run('--mode', 'executable')
    assert workspace.run('--failed').code == 1


@pytest.mark.parametrize('mode', MODES)
def test_fail_fast_cancels_the_rest(workspace, mode):
    workspace.scripted('S.a fail', 'S.b fail', 'S.c hang', 'S.d')
    answer = workspace.run('--fail-fast', 2, '--mode', mode, '-j', 1)
    assert [answer.statuses[f'S.{n}'] for n in 'abcd'] == ['failed'] * 2 + ['cancelled'] * 2
    assert answer.code == 1


@pytest.mark.parametrize('mode', MODES)
def test_a_pass_after_a_retry_is_flaky(workspace, mode):
    workspace.scripted('S.a once=1 fail=first', 'S.b once=2 crash', 'S.c log fail', 'S.d')
    answer = workspace.run('--retries', 2, '--mode', mode)
    seen = {n: (r['status'], r['flaky'], r['attempts']) for n, r in answer.results.items()}
    assert seen == {
        'S.a': ('passed', True, 2),
        'S.b': ('passed', True, 2),
        'S.c': ('failed', False, 3),
        'S.d': ('passed', False, 1),
    }
    assert workspace.log() == ['S.c'] * 3


def test_repeat_gives_a_result_a_round_and_a_tally(workspace):
    workspace.scripted('S.a once=1 fail', 'S.b')
    answer = workspace.call('run', '--repeat', 3)
    assert 'Tally p/t::S.a: 2 passed, 1 failed' in answer.stdout
    assert answer.code == 1
    assert list(workspace.run('--failed').statuses) == ['S.a']
    finished = workspace.run('--repeat', 3, 'S.b').events('case_finished')
    assert [each['round'] for each in finished] == [1, 2, 3]


def test_until_fail_stops_after_the_first_bad_round(workspace):
    workspace.scripted('S.a', 'S.b log absent=seen touch=seen')
    answer = workspace.run('--until-fail')
    assert workspace.log() == ['S.b'] * 2
    assert answer.code == 1


@pytest.mark.parametrize('mode', ['case', 'executable'])
def test_a_seed_repeats_a_shuffled_order(workspace, mode):
    names = [f'S.c{n}' for n in range(10)]
    workspace.scripted(*(f'{name} log' for name in names))
    for seed in (7, 7, 8):
        workspace.run('--shuffle', seed, '--mode', mode, '-j', 1)
    first, again, other = (workspace.log()[start : start + 10] for start in (0, 10, 20))
    assert first == again != other
    assert sorted(first) == names != first


def test_changed_leaves_out_what_is_unchanged_since_a_full_pass(workspace):
    entries = [workspace.script('A.a', 'A.b'), workspace.script('B.a need=fix', name='u')]
    workspace.settings(executables=entries)
    workspace.run('A.a')
    assert len(workspace.run('--changed').statuses) == 3
    answer = workspace.run('--changed')
    assert list(answer.statuses) == ['B.a']
    assert 'left out 1 target' in answer.events('run_started')[0]['notes'][0]
    workspace.write('fix', '')
    assert [workspace.run('--changed').code for _ in range(2)] == [0, 5]
    program = workspace.install('scripted', name='u')
    assert workspace.run('--changed').code == 5
    program.write_bytes(program.read_bytes() + b'another build')
    assert list(workspace.run('--changed').statuses) == ['B.a']
    workspace.settings(executables=entries, env={'A': 1})
    assert len(workspace.run('--changed').statuses) == 3


def test_the_exit_code_of_a_wrapper_counts(workspace):
    workspace.scripted('S.clean', 'S.bad overrun')
    wrapper = 'valgrind --quiet --error-exitcode=9'
    answer = workspace.run('--wrapper', wrapper, '--mode', 'case')
    assert answer.statuses == {'S.clean': 'passed', 'S.bad': 'failed'}
    assert 'Invalid read' in answer.results['S.bad']['output']


def test_overrides_give_cases_their_own_rules(workspace):
    overrides = [
        {'match': 'Slow.*', 'timeout': 0.3},
        {'match': 'Net.*', 'retries': 1},
        {'match': 'Port.*', 'lock': 'port', 'mode': 'case'},
    ]
    busy = 'log=in sleep=400 log=out'
    cases = 'Slow.a hang', 'Net.a once=1 fail', f'Port.a {busy}', f'Port.b {busy}'
    workspace.scripted(*cases, overrides=overrides)
    answer = workspace.run('-j', 4)
    assert '0.3 s (the override for Slow.*)' in answer.results['Slow.a']['message']
    assert answer.results['Net.a']['flaky']
    assert workspace.log() == ['in', 'out'] * 2


@pytest.mark.parametrize(('mode', 'count'), [('case', 6), ('executable', 1), ('batch', 3)])
def test_a_mode_sets_the_number_of_processes(workspace, mode, count):
    workspace.scripted(*(f'S.c{n} pid' for n in range(6)))
    workspace.run('--mode', mode, '-j', 3)
    assert len(set(workspace.log())) == count


def test_auto_learns_that_a_target_is_short_and_starts_the_longest_first(workspace):
    quick = workspace.script(*(f'S.c{n} say_pid' for n in range(6)))
    workspace.settings(executables=[quick, workspace.script('T.a sleep=300', name='u')])
    workspace.run('-j', 2)
    assert len(set(re.findall(r'pid \d+', workspace.run('-j', 4).stdout))) == 1
    assert workspace.run('-j', 1).events('case_started')[0]['id'] == 'p/u::T.a'


def test_no_more_processes_run_than_the_limit(workspace):
    workspace.scripted(*(f'S.c{n} log=1 sleep=200 log=-1' for n in range(9)))
    workspace.run('--mode', 'case', '-j', 3)
    steps = list(map(int, workspace.log()))
    assert max(sum(steps[:end]) for end in range(len(steps))) <= 3


def test_colcon_counts_a_junit_report_correctly(workspace):
    good = workspace.script('S.a', 'S.b fail', 'S.c skip', 'S.d crash', 'S.e once=1 fail')
    workspace.settings(executables=[good, workspace.script('before_init abort', name='bad')])
    workspace.run('--junit', 'results/all.xml', '--retries', 1)
    command = ['colcon', '--log-base', '/dev/null', 'test-result', '--test-result-base', 'results']
    counted = subprocess.run(command, cwd=workspace.root, capture_output=True, text=True)
    assert 'Summary: 6 tests, 2 errors, 1 failure, 1 skipped' in counted.stdout
    report = etree.parse(workspace.root / 'results/all.xml')
    assert report.xpath('//testcase[flakyFailure]/@name') == ['e']


@pytest.mark.parametrize(
    'flags',
    [
        ['-j', '-1'],
        ['--timeout', 'nan'],
        ['--repeat', '0'],
        ['--partition', '3/2'],
        ['--wrapper', 'no-such-program'],
        ['--junit', 'bin/t/report.xml'],
        ['--junit', '.'],
        ['--config', 'missing.yaml'],
        ['--workspace', 'missing'],
        ['--no-such-flag'],
        [''],
    ],
)
def test_bad_arguments_run_nothing(workspace, flags):
    workspace.scripted('S.a log')
    answer = workspace.run(*flags)
    assert (answer.code, answer.stdout, workspace.log()) == (2, '', [])
    assert 'error: ' in answer.stderr


@pytest.mark.parametrize('flags', [['--run-disabled'], ['--wrapper', 'env'], ['--env', 'A=b']])
def test_a_plain_pass_does_not_stand_for_a_wider_run(workspace, flags):
    workspace.scripted('S.a')
    assert [workspace.run('--changed').code for _ in range(2)] == [0, 5]
    assert workspace.run('--changed', *flags).code == 0


def test_a_run_that_cannot_start_leaves_no_green_report(workspace):
    workspace.scripted('S.a')
    workspace.run('--junit', 'report.xml')
    workspace.settings(mod='case')
    assert workspace.run('--junit', 'report.xml').code == 2
    assert etree.parse(workspace.root / 'report.xml').getroot().get('errors') == '1'


def test_a_mistyped_override_is_a_warning_and_a_mistyped_pattern_an_error(workspace):
    workspace.scripted('S.a', overrides=[{'match': 'Hardwar.*', 'lock': 'usb'}])
    answer = workspace.run('S.a', 'Typo')
    assert (len(answer.problems), answer.code) == (2, 1)
    assert workspace.run('S.a').code == 0
