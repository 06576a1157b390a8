"""Python packages get the runner, the arguments and the environment that colcon gives them."""

import json
import subprocess

import pytest

from support.c_projects import edit
from support.python_packages import add_python_package, colcon_build

WARNS = 'import warnings\ndef test_old(): warnings.warn("old")\ndef test_new(): pass\n'


def codes(workspace, *words):
    """Return whether `colcon test` fails, and our exit code, with the same words."""
    colcon = ['colcon', 'test', '--return-code-on-test-failure', *words]
    reference = subprocess.run(colcon, cwd=workspace.root, capture_output=True).returncode
    return int(bool(reference)), workspace.run(*words).code


@pytest.fixture
def arm(workspace, monkeypatch, tmp_path):
    monkeypatch.setenv('COLCON_HOME', str(tmp_path / 'colcon'))

    def build(files, **options):
        add_python_package(workspace, 'arm', files, **options)
        colcon_build(workspace)

    return build


def test_arguments_come_from_the_command_line_and_each_of_colcons_files(workspace, arm):
    arm({'test/test_arm.py': WARNS})
    strict = {'pytest-args': ['-W', 'error::UserWarning']}
    assert codes(workspace) == (0, 0)
    assert codes(workspace, '--pytest-args', *strict['pytest-args']) == (1, 1)
    for path, content, words in (
        ('colcon_defaults.yaml', {'test': strict}, []),
        ('colcon.meta', {'names': {'arm': strict}}, []),
        ('src/arm/colcon.pkg', strict, []),
        ('../colcon/mixin/own/a.mixin', {'test': {'strict': strict}}, ['--mixin', 'strict']),
    ):
        file = workspace.write(path, json.dumps(content))
        assert codes(workspace, *words) == (1, 1), path
        file.unlink()


@pytest.mark.parametrize(
    ('path', 'text', 'said', 'code'),
    [
        ('colcon_defaults.yaml', 'test:\n  pytest-args\xa0: [-x]', 'pytest-args', 0),
        ('colcon_defaults.yaml', 'test\xa0:\n  pytest-args: [-x]', r'test\xa0', 0),
        ('colcon_defaults.yaml', 'test:\n  pytest-args: -x', 'should be a list', 0),
        ('colcon.meta', 'names: {', 'colcon', 0),
        ('src/arm/colcon.pkg', '{"name": "a\\u0000"}', 'colcon.pkg', 1),
    ],
)
def test_a_colcon_file_is_never_misread_without_a_word(workspace, arm, path, text, said, code):
    arm({'test/test_arm.py': WARNS})
    workspace.write(path, text)
    answer = workspace.run()
    assert (answer.code, said in ' '.join(p['message'] for p in answer.problems)) == (code, True)


def test_a_coverage_threshold_holds_for_the_whole_suite_alone(workspace, arm):
    add_python_package(workspace, 'arm', {'arm/__init__.py': 'def unused():\n    pass\n'})
    edit(workspace, 'src/arm/setup.py', "['pytest']", "['pytest', 'pytest-cov']")
    workspace.write('src/arm/test/test_arm.py', WARNS)
    workspace.write('src/arm/.coveragerc', '[report]\nfail_under = 100\n')
    colcon_build(workspace)
    assert codes(workspace) == (1, 1)
    assert 'below the required 100%' in workspace.run('--mode', 'case').text
    assert workspace.run('test_new').code == 0


def test_reruns_changing_ids_verbosity_and_linters(workspace, arm):
    cases = """
import os, uuid, pytest
tries = []

@pytest.mark.flaky(reruns=1)
def test_rerun():
    tries.append(1)
    assert len(tries) == 2

@pytest.mark.parametrize('goal', [str(uuid.uuid4()), 'fixed'])
def test_goal(goal): print(os.fsdecode(b'\\xff').encode(errors='replace'), 'x' * 2_000_000)

def test_verbosity(request): assert request.config.option.verbose == 0

@pytest.mark.linter
def test_flake8(): pass
"""
    arm({'test/test_arm.py': cases})
    assert codes(workspace) == (0, 0)
    answer = workspace.run('--kind', 'pytest')
    assert list(answer.statuses.values()) == ['passed'] * 4
    assert answer.results['test/test_arm.py::test_rerun']['flaky']
    assert list(workspace.run('test_goal').statuses.values()) == ['passed'] * 2
    linters = workspace.list('--kind', 'lint').json['cases']
    assert [(each['name'], each['kind']) for each in linters] == [
        ('test/test_arm.py::test_flake8', 'lint')
    ]


def test_output_that_is_no_unicode_is_stored(workspace, arm):
    cases = (
        'import logging, os\ndef test_a(): logging.error(os.fsdecode(b"\\xff")); assert False\n'
    )
    arm({'test/test_arm.py': cases})
    assert workspace.run().problems == []
    assert list(workspace.run('--failed').statuses.values()) == ['failed']


def test_a_package_sees_only_its_dependencies_unless_the_settings_say_more(workspace, arm):
    add_python_package(workspace, 'maps', {})
    arm({'test/test_arm.py': 'def test_maps(): import maps\n'})
    assert codes(workspace, '--packages-select', 'arm') == (1, 1)
    workspace.settings(source_workspace=True)
    assert workspace.run().code == 0


def test_test_files_that_do_not_run_are_no_pass(workspace, arm):
    add_python_package(workspace, 'fine', {'test/test_fine.py': WARNS, 'later/test_b.txt': ''})
    arm({'test/test_arm.py': WARNS}, uses_pytest=False)
    answer = workspace.run()
    assert (answer.code, 'test_arm.py' in answer.problems[0]['message']) == (1, True)
    assert workspace.run('--python-testing', 'pytest').code == 0
    assert workspace.run('--kind', 'gtest', 'src/fine/test/test_fine.py').code == 5


def test_a_failing_tear_down_of_unittest_fails_any_selection(workspace, arm):
    cases = """
import unittest
def tearDownModule(): raise OSError('still open')
class Port(unittest.TestCase):
    def test_opens(self): pass
    def test_reads(self): pass
"""
    arm({'test/__init__.py': '', 'test/test_arm.py': cases}, uses_pytest=False)
    assert codes(workspace) == (1, 1)
    assert [workspace.run(*words).code for words in (['opens'], ['--mode', 'case'])] == [1, 1]
