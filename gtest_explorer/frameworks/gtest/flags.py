"""Google Test's command line and environment variables."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from gtest_explorer.model import Command
from gtest_explorer.system.elf import contains_any, linked_libraries

ALSO_RUN_DISABLED = '--gtest_also_run_disabled_tests'
# Well below the 128 KiB that Linux allows for one argument.
_MAX_FILTER_ARGUMENT = 64 * 1024
# These choose cases or shape the output, which is the explorer's job.
_OUR_FLAGS = ('filter', 'output', 'color', 'brief', 'fail_fast', 'print_time', 'list_tests')
VARIABLES = frozenset(
    {f'GTEST_{flag.upper()}' for flag in _OUR_FLAGS}
    | {
        'GTEST_ALSO_RUN_DISABLED_TESTS',
        'GTEST_BREAK_ON_FAILURE',
        'GTEST_FAIL_IF_NO_TEST_SELECTED',
        'GTEST_FLAGFILE',
        'GTEST_RANDOM_SEED',
        'GTEST_REPEAT',
        'GTEST_SHARD_INDEX',
        'GTEST_SHARD_STATUS_FILE',
        'GTEST_SHUFFLE',
        'GTEST_STREAM_RESULT_TO',
        'GTEST_THROW_ON_FAILURE',
        'GTEST_TOTAL_SHARDS',
        'TESTBRIDGE_TEST_ONLY',
        'TESTBRIDGE_TEST_RUNNER_FAIL_FAST',
        'TEST_PREMATURE_EXIT_FILE',
        'TEST_WARNINGS_OUTPUT_FILE',
        'XML_OUTPUT_FILE',
    }
)


def split_arguments(arguments: Iterable[str]) -> tuple[tuple[str, ...], str | None]:
    """Return the arguments that every run keeps, and the filter among the others."""
    kept = []
    filter_ = None
    for argument in arguments:
        name, _, value = argument.partition('=')
        if name == '--gtest_filter':
            filter_ = value
        elif name not in (f'--gtest_{flag}' for flag in _OUR_FLAGS):
            kept.append(argument)
    return tuple(kept), filter_


def with_flags(arguments: Iterable[str], flags: Iterable[str]) -> tuple[str, ...]:
    """Add flags last, so that they win, but before a `--` or `--ros-args` section."""
    given = list(arguments)
    end = next((i for i, each in enumerate(given) if each in ('--', '--ros-args')), len(given))
    return (*given[:end], *flags, *given[end:])


def is_disabled(suite: str, name: str) -> bool:
    return 'DISABLED_' in suite + name and '/DISABLED_' in f'/{suite}\n/{name}'


@dataclass(frozen=True)
class RunFiles:
    """The files through which one process is told what to run, and tells what it did."""

    folder: Path

    @property
    def report(self) -> Path:
        return self.folder / 'report.xml'

    @property
    def unfinished(self) -> Path:
        """Exists from the start of RUN_ALL_TESTS until its normal end."""
        return self.folder / 'unfinished'

    @property
    def variables(self) -> dict[str, str]:
        return {'TEST_PREMATURE_EXIT_FILE': str(self.unfinished)}

    def flags(self, filter_: str | None, command: Command) -> list[str]:
        flags = [f'--gtest_output=xml:{self.report}']
        if filter_ is None:
            return flags
        flag = f'--gtest_filter={filter_}'
        if len(flag.encode()) > _MAX_FILTER_ARGUMENT:
            flag_file = self.folder / 'flags'
            flag_file.write_text(f'{flag}\n', encoding='utf-8')
            flag = f'--{"" if _uses_abseil(command) else "gtest_"}flagfile={flag_file}'
        return [*flags, flag]


def _uses_abseil(command: Command) -> bool:
    """Return whether Abseil parses the flags. Only then does a binary hold their help texts."""
    libraries, _ = linked_libraries(command.program, command.cwd, command.env)
    help_text = [b'A colon-separated list of glob (not regex) patterns']
    return any(contains_any(file, help_text) for file in (command.program, *libraries))
