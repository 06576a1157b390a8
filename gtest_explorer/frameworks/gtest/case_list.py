"""Asks a Google Test program for its cases, and finds out whether we can choose among them."""

import re
import sys
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

from gtest_explorer.expressions import expression
from gtest_explorer.frameworks.arguments import with_flags
from gtest_explorer.frameworks.gtest import flags
from gtest_explorer.frameworks.gtest.filters import build_filter
from gtest_explorer.frameworks.gtest.symbols import STOCK_MAIN_SIGNATURE, only_borrows_mocks
from gtest_explorer.frameworks.gtest.xml_files import BadXml, ListedCase, read_case_list
from gtest_explorer.model import CaseList, Command, Target
from gtest_explorer.plain_data import replace
from gtest_explorer.system.elf import contains_any
from gtest_explorer.system.observer import unobserved
from gtest_explorer.system.supervisor import Captured

# A shell or the loader exits with this or more when a program cannot start, or has crashed.
_CANNOT_RUN = 126
_MOST_TRIED_NAMES = 200
# Google Test's own main() sets no filter.
_STOCK_MAIN = expression(r'^Running main\(\) from \S*g(test|mock)_main\.cc', re.MULTILINE)
_NAME_AND_INDEX = expression(r'((?:[A-Za-z_]+/)?[A-Za-z_]+\.[A-Za-z_]+)(?:/(\d+))?')
_NOT_DIGITS = expression(r'\D+')


def list_cases(
    target: Target, plain: Command, folder: Path, run: Callable[[Command], Captured]
) -> CaseList:
    """Return the cases, or None for them if it gives no usable list; and why it must run whole."""
    if only_borrows_mocks(plain):
        return CaseList({'cases': None, 'why_whole': 'it uses Google Mock, but has no TEST'})
    plain = flags.without(plain, ('filter', *flags.OUTPUT_SETTINGS), flags.SHARD_VARIABLES)
    # If main() ignores our flags, this keeps it from running its cases now.
    plain = replace(plain, env={**plain.env, 'GTEST_REPEAT': '0'})

    def ask(command: Command, file: Path) -> Captured:
        listing = ['--gtest_list_tests', f'--gtest_output=xml:{file}']
        return run(replace(command, args=with_flags(command.args, listing)))

    # A registered filter overrides a default that main() sets, so this must too.
    everything = {'filter': '*'} if target.filters else {}
    result = ask(
        flags.with_settings(plain, everything, None, keep_arguments=False), folder / 'all.xml'
    )
    try:
        cases = read_case_list(folder / 'all.xml', result.output)
    except BadXml as error:
        if result.code is None or not 0 <= result.code < _CANNOT_RUN:
            detail = f', and {error}' if result.code is not None else ''
            return CaseList(None, f'{result.ending}{detail}', result.output)
        why = f'when asked for its cases, it {result.ending}, and {error}'
        return CaseList({'cases': None, 'why_whole': why}, is_lasting=result.code == 0)
    content: dict[str, Any] = {'cases': _with_shared_texts(cases), 'why_whole': ''}
    if result.code != 0 and not cases:  # No run would show that it fails.
        return CaseList(None, result.ending, result.output)
    if result.code != 0 or not cases:
        return CaseList(
            content, result.ending if result.code != 0 else '', result.output, result.code == 0
        )

    names = _names(cases)
    if _STOCK_MAIN.search(result.output) and _are_as_written(names):
        return CaseList(content)
    # Choose some cases as a run would, and see whether it obeys.
    chosen = _names_to_try(names)
    filter_ = build_filter(chosen, names)
    keep_arguments = flags.has_own_arguments(plain)
    steered = flags.with_settings(
        plain, {'filter': filter_.text}, folder, keep_arguments=keep_arguments
    )
    again = unobserved(lambda: ask(steered, folder / 'some.xml'))
    try:
        answered = set(_names(read_case_list(folder / 'some.xml', again.output)))
    except BadXml:
        return CaseList(content | {'why_whole': 'it cannot be given a filter'}, is_lasting=False)
    if not answered.issuperset(chosen):
        content = {'cases': None, 'why_whole': 'the names of its cases change at each start'}
    elif answered - set(chosen) - filter_.extras:
        content['why_whole'] = 'its main() sets a filter of its own'
    return CaseList(content)


def can_defer(target: Target, plain: Command) -> bool:
    """Google Test's own main() takes our flags, and has no say in the choice of cases."""
    is_sharded = not plain.env.keys().isdisjoint(flags.SHARD_VARIABLES)
    return not is_sharded and contains_any(plain.program, [STOCK_MAIN_SIGNATURE])


def cases_in_report(report: Path, printed: str) -> CaseList | None:
    """Return the list in the report of a whole run. Before 1.12, that lacks the cases' places."""
    try:
        cases = read_case_list(report, '')
    except BadXml:
        return None
    if not (
        cases and all(case.file and case.name for case in cases) and _STOCK_MAIN.search(printed)
    ):
        return None
    return CaseList({'cases': _with_shared_texts(cases), 'why_whole': ''})


def _with_shared_texts(cases: list[ListedCase]) -> list[tuple[str, str, str, int]]:
    """The memo stores and loads a text once if it is one object, and most cases share a file."""
    return [(suite, name, sys.intern(file), line) for suite, name, file, line in cases]


def _names(cases: list[ListedCase]) -> list[str]:
    return list(dict.fromkeys(f'{case.suite}.{case.name}' for case in cases))


def _are_as_written(names: list[str]) -> bool:
    """Return whether no name holds a value, such as an address, that may change at each start."""
    counts = Counter[str]()
    for name in names:
        match = _NAME_AND_INDEX.fullmatch(name)
        if not match or match[2] not in (None, str(counts[match[1]])):
            return False
        counts[match[1]] += 1
    return True


def _names_to_try(names: list[str]) -> list[str]:
    """Return some names, but not all of several. Those with digits change most often."""
    by_digits = sorted(names, key=lambda name: len(_NOT_DIGITS.sub('', name)), reverse=True)
    return by_digits[: max(1, min(len(names) - 1, _MOST_TRIED_NAMES))]
