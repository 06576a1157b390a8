"""The other kinds of tests, on other versions than the development environment has."""

import sys

from toolbox import call, from_conda

from support.programs import REPOSITORY


def test_catch2_version_3(tmp_path):
    tests = REPOSITORY / 'test/parity/test_catch2_and_doctest.py'
    env = {'CATCH2_PREFIX': str(from_conda('catch2=3.16.0'))}
    flags = ('-q', '-p', 'no:cacheprovider', '-k', '[catch2')
    call(sys.executable, '-m', 'pytest', *flags, tests, cwd=tmp_path, env=env)
