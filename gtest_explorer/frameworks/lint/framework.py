"""ament's linters. Each registration is one case, and each finding a failure of it."""

import os
import re
from collections.abc import Collection, Sequence

from gtest_explorer.expressions import expression
from gtest_explorer.frameworks.junit_files import InnerResult
from gtest_explorer.frameworks.whole_runs import WholeFramework, plain_failure
from gtest_explorer.model import Target
from gtest_explorer.results import Failure

# Most name a finding `RULE (FILE:LINE)`. The others name it after its file.
_RULE_AND_PLACE = expression(r'(.*?) \((.+?):(\d+)\b.*\)', re.DOTALL)
# In a diff, or in a message such as xmllint's.
_LINE_IN_MESSAGE = expression(r'(?:^@@ -|\.\w+:)(\d+)', re.MULTILINE)


class Linter(WholeFramework):
    name = 'lint'
    why_whole = 'it is a linter'
    source_suffixes: tuple[str, ...] = ('',)
    needs_build = False

    def is_declared(self, labels: Collection[str], arguments: Sequence[str], result: str) -> bool:
        return 'linter' in labels

    def failure_of(self, inner: InnerResult, target: Target) -> Failure:
        if match := _RULE_AND_PLACE.fullmatch(inner.name):
            file, line, message = match[2], int(match[3]), f'{match[1]}: {inner.message}'
        else:
            match = _LINE_IN_MESSAGE.search(inner.message)
            file, line, message = inner.name, int(match[1]) if match else 1, inner.message
        path = os.path.normpath(os.path.join(target.command.cwd, file))
        return (
            Failure(path, line, message) if os.path.isfile(path) else plain_failure(inner, target)
        )
