"""What is known about each case: its last verdict, whether it runs, and what it printed."""

from collections.abc import Iterable
from typing import NamedTuple

from gtest_explorer.ids import target_of
from gtest_explorer.model import Case, Problem
from gtest_explorer.results import BAD_STATUSES, FLAKY_LETTER, CaseHistory, CaseResult, Status
from gtest_explorer.text import KEPT_OUTPUT, BoundedText

# A state is a status, or one of three more. A group shows the first that one of its cases has.
STATES = (
    *('running', 'crashed', 'timed_out', 'failed', 'errored'),
    *('cancelled', 'not_run', 'flaky', 'passed', 'skipped'),
)
BAD_STATES = frozenset(status.value for status in BAD_STATUSES)
_STATE_OF_STATUS = {status: status.value for status in Status}
_MOST_OUTPUTS = 500


class Verdict(NamedTuple):
    state: str
    duration: float = 0.0
    run_id: str = ''


_NOT_RUN, _DISABLED, _RUNNING = Verdict('not_run'), Verdict('skipped'), Verdict('running')


def state_of(result: CaseResult) -> str:
    return 'flaky' if result.flaky else _STATE_OF_STATUS[result.status]


def state_words(state: str) -> str:
    return state.replace('_', ' ')


def remembered(cases: Iterable[CaseHistory]) -> dict[str, Verdict]:
    def state(case: CaseHistory) -> str:
        is_flaky = case.status.value == 'passed' and case.recent.endswith(FLAKY_LETTER)
        return 'flaky' if is_flaky else case.status.value

    return {case.id: Verdict(state(case), case.duration, case.run_id) for case in cases}


class Board:
    def __init__(self) -> None:
        self.verdicts: dict[str, Verdict] = {}
        self.running: set[str] = set()
        # By subject: the run that had problems with it, and those problems.
        self.troubles: dict[str, tuple[str, list[Problem]]] = {}
        # By case or target: the run that printed last, and its text.
        self._outputs: dict[str, tuple[str, BoundedText]] = {}

    def verdict(self, case: Case) -> Verdict:
        if case.id in self.running:
            return _RUNNING
        never_runs = case.disabled or case.skip_reason
        return self.verdicts.get(case.id) or (_DISABLED if never_runs else _NOT_RUN)

    def record(self, run_id: str, results: list[CaseResult]) -> None:
        for result in results:
            earlier = self.verdicts.get(result.id)
            # Within one run, a bad verdict outlasts the passes of later rounds.
            if not (earlier and earlier.run_id == run_id and earlier.state in BAD_STATES):
                self.verdicts[result.id] = Verdict(state_of(result), result.duration, run_id)
            self.running.discard(result.id)
        if self.troubles:
            for target in {target_of(result.id) for result in results} & self.troubles.keys():
                if self.troubles[target][0] != run_id:
                    del self.troubles[target]

    def add_problem(self, run_id: str, problem: Problem) -> None:
        if self.troubles.get(problem.subject, ('',))[0] != run_id:
            self.troubles[problem.subject] = run_id, []
        self.troubles[problem.subject][1].append(problem)

    def add_output(self, run_id: str, source: str, text: str) -> bool:
        """Return whether this is the source's first text in that run."""
        earlier_run, output = self._outputs.pop(source, ('', None))
        is_first = output is None or earlier_run != run_id
        if output is None or is_first:
            output = BoundedText(KEPT_OUTPUT)
        output.add(text)
        self._outputs[source] = run_id, output
        if len(self._outputs) > _MOST_OUTPUTS:
            del self._outputs[next(iter(self._outputs))]
        return is_first

    def output(self, source: str, run_id: str = '') -> str:
        """What it printed last, if that was in the given run."""
        printed_in, output = self._outputs.get(source, ('', None))
        return output.text if output and run_id in ('', printed_in) else ''
