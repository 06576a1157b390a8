"""The fork launcher: what a child gets, when it is not used, and what a failure under it means."""

import pytest

from support.programs import compile_program
from support.workspace import is_alive

NAMES = [f'S.c{n}' for n in range(6)]


@pytest.fixture
def loads(workspace):
    """Runs the cases one by one. Returns the answer, and how often the libraries were loaded."""
    library = compile_program('loaded', '-shared', '-fPIC', libraries=())
    workspace.install('scripted', name='t', libraries=('-lgtest', '-Wl,--no-as-needed', library))

    def run(*cases, options=(), **settings):
        workspace.scripted(*cases, **{'launcher': 'fork', 'mode': 'case', **settings})
        workspace.list()
        log = workspace.write('loads.txt', '')
        answer = workspace.run('-j', 1, *options)
        # Two loads are for listing again, to look for new cases.
        return answer, len(log.read_text().split()) - 2

    return run


def test_each_child_has_a_process_of_its_own_and_no_shim(workspace, loads):
    shown = 'tr%20%27%5C0%27%20%27%20%27%20</proc/$PPID/cmdline;'
    shown += 'grep%20-c%20fork_shim%20/proc/$$/maps;:'
    steps = f'pid env=ROS_DOMAIN_ID env=LD_PRELOAD stdin shell={shown}'
    answer, count = loads(*(f'{name} {steps}' for name in NAMES), ros_isolation=True)
    assert (answer.code, count, len(set(workspace.log()))) == (0, 1, 6)
    outputs = {name: answer.output_of(name).splitlines() for name in NAMES}
    assert len({lines[0] for lines in outputs.values()}) == 6
    for name, (_, preload, command_and_count) in outputs.items():
        assert preload == 'LD_PRELOAD=(unset)'
        assert f'filter={name} ' in command_and_count
        assert command_and_count.endswith(' 0')


@pytest.mark.parametrize('does', ['thread', 'descriptor', 'share', 'setenv', 'getenv', 'print'])
def test_a_library_that_a_fork_would_upset_gets_exec(loads, does):
    answer, count = loads(*NAMES, env={'LOADED_DOES': does}, ros_isolation=True)
    assert (answer.code, answer.problems) == (0, [])
    assert count >= 6


@pytest.mark.parametrize(
    'how', [{'launcher': 'exec'}, {'launcher': 'auto'}, {'options': ['--wrapper', 'env']}]
)
def test_exec_is_used_on_request_for_few_cases_and_under_a_wrapper(loads, how):
    assert loads(*NAMES, **how)[1] == 6


@pytest.mark.parametrize('flag', ['-static', '-fsanitize=address'])
def test_static_and_sanitized_programs_run_once_each(workspace, flag):
    workspace.install('scripted', flag, name='t')
    workspace.scripted(*(f'{name} log' for name in NAMES), launcher='fork', mode='case')
    assert (workspace.run().code, sorted(workspace.log())) == (0, NAMES)


def test_a_failure_only_under_fork_is_flaky_and_turns_it_off(loads):
    cases = 'S.a shell=!%20grep%20-q%20fork_shim%20/proc/$PPID/maps', 'S.b fail', 'S.c'
    answer, _ = loads(*cases, options=['--strict'])
    assert answer.statuses == {'S.a': 'passed', 'S.b': 'failed', 'S.c': 'passed'}
    assert answer.results['S.a']['flaky']
    (problem,) = answer.problems
    assert (problem['severity'], 'launcher: exec' in problem['message']) == ('error', True)
    answer, count = loads(*cases)
    assert (answer.results['S.a']['flaky'], count) == (False, 3)


def test_a_dying_server_loses_no_verdict_and_leaves_no_process(workspace, loads):
    parent = '$(cut%20-d%27%20%27%20-f4%20/proc/$PPID/stat)'
    answer, _ = loads('S.a', f'S.b once=done pid shell=kill%20-9%20{parent} hang', 'S.c')
    assert (answer.code, len(answer.statuses), answer.problems) == (0, 3, [])
    assert not is_alive(workspace.log()[0])
