"""A forked pytest is what `python -m pytest` would have been, or else starts by exec."""

import json
import subprocess
import sys
import sysconfig

import pytest

from support.programs import compile_program

DESCRIBES_ITSELF = """
import json, multiprocessing, os, random, sys, time
def read(name): return open(f'/proc/self/{name}').read()
def test_it():
    with multiprocessing.get_context('spawn').Pool(1) as pool:
        worker = pool.apply(eval, ['tuple(__import__("sys").flags)'])
    ours = ('GTEST_EXPLORER', 'COVERAGE_FILE', 'PYTEST_ADDOPTS')
    json.dump({
        'forked': 'fork_shim' in read('maps'), 'random': random.random(),
        'path': sys.path, 'argv': sys.argv, 'orig_argv': sys.orig_argv, 'cmdline': read('cmdline'),
        'executable': sys.executable, 'prefix': sys.prefix, 'flags': tuple(sys.flags),
        'worker': worker, 'cwd': os.getcwd(), 'encoding': sys.getfilesystemencoding(),
        'env': {k: v for k, v in os.environ.items() if not k.startswith(ours)},
        'main': sys.modules['__main__'].__spec__.name, 'noted': getattr(sys, 'noted', None),
        'loaded': 'loaded' in read('maps'),
    }, open(f'{os.environ["OUT"]}.json', 'w'))
"""


@pytest.fixture
def seen(workspace):
    """Registers a suite for each environment. Returns what each saw under a fork and by exec."""

    def run(*environments, python=sys.executable):
        tests = ''
        for n, variables in enumerate(environments):
            folder = workspace.write(f't{n}/test_it.py', DESCRIBES_ITSELF).parent
            tests += (
                f'add_test(t{n} "{python}" {"-u" * (n % 2)} -m pytest test_it.py)\n'
                f'set_tests_properties(t{n} PROPERTIES WORKING_DIRECTORY "{folder}" '
                f'ENVIRONMENT "PYTHONUNBUFFERED=1;OUT={workspace.root}/{n};{variables}")\n'
            )
        workspace.cmake(tests)
        answers = []
        for launcher in ('fork', 'exec'):
            workspace.settings(launcher=launcher)
            answer = workspace.run('-j', 1, '--strict')
            assert answer.code == 0, answer.text
            files = (workspace.root / f'{n}.json' for n in range(len(environments)))
            answers.append([json.loads(each.read_text()) for each in files])
        forked, plain = answers
        assert len({each.pop('random') for each in forked + plain}) == 2 * len(environments)
        assert {each.pop('forked') for each in plain} == {False}
        were_forked = [each.pop('forked') for each in forked]
        assert forked == plain
        return were_forked, forked

    return run


@pytest.fixture
def python_with(workspace):
    """Returns an interpreter like ours that runs a line of a .pth file as it starts."""

    def make(line):
        folder = workspace.root / 'venv'
        subprocess.run([sys.executable, '-m', 'venv', '--without-pip', folder], check=True)
        ours = [sysconfig.get_path('purelib'), *(p for p in sys.path if p.endswith('-packages'))]
        (site,) = folder.glob('lib/*/site-packages')
        (site / 'own.pth').write_text('\n'.join([*ours, f'import os, sys, threading; {line}']))
        return folder / 'bin/python'

    return make


def test_suites_share_a_server_and_each_has_its_own_path_folder_and_variables(workspace, seen):
    workspace.write('t1/resource/marker', '')  # As in every ament_python package.
    were_forked, _ = seen('A=1', f'PYTHONPATH={workspace.root}/more::.', 'LANG=C;LC_ALL=')
    assert were_forked == [True] * 3


@pytest.mark.parametrize('module', ['t1/iniconfig.py', 'more/sitecustomize.py'])
def test_a_suite_whose_path_changes_what_is_imported_starts_by_exec(workspace, seen, module):
    # In place of the module, one that notes its import and then steps aside.
    text = 'del sys.modules[__name__]; first = sys.path.pop(0); import iniconfig\n'
    text = f'{text}sys.path.insert(0, first)' * ('iniconfig' in module)
    workspace.write(module, f'import sys; sys.noted = "own"\n{text}')
    were_forked, suites = seen('', f'PYTHONPATH={workspace.root}/more', '')
    assert were_forked == [True, False, True]
    assert [each['noted'] for each in suites] == [None, 'own', None]


def test_a_variable_that_is_read_at_the_start_has_each_suites_value(seen, python_with):
    python = python_with('sys.noted = os.environ.get("ROBOT")')
    were_forked, suites = seen('ROBOT=arm', 'ROBOT=leg', '', python=python)
    assert (were_forked, [each['noted'] for each in suites]) == ([True] * 3, ['arm', 'leg', None])


@pytest.mark.parametrize(
    'line',
    [
        'sys.noted = os.getcwd()',
        'os.getpid()',
        'sys.noted = dict(os.environ).get("OUT")',
        'os.environ["ROBOT"] = "arm"',
        'sys.path.insert(0, "/nowhere")',
        'threading.Thread(target=threading.Event().wait, daemon=True).start()',
    ],
)
def test_a_start_that_a_fork_would_upset_gets_exec(seen, python_with, line):
    assert seen('', '', python=python_with(line))[0] == [False, False]


def test_a_preloaded_library_is_loaded(seen):
    library = compile_program('loaded', '-shared', '-fPIC', libraries=())
    # The loader splits LD_PRELOAD at spaces, which the checkout's path may have.
    were_forked, suites = seen('', f'LD_PRELOAD={library.name};LD_LIBRARY_PATH={library.parent}')
    assert (were_forked, [each['loaded'] for each in suites]) == ([True, False], [False, True])
