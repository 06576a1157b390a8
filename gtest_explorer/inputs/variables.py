"""Decides which variables count as inputs. No call shows which of them a process has read."""

import os
import re
from collections.abc import Collection, Mapping
from fnmatch import fnmatchcase
from functools import cache

from gtest_explorer.expressions import expression

# For a shared cache. No process of ours gets it.
CREDENTIALS_VARIABLE = 'GTEST_EXPLORER_CACHE_AUTH'
# These name a terminal, a session or the caller, and differ between two shells of one person.
_OF_A_SHELL = expression(
    r"""
    _ | (OLD)?PWD | SHLVL | WINDOWID | COLUMNS | LINES | STY | NO_COLOR | (COLOR)?TERM
    | (TERM|TERMINATOR|GNOME_TERMINAL|KITTY|KONSOLE|VSCODE|XDG_SESSION|COMP|WT)_\w+ | TMUX\w*
    | SSH_(CLIENT|CONNECTION|TTY) | COLCON(_LOG_PATH)? | GTEST_EXPLORER_(PROCESS|CACHE_AUTH)
    | PYTEST_CURRENT_TEST
    """,
    re.VERBOSE,
)
# These differ between two logins, or two CI jobs on one commit or the next.
_OF_A_JOB = expression(
    r"""
    HOSTNAME | SSH_(AUTH_SOCK|AGENT_PID) | SESSION_MANAGER | INVOCATION_ID | JOURNAL_STREAM
    | SYSTEMD_EXEC_PID | SLURM_\w+
    | GITHUB_(?!ACTIONS$|WORKSPACE$)\w+ | ACTIONS_\w+ | RUNNER_(NAME|TRACKING_ID)
    | CI_(JOB|PIPELINE|COMMIT|RUNNER|CONCURRENT|MERGE_REQUEST|NODE|REGISTRY|DEPENDENCY_PROXY)_\w+
    | CI_(REPOSITORY_URL|OPEN_MERGE_REQUESTS) | GITLAB_USER_\w+
    | BUILD_(ID|NUMBER|TAG|URL|DISPLAY_NAME) | RUN_\w*DISPLAY_URL | EXECUTOR_NUMBER
    | (JENKINS|HUDSON)_\w*COOKIE | GIT_\w*COMMIT
    """,
    re.VERBOSE,
)


def steady(env: Mapping[str, str]) -> dict[str, str]:
    """Return the environment without the variables that differ from shell to shell."""
    return {name: value for name, value in env.items() if not _is_of_a_shell(name)}


def counted(
    env: Mapping[str, str], ignored: tuple[str, ...], chosen: Collection[str]
) -> dict[str, str]:
    """Return the variables of a test whose pass is remembered.

    `ignored` has the user's globs. Only the caller's own values are dropped, and none of `chosen`.
    """
    return {
        name: value
        for name, value in env.items()
        if _counts(name, ignored) or name in chosen or os.environ.get(name) != value
    }


@cache
def _is_of_a_shell(name: str) -> bool:
    return bool(_OF_A_SHELL.fullmatch(name))


@cache
def _counts(name: str, ignored: tuple[str, ...]) -> bool:
    is_ignored = any(fnmatchcase(name, each) for each in ignored)
    return not (is_ignored or _is_of_a_shell(name) or _OF_A_JOB.fullmatch(name))
