"""pytest as CTest registers it: early ends, broken modules, the cache and options."""

import os
import sys

import pytest


def register(workspace, arguments='', **modules):
    for name, text in modules.items():
        workspace.write(f'tests/{name}.py', f'import os, signal, time, pytest\n{text}\n')
    workspace.cmake(
        f'add_test(t "{sys.executable}" -m pytest "{workspace.root}/tests" '
        f'--rootdir={workspace.root}/tests {arguments})'
    )
    workspace.settings(kinds='all')


def cases(*bodies):
    return ''.join(f'def test_{n}(): {body}\n' for n, body in enumerate(bodies))


@pytest.mark.parametrize(
    ('body', 'status'),
    [
        ('time.sleep(600)', 'timed_out'),
        ('os.kill(os.getpid(), signal.SIGSEGV)', 'crashed'),
        ('os._exit(0)', 'errored'),
        ('pytest.exit("enough", 0)', 'errored'),
    ],
)
def test_an_early_end_names_its_case_and_the_rest_resume(workspace, body, status):
    register(workspace, test_a=cases('pass', body, 'pass'))
    answer = workspace.run('--timeout', 8 if status == 'timed_out' else 0)
    assert list(answer.statuses.values()) == ['passed', status, 'passed']
    assert (answer.code, answer.problems) == (1, [])


def test_the_cases_after_a_registered_x_still_run(workspace):
    register(workspace, '-x', test_a=cases('assert False', 'pass'))
    assert list(workspace.run().statuses.values()) == ['failed', 'passed']


@pytest.mark.parametrize(
    'verdict', ['terminalreporter._session.exitstatus = 1', 'raise RuntimeError("too slow")']
)
def test_a_plugin_that_fails_the_session_in_its_summary_fails_the_run(workspace, verdict):
    hook = 'def pytest_terminal_summary(terminalreporter):\n'
    hook += f'  if "passed" in terminalreporter.stats: {verdict}'
    register(workspace, conftest=hook, test_a=cases('pass'))
    answer = workspace.run()
    assert (answer.code, list(answer.statuses.values())) == (1, ['passed'])


def test_a_failure_is_told_once_and_an_unused_hypothesis_is_not_imported(workspace):
    at_exit = 'import atexit, sys; atexit.register(lambda: print("hypothesis" in sys.modules))'
    register(workspace, test_a=f'{at_exit}\n{cases("assert False")}')
    outside = ''.join(e['text'] for e in workspace.run().events('output') if not e['id'])
    assert 'FAILURES' not in outside
    assert outside.split()[-1] == 'False'


# launch_testing's plugin does this, wherever it is installed.
IMPORTS_WHILE_LISTING = """
import runpy, pytest
if hasattr(pytest, 'version_tuple'):
    def pytest_pycollect_makemodule(module_path): runpy.run_path(str(module_path))
else:
    def pytest_pycollect_makemodule(path): runpy.run_path(str(path))
"""


@pytest.mark.parametrize('conftest', ['', IMPORTS_WHILE_LISTING], ids=['plain', 'early import'])
def test_a_module_that_fails_to_import_or_skips_itself_hides_no_other(workspace, conftest):
    skips = 'pytest.importorskip("no_such_module")'
    modules = {'test_a': 'import no_such_module', 'test_b': cases('pass'), 'test_c': skips}
    register(workspace, conftest=conftest, **modules)
    answer = workspace.run()
    assert answer.statuses == {
        'test_a.py': 'errored',
        'test_b.py::test_0': 'passed',
        'test_c.py': 'skipped',
    }
    assert 'no_such_module' in answer.results['test_a.py']['failures'][0]['message']
    assert [workspace.run(name).code for name in ('test_a', 'test_b', 'test_c')] == [1, 0, 0]


def test_a_helper_that_is_busy_ending_with_its_parent_is_no_leak(workspace):
    """The fork server of multiprocessing, the default from Python 3.14, is such a helper."""
    ends = (
        'import sys, time\nsys.stdin.read()\nend = time.time() + 0.4\nwhile time.time() < end: 0'
    )
    start = f'sys.helper = subprocess.Popen([sys.executable, "-c", {ends!r}], stdin=-1)'
    register(workspace, test_a=f'import subprocess, sys\n{cases(start)}')
    answer = workspace.run()
    assert (answer.code, answer.problems, answer.events('run_finished')[0]['leaked']) == (0, [], 0)


def test_a_pass_expression_hides_no_failure_in_the_process_of_a_retry(workspace):
    is_retry = 'os.path.exists("retry")'
    first = f'assert {is_retry} or open("retry.next", "w") is None'
    second = f'assert not {is_retry}; os.rename("retry.next", "retry")'
    workspace.write('tests/test_a.py', f'import os\n{cases(first, second)}')
    workspace.cmake(
        f'add_test(t "{sys.executable}" -m pytest --rootdir={workspace.root}/tests ../tests)\n'
        'set_tests_properties(t PROPERTIES PASS_REGULAR_EXPRESSION "collected")'
    )
    answer = workspace.run('--retries', 1)
    assert answer.results['test_a.py::test_0']['flaky']
    assert (answer.code, 'test_1 failed in the process' in answer.problems[0]['message']) == (
        1,
        True,
    )


def test_a_broken_conftest_is_a_problem(workspace):
    register(workspace, conftest='import no_such_module', test_a=cases('pass'))
    answer = workspace.run()
    assert (answer.code, 'no_such_module' in answer.problems[0]['output']) == (1, True)


def test_a_registration_with_no_case_fails_as_under_ctest(workspace):
    register(workspace, test_a='')
    assert workspace.run().statuses == {'t': 'failed'}


def test_a_listing_is_cached_until_a_source_changes_and_changed_sees_that(workspace):
    logs = f'open("{workspace.root}/log.txt", "a").write("imported\\n")\n'
    register(workspace, test_a=logs + cases('pass'))
    workspace.write('log.txt', '')
    assert workspace.list().ids == workspace.list().ids == ['p/t::test_a.py::test_0']
    assert workspace.log() == ['imported']
    assert [workspace.run('--changed').code for _ in range(2)] == [0, 5]
    workspace.write('tests/test_b.py', cases('assert False'))
    assert len(workspace.list().ids) == 2
    assert workspace.run('--changed').code == 1
    assert list(workspace.run('--failed').statuses) == ['test_b.py::test_0']


def test_a_pass_on_a_retry_is_flaky_and_junit_names_the_module(workspace):
    register(workspace, test_a=cases('os.path.exists("x") or (open("x", "w"), 1 / 0)', 'pass'))
    answer = workspace.run('--retries', 1, '--junit', 'all.xml')
    assert (answer.code, answer.results['test_a.py::test_0']['flaky']) == (0, True)
    assert 'classname="p/t.test_a.py" name="test_0"' in (workspace.root / 'all.xml').read_text()


def test_an_option_that_cannot_apply_says_so(workspace):
    register(workspace, test_a=cases('pass'))
    (warning,) = workspace.run('--backtrace').problems
    assert warning['message'] == '--backtrace does not apply to tests of the kind pytest'


def test_kept_bytecode_never_outlives_an_edit_or_hides_a_warning(workspace):
    register(workspace, '-W error', test_a=cases('assert 1 == 1'))
    assert workspace.run().code == 0
    file = workspace.root / 'tests/test_a.py'
    status = file.stat()
    file.write_text(file.read_text().replace('1 == 1', '1 == 2'))
    os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert workspace.run().code == 1
    for arguments, code in (('', 0), ('-W error', 1)):
        register(workspace, arguments, test_a=cases('assert (1, "always true")'))
        assert workspace.run().code == code
