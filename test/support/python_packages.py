"""Python packages that real colcon builds."""

import subprocess

PYTEST_CASES = """\
import sys
import pytest

@pytest.fixture
def broken():
    raise OSError('no device')

@pytest.fixture
def leaky():
    yield
    raise OSError('still open')

def test_passes():
    print('from passes')
    assert not sys.argv[1:]

def test_fails():
    joints = 5
    assert joints == 6

@pytest.mark.parametrize('text', ['a::b', 'c d'])
def test_parameters(text):
    assert text != 'c d'

@pytest.mark.skip(reason='no lidar')
def test_skips(): pass

@pytest.mark.xfail(reason='known')
def test_xfails(): assert False

@pytest.mark.xfail(strict=True)
def test_passes_by_surprise(): pass

def test_set_up(broken): pass

def test_tear_down(leaky): pass

class TestJoint:
    def test_turns(self): pass
"""
UNITTEST_CASES = """\
import unittest

class Arm(unittest.TestCase):
    def test_passes(self): pass

    def test_fails(self):
        self.assertEqual(5, 6)

    @unittest.skip('no lidar')
    def test_skips(self): pass

    def test_parts(self):
        for n in range(2):
            with self.subTest(n):
                self.assertEqual(n, 0)

class Lidar(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        raise OSError('no device')

    def test_scans(self): pass

def test_only_pytest_would_find_this():
    assert False
"""


def add_python_package(workspace, name, files, *, uses_pytest=True):
    manifest = workspace.manifest(name)
    manifest.write_text(manifest.read_text().replace('ament_cmake', 'ament_python'))
    extras = {'test': ['pytest']} if uses_pytest else {}
    setup = f'setup(name={name!r}, version="0.1.0", packages=[{name!r}], extras_require={extras})'
    files = {
        'setup.py': f'from setuptools import setup\n{setup}\n',
        f'{name}/__init__.py': '',
        **files,
    }
    for path, text in files.items():
        workspace.write(f'src/{name}/{path}', text)


def colcon_build(workspace):
    subprocess.run(['colcon', 'build'], cwd=workspace.root, check=True)
