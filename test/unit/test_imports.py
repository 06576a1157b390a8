"""Imports point inward, and package.xml declares every one that leaves the package."""

import ast
import re
import subprocess
import sys

import pytest
from lxml import etree

from support.programs import REPOSITORY

PACKAGE = REPOSITORY / 'gtest_explorer'
# A module may import from its own layer and from those before it.
LAYERS = (
    {
        'errors',
        'text',
        'ids',
        'kinds',
        'packages',
        'conditions',
        'invocations',
        'diagnoses',
        'model',
        'results',
        'events',
        'options',
        'jobs',
        'observations',
        'plain_data',
        'expressions',
    },
    {'system'},
    {'inputs'},
    {'frameworks', 'settings', 'history'},
    {'discovery', 'debugging'},
    {'selection'},
    {'scheduling'},
    {'execution'},
    {'service', 'reporting'},
    {'ros', 'msg', 'srv', 'editor'},
    {'cli', 'rqt'},
)
# These meet only in the service, whatever their layers would allow.
APART = {
    'scheduling': {'discovery', 'history'},
    'execution': {'discovery', 'history', 'scheduling'},
}
GOOGLE_TEST_WORDS = re.compile(
    r'--gtest_|GTEST_(?!EXPLORER)|DISABLED_|TestBody|: Failure[$\\]|\[ +(RUN|OK) '
)
FRONT_END_LIBRARIES = {
    'cli': {'colcon_core', 'argcomplete'},
    'reporting': {'rich'},
    'ros': {'rclpy', 'rcl_interfaces'},
    'rqt': {'python_qt_binding', 'pygments', 'rqt_gui', 'rqt_gui_py'},
}
# These have no rosdep key.
PIP_EXTRAS = {'dask', 'distributed', 'mcap'}
# The agent imports it only in a test that uses it.
OF_THE_TESTS = {'launch_testing'}
ROSDEP_KEYS = {
    'colcon_core': 'python3-colcon-common-extensions',
    'catkin_pkg': 'python3-catkin-pkg-modules',
    '_pytest': 'python3-pytest',
}
# Add a name only after `rosdep resolve NAME` has worked on Humble, Jazzy and Lyrical.
RESOLVING_KEYS = {
    *('ament_cmake', 'ament_cmake_pytest', 'ament_cmake_python', 'ament_index_python', 'cmake'),
    *('gtest', 'launch', 'launch_ros', 'launch_testing', 'launch_testing_ament_cmake'),
    *('python_qt_binding', 'rcl_interfaces', 'rclpy', 'rqt_gui', 'rqt_gui_py'),
    *('rosidl_default_generators', 'rosidl_default_runtime'),
    *(f'python3-{name}' for name in ('argcomplete', 'colcon-common-extensions', 'hypothesis')),
    *(f'python3-{name}' for name in ('json5', 'jsonschema', 'lxml', 'pygments', 'regex', 'rich')),
    *(
        f'python3-{name}'
        for name in ('pytest', 'pytest-timeout', 'setuptools', 'yaml', 'catkin-pkg-modules')
    ),
}


def imports_of(file):
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name.split('.') for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield from ([*node.module.split('.'), alias.name] for alias in node.names)


def layer(name):
    return next(index for index, names in enumerate(LAYERS) if name in names)


@pytest.mark.parametrize('part', sorted(set().union(*LAYERS) - {'msg', 'srv'}))
def test_imports_point_inward(part):
    files = [*PACKAGE.glob(f'{part}/**/*.py'), *PACKAGE.glob(f'{part}.py')]
    foreign = set().union(*(names for p, names in FRONT_END_LIBRARIES.items() if p != part))
    assert files
    scripts = {PACKAGE / 'discovery/colcon/describe_test.py', *PACKAGE.glob('**/inside/*.py')}
    for file in set(files) - scripts:  # Each of those is a process of its own.
        for top, *rest in imports_of(file):
            assert top not in foreign, file
            assert top != 'gtest_explorer' or layer(rest[0]) <= layer(part), file
            assert top != 'gtest_explorer' or rest[0] not in APART.get(part, ()), file


def test_only_frameworks_knows_google_test():
    outside = set(PACKAGE.rglob('*.py')) - set(PACKAGE.glob('frameworks/gtest/*.py'))
    for file in outside - {PACKAGE / 'frameworks/__init__.py'}:
        assert not any(names[1:3] == ['frameworks', 'gtest'] for names in imports_of(file)), file
        assert not GOOGLE_TEST_WORDS.search(file.read_text()), file


def test_package_xml_declares_every_import():
    files = [*PACKAGE.rglob('*.py'), *REPOSITORY.glob('launch/*.py')]
    imported = {names[0] for file in files for names in imports_of(file)}
    declared = set(etree.parse(REPOSITORY / 'package.xml').xpath('exec_depend/text()'))
    for name in (
        imported - sys.stdlib_module_names - {'gtest_explorer', *PIP_EXTRAS, *OF_THE_TESTS}
    ):
        assert {ROSDEP_KEYS.get(name, name), f'python3-{name}'} & declared, name


def test_package_xml_names_only_keys_that_rosdep_resolves():
    names = etree.parse(REPOSITORY / 'package.xml').xpath('*[contains(name(), "depend")]/text()')
    assert set(names) == RESOLVING_KEYS


def test_colcon_loads_the_verb_without_the_engine(tmp_path):
    code = 'import sys, gtest_explorer.cli.verb; print(*sys.modules)'
    loaded = subprocess.check_output([sys.executable, '-c', code], cwd=tmp_path, text=True).split()
    ours = {name for name in loaded if name.startswith('gtest_explorer')}
    assert ours == {'gtest_explorer', 'gtest_explorer.cli', 'gtest_explorer.cli.verb'}
