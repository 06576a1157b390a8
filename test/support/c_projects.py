"""Projects that real CMake and colcon build, with tests that are written in C for speed."""

import shutil
import subprocess

from support.programs import compile_program


def c_test(*names, holds='value() == 1', header='value.h'):
    listed = ''.join(f'"{name}", ' for name in names)
    return (
        f'#include "{header}"\nconst char * names[] = {{{listed}0}};\n'
        f'int holds(void) {{return {holds};}}\n'
    )


def cmake_for_tests(workspace, libraries, *names):
    """Return the CMake for a test program of each `test/NAME.c`."""
    shutil.copy(compile_program('c_cases', '-c', libraries=()), workspace.root.parent / 'main.o')
    return 'enable_testing()\n' + ''.join(
        f'add_executable({name} test/{name}.c "{workspace.root.parent}/main.o")\n'
        f'target_link_libraries({name} {libraries} gtest stdc++ m)\n'
        f'add_test(NAME {name} COMMAND {name})\n'
        for name in names
    )


def write_plain_project(workspace):
    """A shared library with two tests, `one` and `two`."""
    workspace.write('lib/value.h', 'int value(void);\n')
    workspace.write('lib/value.c', 'int value(void) {return 1;}\n')
    workspace.write('test/one.c', c_test('one'))
    workspace.write('test/two.c', c_test('two'))
    workspace.write(
        'CMakeLists.txt',
        'cmake_minimum_required(VERSION 3.22)\nproject(p C)\n'
        'add_library(value SHARED lib/value.c)\ntarget_include_directories(value PUBLIC lib)\n'
        + cmake_for_tests(workspace, 'value', 'one', 'two'),
    )


def build_plain_project(workspace, generator='Unix Makefiles'):
    write_plain_project(workspace)
    shell(workspace, f'cmake -B build -G "{generator}" && cmake --build build')


def write_packages(workspace):
    """`base` installs a library and a data file, `top` uses the library, and `other` neither."""
    for name, body, libraries in (
        ('base', _BASE, 'value'),
        ('top', 'find_package(base REQUIRED)\n', 'value'),
        ('other', '', ''),
    ):
        manifest = workspace.manifest(name)
        depend = '<depend>base</depend>' * (name == 'top')
        manifest.write_text(manifest.read_text().replace('<export>', f'{depend}<export>'))
        source = c_test(name) if libraries else c_test(name, holds='1', header='stdio.h')
        workspace.write(f'src/{name}/test/{name}_test.c', source)
        workspace.write(
            f'src/{name}/CMakeLists.txt',
            f'cmake_minimum_required(VERSION 3.22)\nproject({name} C)\n'
            f'find_package(ament_cmake_core REQUIRED)\n{body}'
            f'{cmake_for_tests(workspace, libraries, f"{name}_test")}{_END[name]}',
        )
    workspace.write('src/base/include/value.h', 'int value(void);\n')
    workspace.write('src/base/src/value.c', 'int value(void) {return ONE;}\n')
    workspace.write('src/base/limits.yaml', 'speed: 1\n')


def shell(workspace, line):
    done = subprocess.run(
        line, shell=True, cwd=workspace.root, text=True, capture_output=True, executable='bash'
    )
    assert done.returncode == 0, done.stdout + done.stderr


def commit_all(workspace, folder='.'):
    identity = '-c user.name=tests -c user.email=tests@gtest-explorer.example'
    shell(workspace, f'cd {folder}; git init -qb main; git add -A; git {identity} commit -qm Add')


def edit(workspace, path, old, new):
    text = (workspace.root / path).read_text()
    assert old in text
    workspace.write(path, text.replace(old, new))


# ONE comes from the arguments of the first build, so a build that forgets them fails.
_BASE = """
add_library(value SHARED src/value.c)
target_compile_definitions(value PRIVATE ONE=${ONE})
target_include_directories(value PUBLIC
  $<BUILD_INTERFACE:${CMAKE_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
install(TARGETS value EXPORT exports DESTINATION lib)
install(EXPORT exports DESTINATION share/base/cmake)
install(DIRECTORY include/ DESTINATION include)
install(FILES limits.yaml DESTINATION share/base)
file(WRITE ${CMAKE_BINARY_DIR}/more.cmake "include(\\${base_DIR}/exports.cmake)")
"""
_END = {
    'base': 'ament_package(CONFIG_EXTRAS ${CMAKE_BINARY_DIR}/more.cmake)\n',
    'top': 'ament_package()\n',
    'other': 'ament_package()\n',
}
