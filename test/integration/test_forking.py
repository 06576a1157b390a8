"""The fork launcher: what a child gets, when it is not used, and what a failure under it means."""

import pytest

from support.programs import compile_program
from support.workspace import IS_FORKED, is_alive

NAMES = [f'S.c{n}' for n in range(6)]


@pytest.fixture
def forks(workspace):
    """Runs the cases one by one. Returns the answer, and how many processes were forked."""
    library = compile_program('loaded', '-shared', '-fPIC', libraries=())
    workspace.install('scripted', name='t', libraries=('-lgtest', '-Wl,--no-as-needed', library))

    def run(*cases, options=(), **settings):
        cases = (case.replace(' ', f' {IS_FORKED} ', 1) for case in map('{} '.format, cases))
        workspace.scripted(*cases, **{'launcher': 'fork', 'mode': 'case', **settings})
        answer = workspace.run('-j', 1, *options)
        return answer, ''.join(each['text'] for each in answer.events('output')).count('forked 1')

    return run


def test_each_child_has_a_process_of_its_own_and_no_shim(workspace, forks):
    shown = 'tr%20%27%5C0%27%20%27%20%27%20</proc/$PPID/cmdline;'
    shown += 'grep%20-c%20fork_shim%20/proc/$$/maps;:'
    steps = f'pid env=ROS_DOMAIN_ID env=LD_PRELOAD stdin shell={shown}'
    cases = (f'{name} {steps}' for name in NAMES)
    answer, count = forks(*cases, ros_isolation=True, env={'LOADED_DOES': 'cpus'})
    assert (answer.code, count, len(set(workspace.log()))) == (0, 6, 6)
    outputs = {name: answer.output_of(name).splitlines()[1:] for name in NAMES}
    assert len({lines[0] for lines in outputs.values()}) == 6
    for name, (_, preload, command_and_count) in outputs.items():
        assert preload == 'LD_PRELOAD=(unset)'
        assert f'filter={name} ' in command_and_count
        assert command_and_count.endswith(' 0')


@pytest.mark.parametrize(
    'does',
    [
        'thread',
        'descriptor',
        'share',
        'setenv',
        'getenv',
        'print',
        'pid',
        'clock',
        'random',
        'alarm',
        'data',
    ],
)
def test_a_library_that_a_fork_would_upset_gets_exec(forks, does):
    answer, count = forks(*NAMES[:3], env={'LOADED_DOES': does}, ros_isolation=True)
    assert (answer.code, answer.problems) == (0, [])
    assert count == 2 * (does == 'getenv')  # A server's first job has the server's own domain.


@pytest.mark.parametrize(
    ('does', 'starts'),
    [('cpus', 1), ('getenv', 3), ('pid', 3), ('clock', 3), ('setenv', 3), ('thread', 3)],
)
def test_a_programs_own_initialisers_run_once_unless_a_fork_would_upset_them(
    workspace, does, starts
):
    workspace.install('initialised', name='t')
    entry = {'id': 't', 'group': 'p', 'path': 'bin/t', 'env': {'LOADED_DOES': does}}
    workspace.settings(executables=[entry], launcher='fork', mode='case', ros_isolation=True)
    answer = workspace.run('-j', 1, '--strict')
    said = [answer.output_of(name).split() for name in answer.statuses]
    assert (answer.code, [forked for forked, _ in said]) == (0, ['forked'] * 3)
    assert len({ticks for _, ticks in said}) == starts


@pytest.mark.parametrize(
    'how', [{'launcher': 'exec'}, {'launcher': 'auto'}, {'options': ['--wrapper', 'env']}]
)
def test_exec_is_used_on_request_for_few_cases_and_under_a_wrapper(forks, how):
    assert forks(*NAMES, **how)[1] == 0


@pytest.mark.parametrize('flag', ['-static', '-fsanitize=address'])
def test_static_and_sanitized_programs_run_once_each(workspace, flag):
    workspace.install('scripted', flag, name='t')
    workspace.scripted(*(f'{name} log' for name in NAMES), launcher='fork', mode='case')
    assert (workspace.run().code, sorted(workspace.log())) == (0, NAMES)


def test_a_program_with_lttng_is_forked_and_each_child_has_its_threads(workspace):
    libraries = '-lgtest', '-Wl,--no-as-needed', '-llttng-ust'
    workspace.install('scripted', name='t', libraries=libraries)
    has_threads = 'shell=test%20$(ls%20/proc/$PPID/task|wc%20-l)%20-gt%201'
    cases = (f'{name} {IS_FORKED} {has_threads}' for name in NAMES)
    workspace.scripted(*cases, launcher='fork', mode='case')
    answer = workspace.run('--strict')
    assert (answer.code, answer.problems) == (0, [])
    assert all('forked 1' in answer.output_of(name) for name in NAMES)


def test_a_failure_only_under_fork_is_flaky_and_turns_it_off(forks):
    cases = 'S.a shell=!%20grep%20-q%20fork_shim%20/proc/$PPID/maps', 'S.b fail', 'S.c'
    answer, _ = forks(*cases, options=['--strict'])
    assert answer.statuses == {'S.a': 'passed', 'S.b': 'failed', 'S.c': 'passed'}
    assert answer.results['S.a']['flaky']
    (problem,) = answer.problems
    assert (problem['severity'], 'launcher: exec' in problem['message']) == ('error', True)
    answer, count = forks(*cases)
    assert (answer.results['S.a']['flaky'], count) == (False, 0)


def test_a_dying_server_loses_no_verdict_and_leaves_no_process(workspace, forks):
    parent = '$(cut%20-d%27%20%27%20-f4%20/proc/$PPID/stat)'
    answer, _ = forks('S.a', f'S.b once=done pid shell=kill%20-9%20{parent} hang', 'S.c')
    assert (answer.code, len(answer.statuses), answer.problems) == (0, 3, [])
    assert not is_alive(workspace.log()[0])
