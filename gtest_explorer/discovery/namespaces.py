"""Adds C++ namespaces to a target's cases, from the symbols of its binary."""

import os

from gtest_explorer import frameworks
from gtest_explorer.inputs.memo import Answer, Memo
from gtest_explorer.model import Target
from gtest_explorer.plain_data import replace
from gtest_explorer.system.supervisor import Supervisor

_NM_SECONDS = 120


def with_namespaces(target: Target, supervisor: Supervisor, memo: Memo) -> Target:
    """Return the target with its cases' namespaces. Without symbols or nm, they stay unknown."""
    program, framework = target.command.program, frameworks.of(target)

    def read() -> Answer:
        with supervisor.scratch() as folder, (folder / 'symbols').open('w+b') as symbols:
            argv = ['nm', '--demangle', '--defined-only', program]
            result = supervisor.capture(argv, '/', os.environ, _NM_SECONDS, stdout=symbols)
            symbols.seek(0)
            return Answer(framework.read_namespaces(symbols), result.code == 0)

    known = memo.recall(('namespaces', program), read).value
    cases = tuple(replace(c, namespace=framework.namespace_of(c, known)) for c in target.cases)
    return replace(target, cases=cases)
