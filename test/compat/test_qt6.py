"""The panels' end-to-end tests on PyQt6."""

import os
import shutil
import sys

from toolbox import call, from_pip

from support.programs import REPOSITORY


def test_the_panels_on_qt_6(tmp_path):
    qt = from_pip('pyqt6==6.10.2', 'pyqt6-qt6==6.10.2', 'pyqt6-sip==13.10.3')
    # The only python_qt_binding in a registry is older than Qt 6, and loads PyQt5 by name.
    binding = tmp_path / 'binding' / 'python_qt_binding'
    original = from_pip('python-qt-binding==0.3.4') / binding.name
    shutil.copytree(original, binding, ignore=shutil.ignore_patterns('__pycache__'))
    helper = binding / 'binding_helper.py'
    helper.write_text(helper.read_text().replace('PyQt5', 'PyQt6'))
    env = {'PYTHONPATH': f'{binding.parent}:{qt}:{os.environ["PYTHONPATH"]}'}
    is_6 = 'from gtest_explorer.rqt.qt import QtCore; assert QtCore.qVersion().startswith("6.")'
    call(sys.executable, '-c', is_6, cwd=tmp_path, env=env)
    tests = REPOSITORY / 'test' / 'gui'
    call('pytest', '-q', '-n', 2, '-p', 'no:cacheprovider', tests, cwd=tmp_path, env=env)
