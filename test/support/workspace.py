"""A throwaway workspace, and the installed command as a user would call it there."""

import json
import os
import shutil
import subprocess
import time
from dataclasses import dataclass
from functools import cached_property

import yaml

from support.programs import compile_program

MODES = ('auto', 'case', 'executable', 'batch')
# A step that prints 1 in a forked test, and 0 in any other.
IS_FORKED = 'shell=grep%20-q%20fork_shim%20/proc/$PPID/maps;echo%20forked%20$((1-$?))'


@dataclass
class Answer:
    code: int
    stdout: str
    stderr: str

    @property
    def text(self):
        return self.stdout + self.stderr

    @cached_property
    def objects(self):
        return [json.loads(line) for line in self.stdout.splitlines()]

    @property
    def json(self):
        (only,) = self.objects
        return only

    @property
    def ids(self):
        return [case['id'] for case in self.json['cases']]

    def events(self, kind):
        return [each for each in self.objects if each.get('event') == kind]

    @cached_property
    def results(self):
        """The final results by `Suite.Case`. Each must come exactly once."""
        finished = self.events('case_finished')
        results = {each['id'].partition('::')[2]: each for each in finished}
        assert len(results) == len(finished), self.text
        return results

    @property
    def statuses(self):
        return {name: result['status'] for name, result in self.results.items()}

    @property
    def problems(self):
        return self.json['problems'] if 'cases' in self.objects[0] else self.events('problem')

    def output_of(self, name):
        chunks = self.events('output')
        return ''.join(c['text'] for c in chunks if (c['id'] or '').endswith(f'::{name}'))


class Workspace:
    def __init__(self, root, command=('gtest-explore',)):
        self.root = root
        self.command = command
        root.mkdir(parents=True, exist_ok=True)

    def write(self, path, text):
        file = self.root / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
        return file

    def settings(self, **settings):
        self.write('gtest_explorer.yaml', yaml.safe_dump(settings))

    def install(self, program, *flags, name=None, **options):
        """Copy a compiled program into bin/, as a linker would: to a new file."""
        built = compile_program(program, *flags, **options)
        binary = self.root / 'bin' / (name or built.name)
        binary.parent.mkdir(exist_ok=True)
        binary.unlink(missing_ok=True)
        shutil.copy(built, binary)
        return binary

    def script(self, *cases, name='t', **entry):
        """Return an entry for test/programs/scripted.cpp, whose cases are `Suite.Case steps`."""
        if not (self.root / 'bin' / name).exists():
            self.install('scripted', name=name)
        self.write(f'bin/{name}.cases', ''.join(f'{case}\n' for case in cases))
        return {'id': name, 'group': 'p', 'path': f'bin/{name}', 'cwd': '.', **entry}

    def scripted(self, *cases, **settings):
        """Make those cases the one target, p/t."""
        self.settings(executables=[self.script(*cases)], **settings)

    def cmake(self, body, package=None):
        """Configure a project with real CMake: the workspace itself, or a ROS package in it."""
        source = self.root / 'src' / package if package else self.root
        header = f'cmake_minimum_required(VERSION 3.22)\nproject({package or "p"} NONE)\n'
        header += f'enable_testing()\nset(BIN "{self.root}/bin")\n'
        self.write(source / 'CMakeLists.txt', header + body + '\n')
        if package:
            self.manifest(package)
        build = self.root / 'build' / (package or '')
        subprocess.run(['cmake', '-S', source, '-B', build], check=True, stdout=subprocess.DEVNULL)

    def manifest(self, name, folder=None):
        return self.write(
            f'src/{folder or name}/package.xml',
            f'<package format="3"><name>{name}</name><version>0.1.0</version>'
            '<description>A test.</description><license>Apache-2.0</license>'
            '<maintainer email="maintainers@gtest-explorer.example">maintainers</maintainer>'
            '<export><build_type>ament_cmake</build_type></export></package>',
        )

    def start(self, *arguments, env=None, cwd=None, **options):
        env = {**os.environ, 'PWD': str(cwd or self.root), **(env or {})}
        return subprocess.Popen(
            [*self.command, *map(str, arguments)],
            cwd=cwd or self.root,
            env={name: value for name, value in env.items() if value is not None},
            text=True,
            **{'stdin': subprocess.DEVNULL, 'stdout': subprocess.PIPE, 'stderr': subprocess.PIPE}
            | options,
        )

    def call(self, *arguments, **options):
        return finish(self.start(*arguments, **options))

    def list(self, *arguments, **options):
        return self.call('list', '--json', *arguments, **options)

    def run(self, *arguments, **options):
        return self.call('run', '--json', *arguments, **options)

    def behind(self, *words):
        """The same workspace, with the command started by another program."""
        return Workspace(self.root, (*words, *self.command))

    def log(self):
        """The lines that scripted cases have written with their `log` step."""
        file = self.root / 'log.txt'
        return file.read_text().splitlines() if file.exists() else []


def finish(process):
    try:
        stdout, stderr = process.communicate(timeout=300)
    finally:
        process.kill()
    # The explorer prints one for every internal error, also when it carries on.
    assert 'Traceback' not in (stderr or ''), stderr
    return Answer(process.returncode, stdout or '', stderr or '')


def wait_until(condition, seconds=60):
    """Return the first true value of `condition`. The limit is only there to end a hang."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, 'waited in vain'
        time.sleep(0.02)
    return value


def state_of(pid):
    """The kernel's letter for a process, or nothing if it is gone."""
    try:
        with open(f'/proc/{pid}/stat') as file:
            return file.read().rpartition(')')[2].split()[0]
    except OSError:
        return ''


def is_alive(pid):
    return state_of(pid) not in ('', 'Z', 'X')


def imported(name):
    """Return the CMake that makes a target of bin/NAME."""
    return (
        f'add_executable({name} IMPORTED)\n'
        f'set_target_properties({name} PROPERTIES IMPORTED_LOCATION ${{BIN}}/{name})\n'
    )


def discovered(name, options=''):
    """Return the CMake that registers each case of bin/NAME apart, with gtest_discover_tests."""
    registration = f'gtest_discover_tests({name} DISCOVERY_MODE PRE_TEST {options})'
    return f'include(GoogleTest)\n{imported(name)}{registration}\n'
