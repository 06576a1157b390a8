"""Google Test's settings, which it takes as flags and as environment variables."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from gtest_explorer.frameworks.arguments import with_flags
from gtest_explorer.model import Command
from gtest_explorer.plain_data import replace
from gtest_explorer.system.elf import contains_any, linked_libraries

_PREFIX = '--gtest_'
ALSO_RUN_DISABLED = f'{_PREFIX}also_run_disabled_tests'
# Well below the 128 KiB that Linux allows for one argument or variable.
_MAX_FILTER_BYTES = 64 * 1024
# These shape the output or end the run early, which is the explorer's job.
OUTPUT_SETTINGS = ('color', 'brief', 'fail_fast', 'print_time', 'list_tests')
SHARD_VARIABLES = ('GTEST_TOTAL_SHARDS', 'GTEST_SHARD_INDEX')
VARIABLES = frozenset(
    {f'GTEST_{name.upper()}' for name in (*OUTPUT_SETTINGS, 'filter', 'output')}
    | {
        *SHARD_VARIABLES,
        'GTEST_ALSO_RUN_DISABLED_TESTS',
        'GTEST_BREAK_ON_FAILURE',
        'GTEST_FAIL_IF_NO_TEST_SELECTED',
        'GTEST_FLAGFILE',
        'GTEST_RANDOM_SEED',
        'GTEST_REPEAT',
        'GTEST_SHARD_STATUS_FILE',
        'GTEST_SHUFFLE',
        'GTEST_STREAM_RESULT_TO',
        'GTEST_THROW_ON_FAILURE',
        'TESTBRIDGE_TEST_ONLY',
        'TESTBRIDGE_TEST_RUNNER_FAIL_FAST',
        'TEST_PREMATURE_EXIT_FILE',
        'TEST_WARNINGS_OUTPUT_FILE',
        'XML_OUTPUT_FILE',
    }
)


def setting_of(argument: str) -> str:
    """Return which setting an argument is the flag for; nothing for the program's own."""
    return argument.partition('=')[0][len(_PREFIX) :] if argument.startswith(_PREFIX) else ''


def without(command: Command, settings: Iterable[str], variables: Iterable[str] = ()) -> Command:
    """Return the command without these settings, in either form, and without these variables."""
    settings = set(settings)
    unwanted = {*variables, *(f'GTEST_{name.upper()}' for name in settings)}
    return replace(
        command,
        args=tuple(each for each in command.args if setting_of(each) not in settings),
        env=command.env
        if unwanted.isdisjoint(command.env)
        else {name: value for name, value in command.env.items() if name not in unwanted},
    )


def with_settings(
    command: Command, settings: Mapping[str, str], folder: Path | None, *, keep_arguments: bool
) -> Command:
    """Return the command with these settings. One that it has a flag for changes in its place.

    The others become flags, or with `keep_arguments`, variables. Those would reach any Google Test
    program that a test starts, so they are for programs that may count or index their arguments.
    """
    settings, flags = dict(settings), []
    if folder and len(settings.get('filter', '').encode()) > _MAX_FILTER_BYTES:
        (folder / 'flags').write_text(f'{_PREFIX}filter={settings.pop("filter")}\n', 'utf-8')
        flags.append(f'{"--" if _uses_abseil(command) else _PREFIX}flagfile={folder}/flags')
    present = list(map(setting_of, command.args))
    args = [
        f'{_PREFIX}{name}={settings[name]}' if name in settings else each
        for name, each in zip(present, command.args, strict=True)
    ]
    added = {name: settings[name] for name in settings if name not in present}
    env = dict(command.env)
    if keep_arguments:
        env |= {f'GTEST_{name.upper()}': value for name, value in added.items()}
    else:
        flags += [f'{_PREFIX}{name}={value}' for name, value in added.items()]
    return replace(command, args=with_flags(args, flags), env=env)


def has_own_arguments(command: Command) -> bool:
    return not all(map(setting_of, command.args))


def is_disabled(suite: str, name: str) -> bool:
    return 'DISABLED_' in suite + name and '/DISABLED_' in f'/{suite}\n/{name}'


def _uses_abseil(command: Command) -> bool:
    """Return whether Abseil parses the flags. Only then does a binary hold their help texts."""
    libraries, _ = linked_libraries(command.program, command.cwd, command.env)
    help_text = [b'A colon-separated list of glob (not regex) patterns']
    return any(contains_any(file, help_text) for file in (command.program, *libraries))
