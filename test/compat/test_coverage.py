"""`--coverage` and `--covering`, against a plain run under gcovr."""

import json
import re

import pytest
from lxml import etree
from toolbox import require

from support.c_projects import build_plain_project, c_test, edit, shell, write_packages

LIBRARY = """int value(void) {return ONE;}
int only_top(int n) {
  while (n--) {
    value();
  }
  return 1;
}
int never(void) {return 0;}
"""


def lcov_counts(file):
    records = re.findall(r'SF:(.*)\n((?:DA:.*\n)*)', file.read_text())
    return {
        path.partition('/ws/')[2]: {int(n): int(c) for n, c in re.findall(r'(\d+),(\d+)', lines)}
        for path, lines in records
    }


@pytest.mark.parametrize(('compiler', 'gcov'), [('gcc', 'gcov'), ('clang', 'llvm-cov gcov')])
def test_the_counts_are_those_of_a_plain_run(workspace, compiler, gcov):
    require('gcovr', compiler)
    write_packages(workspace)
    workspace.write('src/base/src/value.c', LIBRARY)
    workspace.write('src/base/src/unused.c', 'int unused(void) {return 2;}\n')
    header = (
        'int value(void); int only_top(int);\nstatic inline int twice(int n) {return 2 * n;}\n'
    )
    workspace.write('src/base/include/value.h', header)
    edit(
        workspace,
        'src/base/CMakeLists.txt',
        'install(TARGETS',
        'add_library(unused src/unused.c)\ninstall(TARGETS',
    )
    workspace.write('src/top/test/top_test.c', c_test('a', 'b', holds='only_top(twice(2))'))
    shell(workspace, f'CC={compiler} colcon build --cmake-args -DONE=1 -DCMAKE_C_FLAGS=--coverage')

    answer = workspace.call('run', '--mode', 'case', '--coverage', 'cov')
    source = etree.parse(workspace.root / 'cov/coverage.xml').findtext('.//source')
    assert source == str(workspace.root)
    assert answer.code == 0, answer.text
    assert re.search(r'of \d+ +lines in base', answer.stdout)
    assert list(workspace.root.glob('build/**/*.gcda')) == []
    ours = lcov_counts(workspace.root / 'cov/lcov.info')
    assert ours.pop('src/base/include/value.h') == {2: 2}
    assert set(ours) == {'src/base/src/value.c', 'src/base/src/unused.c'}
    assert etree.parse(workspace.root / 'cov/coverage.xml').getroot().tag == 'coverage'
    assert 'value.c' in (workspace.root / 'cov/index.html').read_text()

    shell(workspace, f'colcon test; gcovr --gcov-executable "{gcov}" --json plain.json build')
    for file in json.loads((workspace.root / 'plain.json').read_text())['files']:
        lines = {n['line_number']: n['count'] for n in file['lines'] if not n.get('gcovr/noncode')}
        assert ours.pop(file['file'], lines) == lines
    assert ours == {}

    top = ['top/top_test::C.a', 'top/top_test::C.b']
    assert workspace.list('--covering', 'src/base/src/value.c:4').ids == top
    assert workspace.list('--covering', 'value.h:2').ids == top
    assert len(workspace.list('--covering', 'value.c').ids) == 3
    assert workspace.call('run', '--covering', 'value.c:8').code == 5
    edit(workspace, 'src/base/src/value.c', 'never', 'ever')
    assert 'has changed' in workspace.list('--covering', 'value.c:4').problems[0]['message']


def test_it_says_how_to_build_and_when_a_crash_has_lost_counts(workspace):
    require('gcovr')
    build_plain_project(workspace)
    answer = workspace.call('run', '--coverage', 'cov')
    assert (answer.code, 'CMAKE_CXX_FLAGS=--coverage' in answer.stderr) == (2, True)
    workspace.write('test/one.c', c_test('one', holds='raise(SIGSEGV)', header='signal.h'))
    shell(workspace, 'cmake -B build -DCMAKE_C_FLAGS=--coverage && cmake --build build')
    answer = workspace.run('--coverage', 'cov')
    assert (answer.code, 'coverage may lack' in answer.problems[0]['message']) == (1, True)
    assert lcov_counts(workspace.root / 'cov/lcov.info') == {'lib/value.c': {1: 1}}


def test_racing_threads_and_one_function_on_two_lines_get_their_report(workspace):
    require('gcovr', 'gcc')
    race = (
        '#include <pthread.h>\n#ifdef FAST\nint rate(int n) {return n % 3 ? 1 : n > 0;}\n#else\n'
        'int rate(int n) {return n % 2 ? 1 : n > 0;}\n#endif\n'
        'void * spin(void * p) {for (int n = 0; n < 3000000; ++n) rate(n); return p;}\n'
        'int main() {pthread_t t; pthread_create(&t, 0, spin, 0); spin(0); pthread_join(t, 0);}\n'
    )
    workspace.write('race.c', race)
    workspace.cmake(
        'enable_language(C)\nset(CMAKE_C_FLAGS "--coverage -pthread")\n'
        'foreach(name fast slow)\nadd_executable(${name} race.c)\n'
        'add_test(NAME ${name} COMMAND ${name})\nendforeach()\n'
        'target_compile_definitions(fast PRIVATE FAST)'
    )
    shell(workspace, 'cmake --build build')
    assert workspace.run('--coverage', 'cov').code == 0
    counts = lcov_counts(workspace.root / 'cov/lcov.info')['race.c']
    assert min(counts[3], counts[5]) > 0
