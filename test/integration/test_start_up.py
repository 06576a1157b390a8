"""A command imports only what it uses, since imports are most of a short run's time."""

import re
import sys

# What a green run of Google Tests has no use for.
UNUSED = re.compile(
    r"""gtest_explorer\.(
        ros | rqt | editor | debugging
        | discovery\.(classifier|ctest|builds\.(makefiles|ninja)) | selection\.affected
        | execution\.(cluster|replaying|evidence\.(backtrace|domain))
        | frameworks\.(catch2|doctest|pytest|launch|lint) | history\.(saved|coverage)
        | inputs\.passes\.(cache|stores) | reporting\.(junit|page|github)
        | service\.(building|coverage|diagnosis|watch)
    )\b""",
    re.VERBOSE,
)


def imported_by(answer):
    """Return the modules that were imported after Python's own start."""
    names = re.findall(r'^import time:.*\| +(\S+)$', answer.stderr, re.MULTILINE)
    return set(names[names.index('gtest_explorer') :])


def test_a_warm_green_run_imports_no_library_and_no_feature_that_it_does_not_use(workspace):
    workspace.script('S.a')
    workspace.cmake('add_test(t ${BIN}/t)')
    env = {'PYTHONPROFILEIMPORTTIME': '1'}
    workspace.run(env=env)
    answer = workspace.call('run', env=env)
    modules = imported_by(answer)
    assert (answer.code, 'gtest_explorer.frameworks.judge' in modules) == (0, True)
    assert list(filter(UNUSED.match, modules)) == []
    assert modules.isdisjoint({'logging', 'traceback', 'dataclasses', 'inspect'})
    # Before 3.12, Python's own `copy` and `pickle` look for Jython's `org`.
    libraries = {name.partition('.')[0] for name in modules} - sys.stdlib_module_names - {'org'}
    assert libraries == {'gtest_explorer'}
