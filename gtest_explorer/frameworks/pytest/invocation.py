"""The command of a Python test process, and the records that it leaves."""

import json
import os
import shlex
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from gtest_explorer.events import Event
from gtest_explorer.expressions import expression
from gtest_explorer.frameworks.case_reports import ReportingTrace
from gtest_explorer.frameworks.evidence import Evidence
from gtest_explorer.frameworks.named_cases import ListedCase, chosen_names
from gtest_explorer.frameworks.pytest.inside.gtest_explorer_agent import records
from gtest_explorer.jobs import Ending, Job
from gtest_explorer.model import Command
from gtest_explorer.options import DebugOptions
from gtest_explorer.plain_data import replace
from gtest_explorer.results import Failure, Status
from gtest_explorer.system.files import bytecode_directory
from gtest_explorer.text import shorten

AGENT = 'gtest_explorer_agent'
UNITTEST = ('-m', 'unittest')
LAUNCH_TEST = ('-m', 'launch_testing.launch_test')
_OWN_MODULES: dict[tuple[str, ...], str] = {
    UNITTEST: f'{AGENT}.suites',
    LAUNCH_TEST: f'{AGENT}.launch_test',
}
_AGENT_PATH = str(Path(__file__).with_name('inside'))
_STACKS_SECONDS = 0.2
_RUNNERS = expression(rf'/(_pytest|pytest|pluggy|unittest|{AGENT})/|<frozen runpy>|/runpy.py')
_MAX_MESSAGE = 16 * 1024


def with_agent(plain: Command, folder: Path) -> Command:
    """Let the process import our agent, and keep it from writing to the source tree."""
    path = os.pathsep.join(filter(None, (plain.env.get('PYTHONPATH'), _AGENT_PATH)))
    env = {
        'PYTHONPATH': path,
        'PYTHONDONTWRITEBYTECODE': '1',
        'COVERAGE_FILE': str(folder / 'coverage'),
    }
    return replace(plain, env={**plain.env, **env})


def steered(plain: Command, folder: Path, *flags: str, **request: Any) -> Command:
    """Return the command with the agent in it. The agent gets `request`, and pytest `flags`."""
    (folder / records.REQUEST).write_text(json.dumps({**request, 'bytecode': _bytecode_folder()}))
    command = with_agent(plain, folder)
    env = {**command.env, records.FOLDER_VARIABLE: str(folder)}
    if module := _OWN_MODULES.get(plain.args[:2]):
        return replace(command, args=('-m', module, *plain.args[2:]), env=env)
    cache = f'cache_dir={folder}/cache'
    own = ['-p', f'{AGENT}.plugin', '-o', cache, '--no-header', '--color=no']
    # Not as arguments, since a test may read sys.argv. colcon does the same.
    own += '--tb=short', '--continue-on-collection-errors', *flags
    env['PYTEST_ADDOPTS'] = f'{env.get("PYTEST_ADDOPTS", "")} {shlex.join(own)}'
    arguments = tuple(cache if each.startswith('cache_dir=') else each for each in plain.args)
    return replace(command, args=arguments, env=env)


def pytest_server(command: Command) -> Command | None:
    """Return the command of the agent's fork server, if this one is a plain `python -m pytest`."""
    is_unbuffered = command.args[:1] == ('-u',)
    if command.args[is_unbuffered:][:2] != ('-m', 'pytest') or not os.path.isabs(command.program):
        return None
    # colcon and CMake have different names for one interpreter.
    program = os.path.join(os.path.dirname(command.program), 'python3')
    if os.path.realpath(program) != os.path.realpath(command.program):
        program = command.program
    env = {name: value for name, value in command.env.items() if name != 'PYTHONPATH'}
    env |= {'PYTHONUNBUFFERED': '1'} if is_unbuffered else {}
    script = f'{_AGENT_PATH}/{AGENT}/fork_server.py'
    return Command(program, ('-S', script), '/', env)


def _bytecode_folder() -> str:
    """Return where the agent may keep bytecode, if anywhere."""
    with suppress(OSError):
        (folder := bytecode_directory()).mkdir(0o700, parents=True, exist_ok=True)
        return str(folder)
    return ''


def request_of(job: Job) -> dict[str, Any]:
    names = chosen_names(job)
    # A mapping, since JSON has no sets.
    return {
        'names': None if names is None else dict.fromkeys(names),
        'variants': {case.name: case.variant for case in job.cases if case.variant},
        'seed': job.policy.shuffle_seed,
    }


def node_request(options: DebugOptions) -> dict[str, Any]:
    """Return what makes the agent run a node under gdb."""
    first = ['-ex', 'break main'] * options.break_at_start + [
        '-ex',
        'run',
    ] * options.starts_at_once
    return {'node': options.node, 'debugger': [options.debugger, *first, *options.arguments]}


def listed_cases(folder: Path, *, may_lint: bool = False) -> list[ListedCase]:
    return [
        ListedCase(
            *(each['name'], each['file'], each['line']),
            kind='lint' if each.get('is_linter') and may_lint else '',
            variant=each.get('variant', ''),
            together=each.get('together', ''),
        )
        for each in RecordFile(folder).unread()
        if each['event'] == 'case'
    ]


def stacks_of_agent(pids: Iterable[int], folder: Path) -> str:
    """Return the Python stacks of the process that has our agent, if it is among those."""
    for pid in pids:
        if (file := folder / f'{records.STACKS}{pid}').exists():
            with suppress(OSError):
                os.kill(pid, records.STACKS_SIGNAL)
                time.sleep(_STACKS_SECONDS)
                lines = file.read_text(errors='replace').splitlines()
                return '\n'.join(each for each in lines if each and not _RUNNERS.search(each))
    return ''


class RecordFile:
    """Reads the agent's records while the file grows."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / records.RECORDS
        self._offset = 0

    def unread(self) -> Iterator[dict[str, Any]]:
        if self._path.exists():
            with self._path.open('rb') as file:
                file.seek(self._offset)
                while (line := file.readline()).endswith(b'\n'):
                    self._offset += len(line)
                    yield json.loads(line)


class _RecordTrace(ReportingTrace):
    def __init__(self, job: Job, folder: Path) -> None:
        super().__init__(job)
        self._file = RecordFile(folder)

    def close(self) -> list[Event]:
        self.catch_up()
        return super().close()

    def catch_up(self) -> None:
        for record in self._file.unread():
            self._take_record(record)

    def _take(self, text: str) -> None:
        for index, piece in enumerate(text.split(records.TICK)):
            if index and (record := next(self._file.unread(), None)):
                self._take_record(record)
            if piece:
                self._add_text(piece)

    def _take_record(self, record: dict[str, Any]) -> None:
        match record['event']:
            case 'begin':
                self.has_begun = True
            case 'start':
                self.begin(record['name'])
            case 'end':
                if output := record.get('output'):
                    self._add_text(output)
                for failure in _failures_in(record):
                    self.fail(failure)
                self.end(
                    Status(record['status']), record.get('reason', ''), record.get('attempts', 1)
                )
            case 'settle':
                status, reason = Status(record['status']), record.get('reason', '')
                for name in record['names']:
                    self.settle(name, status, reason, _failures_in(record))
            case 'more_output':
                for name in self.cases.keys() & record['names']:
                    self.cases[name].output += record['output']
            case 'new_launch':
                self.begin_launch()
            case 'launch_ended':
                self.add_launch_time(record['names'], record['seconds'])
            case 'node_ended':
                self.note_node_ending(record['node'], record['code'])
            case 'problem':
                self.problems.append(record['message'])
            case 'finish':
                self.has_finished = True
                self.abandoned.update(record['abandoned'])


def _failures_in(record: dict[str, Any]) -> list[Failure]:
    told = record.get('failures', ())
    return [Failure(file, line, shorten(text.strip(), _MAX_MESSAGE)) for file, line, text in told]


class PythonMonitor:
    def __init__(self, job: Job, folder: Path) -> None:
        self._job = job
        self._folder = folder
        self.trace = _RecordTrace(job, folder)

    def command(self, plain: Command) -> Command:
        return steered(plain, self._folder, ticks=True, is_brief=True, **request_of(self._job))

    def finish(self, ending: Ending) -> Evidence:
        self.trace.catch_up()  # Under a debugger, nothing has fed the trace.
        # pytest exits with 5 if the only chosen module skips itself.
        return self.trace.evidence(self._job, ending, all_skipped_code=5)
