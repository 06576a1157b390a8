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
_CMAKE = 'cmake -B build && cmake --build build'


def many_packages() -> Path:
    return _ament('packages', packages=20, binaries=3, cases=_cases(20), libraries=_DDS)


def waiting_cases() -> Path:
    return _ament('waiting', packages=1, binaries=1, cases=_cases(40, 'usleep(250000);'))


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


def one_binary(count: int) -> Path:
    """The binary is build/cases."""
    project = _HEADER.format('large') + (
        'enable_testing()\nadd_executable(cases cases.cpp)\n'
        f'target_link_libraries(cases {_GTEST})\nadd_test(NAME cases COMMAND cases)\n'
    )
    return _built(
        f'cases-{count}', {'CMakeLists.txt': project, 'cases.cpp': _cases(count)}, _CMAKE
    )


def _cases(count: int, body: str = '') -> str:
    return (
        '#include <gtest/gtest.h>\n#include <unistd.h>\n'
        'struct Sums : testing::TestWithParam<int> {};\n'
        f'TEST_P(Sums, hold) {{{body} EXPECT_EQ(GetParam() + GetParam(), 2 * GetParam());}}\n'
        f'INSTANTIATE_TEST_SUITE_P(All, Sums, testing::Range(0, {count}));\n'
    )


def _ament(name: str, *, packages: int, binaries: int, cases: str, libraries: str = '') -> Path:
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
            f'{tests}ament_package()\n'
        )
        files[f'src/{package}/package.xml'] = (
            f'<package format="3"><name>{package}</name><version>0.1.0</version>'
            '<description>A benchmark.</description><license>Apache-2.0</license>'
            '<maintainer email="maintainers@gtest-explorer.example">maintainers</maintainer>'
            '<export><build_type>ament_cmake</build_type></export></package>'
        )
    return _built(name, files, 'c++ -std=c++17 -c cases.cpp && colcon build')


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
