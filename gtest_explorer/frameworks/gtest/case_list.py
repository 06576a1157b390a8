"""Asks a Google Test program for its cases, and picks those that are registered."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from gtest_explorer.frameworks.gtest.filters import lookalikes, union_matcher
from gtest_explorer.frameworks.gtest.flags import (
    ALSO_RUN_DISABLED,
    RunFiles,
    is_disabled,
    with_flags,
)
from gtest_explorer.frameworks.gtest.xml_files import BadXml, read_case_list
from gtest_explorer.frameworks.protocol import CaseList
from gtest_explorer.ids import case_id
from gtest_explorer.model import Case, Command, Target
from gtest_explorer.system.sources import locate
from gtest_explorer.system.supervisor import Captured


def list_cases(
    target: Target, plain: Command, folder: Path, run: Callable[[Command], Captured]
) -> CaseList:
    files = RunFiles(folder)
    # A registered filter overrides a default that main() sets, so this must too.
    flags = ['--gtest_list_tests', *files.flags('*' if target.filters else None, plain)]
    result = run(replace(plain, args=with_flags(plain.args, flags)))
    try:
        cases = read_case_list(files.report, result.output)
    except BadXml as error:
        detail = f', and {error}' if result.code is not None else ''
        return CaseList(None, f'{result.ending}{detail}', result.output)
    return CaseList(list(map(list, cases)), result.ending if result.code else '', result.output)


def with_cases(target: Target, content: Any) -> Target:
    where: Callable[[str], str] = cache(lambda file: locate(file, target.sources))
    is_filtered = bool(target.filters or target.disabled_filters)
    registered, turned_off = map(union_matcher, (target.filters, target.disabled_filters))
    runs_disabled = ALSO_RUN_DISABLED in target.command.args
    cases: dict[str, Case] = {}
    unregistered = []
    for suite, name, file, line in content:
        full_name = f'{suite}.{name}'
        disabled = not runs_disabled and is_disabled(suite, name)
        reason = ''
        if is_filtered and not registered(full_name):
            if not turned_off(full_name):
                unregistered.append(full_name)
                continue
            reason = '' if disabled else 'disabled in CTest'
        if full_name not in cases:
            file, id_ = where(file), case_id(target.id, full_name)
            cases[full_name] = Case(
                id_, target.id, suite, name, file, line if file else 0, disabled, reason
            )
    binary = replace(
        target.binary,
        unregistered=tuple(unregistered),
        lookalikes=lookalikes([*cases, *unregistered]),
    )
    return replace(target, cases=tuple(cases.values()), binary=binary)
