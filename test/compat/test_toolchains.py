"""Generators, compilers, and versions of CMake and Google Test."""

import shutil
import subprocess

import pytest
from toolbox import (
    PROJECT,
    build_with_cmake,
    call,
    check,
    check_hidden_faults,
    from_conda,
    from_pip,
    require,
)

from support.programs import compile_program

FIXTURE_FAULTS = ('global_set_up', 'global_tear_down', 'suite_set_up', 'suite_tear_down')


@pytest.mark.parametrize(
    ('version', 'generator', 'compiler', 'discovery'),
    [
        ('3.22.6', 'Unix Makefiles', 'g++', 'POST_BUILD'),
        ('3.22.6', 'Ninja Multi-Config', 'clang++', 'PRE_TEST'),
        ('4.5.1', 'Ninja', 'clang++', 'POST_BUILD'),
        ('4.5.1', 'Ninja Multi-Config', 'g++', 'PRE_TEST'),
    ],
)
def test_cmake(workspace, version, generator, compiler, discovery):
    require('ninja', compiler)
    programs = from_pip(f'cmake=={version}') / 'cmake' / 'data' / 'bin'
    options = '-G', generator, f'-DCMAKE_CXX_COMPILER={compiler}', f'-DDISCOVERY_MODE={discovery}'
    build_with_cmake(workspace, *options, cmake=programs / 'cmake', configuration='Release')
    workspace.settings(ctest_path=str(programs / 'ctest'))
    check(workspace)


TOO_OLD = pytest.mark.skip(
    reason='unsupported: it has no GTEST_SKIP, and no ROS 2 release uses it'
)


@pytest.mark.parametrize(
    'version', [pytest.param('1.8.1', marks=TOO_OLD), '1.10.0', '1.11.0', '1.14.0', '1.18.0']
)
def test_google_test(workspace, version):
    # The older packages' CMake files name a gmock that comes apart.
    prefix = from_conda(f'gtest={version}', *[f'gmock={version}'] * (version < '1.12'))
    its_own_runtime = f'-DCMAKE_EXE_LINKER_FLAGS=-L"{prefix}/lib" -Wl,-rpath,"{prefix}/lib"'
    build_with_cmake(workspace, f'-DCMAKE_PREFIX_PATH={prefix}', its_own_runtime)
    assert f'{prefix}/lib/libgtest' in subprocess.getoutput(f'ldd {workspace.root}/build/cases')
    check(workspace)
    check_hidden_faults(workspace, *FIXTURE_FAULTS)


def test_address_sanitizer(workspace):
    build_with_cmake(workspace, '-DCMAKE_CXX_FLAGS=-fsanitize=address')
    check(workspace)
    check_hidden_faults(workspace, 'leak')
    leaky = workspace.run('Suite.first', env={'FAULT': 'leak'}).results['Suite.first']
    assert 'LeakSanitizer' in leaky['output']


def test_meson_through_explicit_entries(workspace):
    require('meson', 'ninja', 'pkg-config')
    shutil.copytree(PROJECT, workspace.root, dirs_exist_ok=True)
    call('meson', 'setup', 'build', cwd=workspace.root)
    call('meson', 'compile', '-C', 'build', cwd=workspace.root)
    entries = [{'id': name, 'path': f'build/{name}'} for name in ('cases', 'hidden')]
    workspace.settings(executables=entries, env={'ROBOT': 'r2'})
    check(workspace)


def test_google_test_built_with_abseil_takes_a_long_selection(workspace):
    require('pkg-config')
    modules = (
        'flags_parse flags_usage flags_reflection failure_signal_handler symbolize any variant'
    )
    command = ['pkg-config', '--libs', 're2', *(f'absl_{name}' for name in modules.split())]
    source = shutil.copytree('/usr/src/googletest/googletest', workspace.root.parent / 'gtest')
    # Debian's RE2 does not take Debian's absl::string_view.
    port = source / 'include/gtest/internal/gtest-port.h'
    text = port.read_text().replace('regex_(regex)', 'regex_(std::string(regex))')
    port.write_text(text.replace('Match(str, re.regex_)', 'Match(std::string(str), re.regex_)'))
    flags = (
        '-DGTEST_HAS_ABSL=1',
        f'-I{source}',
        f'-I{source}/include',
        f'{source}/src/gtest-all.cc',
    )
    libraries = tuple(subprocess.check_output(command, text=True).split())
    workspace.scripted(*(f'S.{"n" * 290}{n}' for n in range(600)), 'S.other fail')
    shutil.copy(compile_program('scripted', *flags, libraries=libraries), workspace.root / 'bin/t')
    answer = workspace.run('--mode', 'executable', '--exclude', 'other')
    assert list(answer.statuses.values()) == ['passed'] * 600


def test_a_stripped_program_with_a_sanitizer_linked_in_is_not_forked(workspace):
    workspace.install('scripted', '-fsanitize=undefined', '-static-libubsan', '-s', name='t')
    case = 'S.a shell=!%20grep%20-q%20fork_shim%20/proc/$PPID/maps'
    workspace.scripted(case, launcher='fork', mode='case')
    assert workspace.run('--strict').code == 0
