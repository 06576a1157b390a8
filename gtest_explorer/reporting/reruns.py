"""The command that runs a case again in the way in which it ran."""

import re
from typing import NamedTuple

from gtest_explorer import frameworks
from gtest_explorer.ids import Id
from gtest_explorer.invocations import as_pattern, command_line, seed_in_round
from gtest_explorer.results import CaseResult, Invocation


class Reruns(NamedTuple):
    invocation: Invocation
    # The flags that lead to the workspace or the server.
    place: tuple[str, ...] = ()

    def command(self, result: CaseResult) -> str:
        invocation, id_ = self.invocation, Id.parse(result.id)
        words = [as_pattern(result.id)]
        if invocation.seed:  # Only the same cases in the same order would fail alike.
            narrowed = [*invocation.selected, '--regex', f'^{re.escape(id_.target_id)}::']
            words = [*invocation.selected] if '--regex' in invocation.selected else narrowed
            words = words if invocation.selected else [id_.target_id]
            words += ['--shuffle', str(seed_in_round(invocation.seed, result.round))]
        words += [*self.place, *invocation.repeated]
        words += ['--run-disabled'] * frameworks.is_disabled_by_name(id_.name)
        return command_line('run', *words)
