"""Remembers what each target read when it last passed, for --changed and --watch."""

import os
from collections.abc import Iterable, Mapping

from gtest_explorer.events import TargetWatched
from gtest_explorer.inputs.contents import Inputs
from gtest_explorer.inputs.environments import command_of
from gtest_explorer.inputs.memo import Memo
from gtest_explorer.model import Target
from gtest_explorer.options import RunOptions
from gtest_explorer.system.files import digest, stamp


def inputs_of_test(records: bytes, root: str) -> Inputs:
    """Let each file of the workspace count by content, as an idle build may touch it."""
    return Inputs.of(records, lambda file: file.path.startswith(root))


def manner_of(target: Target, options: RunOptions) -> str:
    """Return what changes with the way in which a target runs, or with its program."""
    flags = options.run_disabled, options.wrapper, options.test_arguments, options.env
    program = stamp(target.command.program)
    return digest(target.settings_fingerprint, target.binary.cases_digest, program, flags)


def keep_pass(memo: Memo, target: Target, manner: str, seen: TargetWatched) -> None:
    if seen.has_passed and seen.inputs is not None:
        left = set(filter(os.path.lexists, seen.written))
        inputs = inputs_of_test(seen.inputs, memo.root)
        memo.store(('pass', target.id), command_of(target).env, (manner, left), inputs)


def unchanged_among(
    targets: Iterable[Target],
    memos: Mapping[str, Memo],
    passed_as: Mapping[str, str],
    options: RunOptions,
) -> set[str]:
    """Return the ids of the targets whose last run was a pass, and would read the same again."""
    same, rewritten = {}, set[str]()
    for target in targets:
        if entry := memos[target.workspace].load(('pass', target.id), command_of(target).env):
            (manner, left), inputs = entry
            is_alike = manner == passed_as.get(target.id) == manner_of(target, options)
            if is_alike and not any(inputs.changes()):
                same[target.id] = inputs.records, left
            else:
                rewritten |= left
    # A test that runs again may leave another file for one that would not.
    while rewritten:
        names = [os.fsencode(path) + b'\0' for path in rewritten]
        readers = [id_ for id_, (records, _) in same.items() if any(n in records for n in names)]
        rewritten = {path for id_ in readers for path in same.pop(id_)[1]}
    return set(same)
