"""Asks git which files of a repository have changed."""

import os
import re
import subprocess
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from gtest_explorer.errors import ExplorerError
from gtest_explorer.system.files import text_of

# A hook of git sets these, and they would lead every call to its own repository.
_PLACES = ('GIT_DIR', 'GIT_WORK_TREE', 'GIT_INDEX_FILE', 'GIT_PREFIX', 'GIT_COMMON_DIR')


class GitError(ExplorerError):
    pass


def repository_of(folder: str) -> str:
    """Return the top folder of the repository that holds a real path, or nothing."""
    above = (Path(folder), *Path(folder).parents)
    return next((str(each) for each in above if os.path.lexists(each / '.git')), '')


def merge_base(repository: str, reference: str) -> str:
    """Return the last commit that HEAD shares with `reference`. Raise GitError if none."""
    return _git(repository, 'merge-base', '--end-of-options', reference, 'HEAD').strip()


def changed_files(repository: str, commit: str) -> list[str]:
    """Return what differs from a commit, and what is untracked. A rename gives both names.

    A submodule with any change in it is one path.
    """
    options = ('--name-only', '-z', '--no-renames', '--no-relative', '--ignore-submodules=none')
    names = _git(repository, 'diff', *options, commit, '--')
    names += _git(repository, 'ls-files', '-z', '--others', '--exclude-standard')
    return [os.path.join(repository, name) for name in names.split('\0') if name]


def ignored(repository: str, paths: Collection[str]) -> set[str]:
    """Return the paths among these that git ignores."""
    names = _git(repository, 'check-ignore', '-z', '--stdin', given='\0'.join(paths), codes=(0, 1))
    return set(names.split('\0')) - {''}


def _git(repository: str, *words: str, given: str = '', codes: Collection[int] = (0,)) -> str:
    env = {name: value for name, value in os.environ.items() if name not in _PLACES}
    try:
        done = subprocess.run(
            ['git', '--no-optional-locks', *words],
            cwd=repository,
            env=env,
            input=os.fsencode(given),
            capture_output=True,
        )
    except OSError as error:
        raise GitError(f'cannot run git: {error.strerror}') from None
    if done.returncode not in codes:
        said = os.fsdecode(done.stderr).strip().partition('\n')[0].removeprefix('fatal: ')
        raise GitError(said or f'`git {words[0]}` found nothing')
    return os.fsdecode(done.stdout)


def head_of(repository: str) -> str:
    """Return the commit that is checked out, or nothing. Starting git would double a short run."""
    with suppress(OSError):
        own = Path(repository, '.git')
        own = (
            Path(repository, own.read_text().partition(': ')[2].strip()) if own.is_file() else own
        )
        head = (own / 'HEAD').read_text().strip()
        if not head.startswith('ref: '):
            return head
        common, name = own / text_of(f'{own}/commondir').strip(), head.removeprefix('ref: ')
        packed = re.findall(rf'(?m)^(\w+) {re.escape(name)}$', text_of(f'{common}/packed-refs'))
        return text_of(f'{common}/{name}').strip() or ''.join(packed)
    return ''
