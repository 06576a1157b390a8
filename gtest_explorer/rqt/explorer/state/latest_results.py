"""What is known about each case: its last verdict, whether it runs, and what it printed."""

from collections.abc import Iterable
from typing import NamedTuple

from gtest_explorer.model import Case, Problem, target_of
from gtest_explorer.results import FLAKY_LETTER, CaseHistory, CaseResult
from gtest_explorer.rqt.widgets.states import BAD_STATES, state_of
from gtest_explorer.text import KEPT_OUTPUT, BoundedText

_MOST_OUTPUTS = 500


class Verdict(NamedTuple):
    state: str
    duration: float = 0.0
    run_id: str = ''


_NOT_RUN, _DISABLED, _RUNNING = Verdict('not_run'), Verdict('skipped'), Verdict('running')


def stored_verdicts(cases: Iterable[CaseHistory]) -> dict[str, Verdict]:
    def state(case: CaseHistory) -> str:
        is_flaky = case.status.value == 'passed' and case.recent.endswith(FLAKY_LETTER)
        return 'flaky' if is_flaky else case.status.value

    return {case.id: Verdict(state(case), case.duration, case.run_id) for case in cases}


class LatestResults:
    def __init__(self) -> None:
        self.verdicts: dict[str, Verdict] = {}
        self.running: set[str] = set()
        # By subject: the run that had problems with it, and those problems.
        self.problems: dict[str, tuple[str, list[Problem]]] = {}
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
        if self.problems:
            for target in {target_of(result.id) for result in results} & self.problems.keys():
                if self.problems[target][0] != run_id:
                    del self.problems[target]

    def add_problem(self, run_id: str, problem: Problem) -> None:
        if self.problems.get(problem.subject, ('',))[0] != run_id:
            self.problems[problem.subject] = run_id, []
        self.problems[problem.subject][1].append(problem)

    def add_output(self, run_id: str, subject: str, text: str) -> bool:
        """Return whether this is the subject's first text in that run."""
        earlier_run, output = self._outputs.pop(subject, ('', None))
        is_first = output is None or earlier_run != run_id
        if output is None or is_first:
            output = BoundedText(KEPT_OUTPUT)
        output.add(text)
        self._outputs[subject] = run_id, output
        if len(self._outputs) > _MOST_OUTPUTS:
            del self._outputs[next(iter(self._outputs))]
        return is_first

    def output(self, subject: str, run_id: str = '') -> str:
        """What it printed last, if that was in the given run."""
        printed_in, output = self._outputs.get(subject, ('', None))
        return output.text if output and run_id in ('', printed_in) else ''
