"""Prints which runner colcon tests the package in this folder with: pytest or unittest."""

import importlib
import importlib.util
import re


def main() -> None:
    importlib.import_module('setuptools')  # It brings its own distutils.
    run_setup = importlib.import_module('distutils.core').run_setup
    options = vars(run_setup('setup.py', ('--dry-run',), stop_after='config'))
    extras = options.get('extras_require') or {}
    lists = [options.get('tests_require'), *map(extras.get, ('test', 'tests', 'testing'))]
    names = {re.split(r'[ <=>!]', name)[0] for each in lists for name in each or ()}
    uses_pytest = 'pytest' in names and importlib.util.find_spec('pytest')
    print('\nrunner:', 'pytest' if uses_pytest else 'unittest')


if __name__ == '__main__':
    main()
