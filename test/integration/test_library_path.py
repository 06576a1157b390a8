"""bash and CTest start without a search of LD_LIBRARY_PATH. Nothing that they do may show it."""

import os
import shutil

import pytest

from support.c_projects import shell


@pytest.mark.parametrize(
    ('script', 'value'),
    [
        ('true', "/a b/it's"),
        ('set -eu; LD_LIBRARY_PATH=/new:$LD_LIBRARY_PATH', "/new:/a b/it's"),
        ('readonly LD_LIBRARY_PATH', "/a b/it's"),
        ('LD_LIBRARY_PATH=$(printenv LD_LIBRARY_PATH)/lib', "/a b/it's/lib"),
        ('LD_LIBRARY_PATH=', ''),
        ('set -eu; unset LD_LIBRARY_PATH', None),
        ('export -n LD_LIBRARY_PATH', None),
    ],
)
def test_a_setup_script_reads_and_changes_it(workspace, script, value):
    workspace.write('setup.sh', script)
    workspace.settings(setup_scripts=['setup.sh'])
    workspace.cmake('add_test(t /bin/sh -c "env >../variables")')
    assert workspace.run(env={'LD_LIBRARY_PATH': "/a b/it's"}).code == 0
    lines = (workspace.root / 'variables').read_text().splitlines()
    found = [line.partition('=')[2] for line in lines if line.startswith('LD_LIBRARY_PATH=')]
    assert found == [value] * (value is not None)


def test_a_program_that_ctest_starts_gets_it(workspace):
    workspace.write(
        'ask.cmake',
        'execute_process(COMMAND printenv LD_LIBRARY_PATH '
        'OUTPUT_FILE "${CMAKE_CURRENT_LIST_DIR}/seen")',
    )
    workspace.cmake(
        'add_test(t /bin/true)\n'
        'set_property(DIRECTORY PROPERTY TEST_INCLUDE_FILES ${CMAKE_SOURCE_DIR}/ask.cmake)'
    )
    env = with_folders(workspace, LD_LIBRARY_PATH='lib')
    assert workspace.run(env=env).code == 0
    assert (workspace.root / 'seen').read_text() == f'{env["LD_LIBRARY_PATH"]}\n'


@pytest.mark.parametrize('tool', ['bash', 'ctest'])
def test_a_tool_that_needs_it_still_starts(workspace, tool):
    workspace.write('needed.c', 'int needed(void) {return 0;}')
    workspace.write(
        'tool.c',
        '#include <unistd.h>\nint needed(void);\nint main(int count, char ** words) '
        f'{{needed(); return execv(words[0] = "{shutil.which(tool)}", words);}}',
    )
    shell(workspace, 'mkdir lib tools; cc -shared -fPIC needed.c -o lib/libneeded.so')
    shell(workspace, f'cc tool.c -Llib -lneeded -o tools/{tool}')
    workspace.write('setup.sh', 'export MAP=office')
    workspace.settings(setup_scripts=['setup.sh'])
    workspace.cmake('add_test(t /bin/sh -c "env | grep MAP=office")')
    answer = workspace.run(env=with_folders(workspace, PATH='tools', LD_LIBRARY_PATH='lib'))
    assert (answer.code, answer.statuses) == (0, {'t': 'passed'})


def with_folders(workspace, **folders):
    return {n: f'{workspace.root / f}:{os.environ.get(n, "")}' for n, f in folders.items()}
