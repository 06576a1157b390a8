"""Generates and builds the workspaces that are timed. Each is kept in .dev/bench."""

import hashlib
import shutil
import subprocess
from pathlib import Path

_FOLDER = Path(__file__).resolve().parents[1] / '.dev' / 'bench'
_GTEST = '-lgtest_main -lgtest -pthread'
# Loading a DDS library gives a process the start-up cost of a real ROS test.
_DDS = '-Wl,--no-as-needed -lfastrtps'
_HEADER = 'cmake_minimum_required(VERSION 3.22)\nproject({} CXX)\n'
_COLCON = 'c++ -std=c++17 -c cases.cpp && colcon build'
_CMAKE = 'cmake -B build && cmake --build build'


def many_packages() -> Path:
    return _built('packages', _ament_files(20, 3, _cases(20), _DDS), _COLCON)


def among_packages(count: int) -> Path:
    """One package with tests, among ament packages that each add to the environment."""
    files = _ament_files(1, 3, _cases(20), _DDS)
    for package in (f'other_{n}' for n in range(count - 1)):
        files[f'src/{package}/package.xml'] = _manifest(package, 'ament_cmake')
        files[f'src/{package}/CMakeLists.txt'] = _HEADER.format(package).replace('CXX', 'NONE') + (
            'find_package(ament_cmake_core REQUIRED)\nament_package()\n'
        )
    return _built(f'among-{count}', files, _COLCON)


def chain() -> Path:
    """Ten packages, each with a library that needs the one before, and a test."""
    files = {}
    for n in range(10):
        package, before = f'link_{n}', f'link_{n - 1}' * bool(n)
        uses = f'find_package({before} REQUIRED)\n'
        uses += f'target_link_libraries({package} {before}::{before})\n'
        files |= {
            f'src/{package}/package.xml': _manifest(package, 'ament_cmake', before),
            f'src/{package}/library.cpp': f'int {package}() {{return {n};}}\n',
            f'src/{package}/cases.cpp': (
                f'#include <gtest/gtest.h>\nint {package}();\n'
                f'TEST(Link, holds) {{EXPECT_TRUE({package}() == {n});}}\n'
            ),
            f'src/{package}/CMakeLists.txt': _HEADER.format(package)
            + 'find_package(ament_cmake REQUIRED)\nfind_package(ament_cmake_gtest REQUIRED)\n'
            f'add_library({package} SHARED library.cpp)\n{uses * bool(n)}'
            f'install(TARGETS {package} EXPORT exports)\nament_export_targets(exports)\n'
            f'ament_export_dependencies({before})\nadd_executable(cases cases.cpp)\n'
            f'target_link_libraries(cases {package} {_GTEST})\nament_add_gtest_test(cases)\n'
            'ament_package()\n',
        }
    return _built('chain', files, 'colcon build')


def waiting_cases(count: int = 40, seconds: float = 0.25) -> Path:
    cases = _cases(count, f'usleep({seconds * 1e6:.0f});')
    return _built(f'waiting-{count}', _ament_files(1, 1, cases), _COLCON)


def discovered_cases() -> Path:
    project = _HEADER.format('discovered') + (
        'enable_testing()\ninclude(GoogleTest)\nadd_executable(cases cases.cpp)\n'
        f'target_link_libraries(cases {_GTEST} {_DDS})\ngtest_discover_tests(cases)\n'
    )
    cases = ''.join(
        f'TEST(Suite{n // 50}, case{n}) {{EXPECT_TRUE({n} + 1);}}\n' for n in range(2000)
    )
    files = {'CMakeLists.txt': project, 'cases.cpp': f'#include <gtest/gtest.h>\n{cases}'}
    return _built('discovered', files, _CMAKE)


def one_binary(count: int, name: str = 'hold') -> Path:
    """The binary is build/cases."""
    project = _HEADER.format('large') + (
        'enable_testing()\nadd_executable(cases cases.cpp)\n'
        f'target_link_libraries(cases {_GTEST})\nadd_test(NAME cases COMMAND cases)\n'
    )
    files = {'CMakeLists.txt': project, 'cases.cpp': _cases(count).replace('hold', name)}
    return _built(f'cases-{count}-{len(name)}', files, _CMAKE)


def mixed_packages() -> Path:
    """Four ament_cmake packages with Google Test, pytest and a script, and four Python ones."""
    python_cases = (
        'import pytest\n@pytest.mark.parametrize("n", range(20))\n'
        'def test_sums(n): assert n + n == 2 * n\n'
    )
    others = (
        'find_package(ament_cmake_pytest REQUIRED)\n'
        'ament_add_pytest_test(python ../../test_sums.py)\n'
        'ament_add_test(script GENERATE_RESULT_FOR_RETURN_CODE_ZERO COMMAND echo)\n'
    )
    files = _ament_files(4, 3, _cases(20), _DDS, others) | {'test_sums.py': python_cases}
    for package in (f'python_{n}' for n in range(4)):
        files[f'src/{package}/package.xml'] = _manifest(package, 'ament_python')
        files[f'src/{package}/test/test_sums.py'] = python_cases
        files[f'src/{package}/setup.py'] = (
            'from setuptools import setup\n'
            f'setup(name="{package}", packages=[], extras_require={{"test": ["pytest"]}})\n'
        )
    return _built('mixed', files, _COLCON)


def _cases(count: int, body: str = '') -> str:
    return (
        '#include <gtest/gtest.h>\n#include <unistd.h>\n'
        'struct Sums : testing::TestWithParam<int> {};\n'
        f'TEST_P(Sums, hold) {{{body} EXPECT_EQ(GetParam() + GetParam(), 2 * GetParam());}}\n'
        f'INSTANTIATE_TEST_SUITE_P(All, Sums, testing::Range(0, {count}));\n'
    )


def _ament_files(
    packages: int, binaries: int, cases: str, libraries: str = '', other_tests: str = ''
) -> dict[str, str]:
    files = {'cases.cpp': cases}
    tests = ''.join(
        f'add_executable(test_{n} ${{CMAKE_CURRENT_SOURCE_DIR}}/../../cases.o)\n'
        f'set_target_properties(test_{n} PROPERTIES LINKER_LANGUAGE CXX)\n'
        f'target_link_libraries(test_{n} {_GTEST} {libraries})\nament_add_gtest_test(test_{n})\n'
        for n in range(binaries)
    )
    for package in (f'package_{n}' for n in range(packages)):
        files[f'src/{package}/CMakeLists.txt'] = _HEADER.format(package) + (
            'find_package(ament_cmake REQUIRED)\nfind_package(ament_cmake_gtest REQUIRED)\n'
            f'{tests}{other_tests}ament_package()\n'
        )
        files[f'src/{package}/package.xml'] = _manifest(package, 'ament_cmake')
    return files


def _manifest(package: str, build_type: str, needs: str = '') -> str:
    depend = needs and f'<depend>{needs}</depend>'
    return (
        f'<package format="3"><name>{package}</name><version>0.1.0</version>'
        '<description>A benchmark.</description><license>Apache-2.0</license>'
        '<maintainer email="maintainers@gtest-explorer.example">maintainers</maintainer>'
        f'{depend}<export><build_type>{build_type}</build_type></export></package>'
    )


def _built(name: str, files: dict[str, str], command: str) -> Path:
    root = _FOLDER / name
    stamp = root / hashlib.sha256(repr((files, command)).encode()).hexdigest()
    if not stamp.exists():
        print(f'building {name}', flush=True)
        shutil.rmtree(root, ignore_errors=True)
        for path, text in files.items():
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            (root / path).write_text(text)
        subprocess.run(command, shell=True, cwd=root, check=True, stdout=subprocess.DEVNULL)
        stamp.touch()
    return root
