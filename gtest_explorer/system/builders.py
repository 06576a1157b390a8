"""Sees whether some other process is building a workspace."""

import os
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from gtest_explorer.system.descendants import has_mark, process_info
from gtest_explorer.system.files import is_within

_TOOLS = ('make', 'gmake', 'ninja', 'ninja-build', 'cmake')


def running_build(roots: Collection[str], build_folders: Collection[str], our_mark: str) -> str:
    """Return the name and process id of a tool that is at work there, or nothing.

    A tool that one of our own tests has started does not count.
    """
    # A makefile may have started us.
    ours, info = set(), process_info(os.getpid())
    while info:
        ours.add(str(info.pid))
        info = process_info(info.parent)
    for pid in filter(str.isdigit, set(os.listdir('/proc')) - ours):
        with suppress(OSError):  # It has ended, or is another user's.
            words = os.fsdecode(Path(f'/proc/{pid}/cmdline').read_bytes()).split('\0')
            tool = _tool_at_work(pid, words, roots, build_folders)
            if tool and not has_mark(int(pid), our_mark):
                return f'{tool}, process {pid}'
    return ''


def _tool_at_work(
    pid: str, words: list[str], roots: Collection[str], build_folders: Collection[str]
) -> str:
    # An interpreter may come first.
    names = [os.path.basename(word) for word in words[:3]]
    is_colcon = 'colcon' in names and 'build' in words and not {'gtest-explore', 'test'} & {*words}
    if not (is_colcon or names[0] in _TOOLS):
        return ''
    cwd = os.readlink(f'/proc/{pid}/cwd')
    places = [cwd, *(os.path.realpath(os.path.join(cwd, w.removeprefix('-B'))) for w in words[1:])]
    if is_colcon and cwd in roots:
        return 'colcon'
    if any(is_within(place, folder) for place in places for folder in build_folders):
        return 'colcon' if is_colcon else names[0]
    return ''
