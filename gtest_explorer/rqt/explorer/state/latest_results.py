"""The latest verdict, problems and output that the panel has seen for each test."""

from collections.abc import Collection, Iterable, Mapping
from itertools import takewhile
from typing import NamedTuple

from gtest_explorer.events import CaseEnded
from gtest_explorer.ids import Id, target_of
from gtest_explorer.model import Case, Problem
from gtest_explorer.results import FLAKY_LETTER, CaseHistory, CaseResult, Failure, Status
from gtest_explorer.rqt.widgets.states import BAD_STATES, state_of
from gtest_explorer.text import KEPT_OUTPUT, BoundedText

_MOST_OUTPUTS = 500


class Verdict(NamedTuple):
    """What a case's row shows: its state, its duration, and the run that these come from."""

    state: str
    duration: float = 0.0
    run_id: str = ''
    # Whether it is from before an edit, a build or a stopped run.
    is_outdated: bool = False
    is_replayed: bool = False
    is_quarantined: bool = False
    # Only while its process goes on. After that the server has them.
    failures: tuple[Failure, ...] = ()

    def outdated(self) -> 'Verdict':
        """A pass loses its colour. A failure keeps it, since it is still the thing to look at."""
        state = 'outdated' if self.state in ('passed', 'flaky') else self.state
        return self._replace(state=state, is_outdated=self.state != 'skipped')


_NOT_RUN, _DISABLED, _RUNNING, _QUEUED = map(Verdict, ('not_run', 'skipped', 'running', 'queued'))


def stored_verdicts(cases: Iterable[CaseHistory]) -> dict[str, Verdict]:
    """Return each case's latest verdict in the server's history, by case id."""

    def state(case: CaseHistory) -> str:
        is_flaky = case.status.value == 'passed' and case.recent.endswith(FLAKY_LETTER)
        return 'flaky' if is_flaky else case.status.value

    return {case.id: Verdict(state(case), case.duration, case.run_id) for case in cases}


class LatestResults:
    """The latest verdicts, problems and output, gathered across runs.

    A subject is the id of what a problem or output belongs to, such as a case or a target.
    """

    def __init__(self) -> None:
        self.verdicts: dict[str, Verdict] = {}
        self.running: set[str] = set()
        # By active run: the ids of its cases and whole targets, and the states of those that have
        # ended while their processes go on.
        self.queued: dict[str, frozenset[str]] = {}
        self.provisional: dict[str, dict[str, Verdict]] = {}
        # A run id and a case id for each provisional verdict that a later run has replaced.
        self._overtaken: set[tuple[str, str]] = set()
        # By target id: a file that has changed since it was built.
        self.stale: Mapping[str, str] = {}
        # Each target id and run id whose verdicts are of an earlier build.
        self.outdated_runs: Collection[tuple[str, str]] = ()
        # By subject: the run that had problems with it, and those problems.
        self.problems: dict[str, tuple[str, list[Problem]]] = {}
        # By subject, least recent first: the run in which it last printed, and the text.
        self._outputs: dict[str, tuple[str, BoundedText]] = {}

    def verdict(self, case: Case) -> Verdict:
        """Return what to show for `case` now, even if it is running or has never run."""
        for ended in tuple(self.provisional.values()):
            if case.id in ended:
                return ended[case.id]
        if case.id in self.running:
            return _RUNNING
        for run_id, ids in tuple(self.queued.items()):
            is_in_run = case.id in ids or case.target_id in ids
            if is_in_run and self.verdicts.get(case.id, _NOT_RUN).run_id != run_id:
                return _QUEUED
        return self.settled(case)

    def settled(self, case: Case) -> Verdict:
        """Return the last final verdict, so that a row stays in its place while it runs again."""
        never_runs = case.disabled or case.skip_reason
        if not (verdict := self.verdicts.get(case.id)):
            return _DISABLED if never_runs else _NOT_RUN
        is_old = (
            case.target_id in self.stale or (case.target_id, verdict.run_id) in self.outdated_runs
        )
        return verdict.outdated() if is_old else verdict

    def outdate(self, ids: Iterable[str]) -> None:
        self.verdicts |= {i: self.verdicts[i].outdated() for i in ids if i in self.verdicts}

    def note_builds(
        self, stale: Mapping[str, str], outdated_runs: Collection[tuple[str, str]]
    ) -> bool:
        """Take the server's word on the builds, and return whether that changes anything."""
        stale_packages = {Id.parse(each).package_id for each in stale}
        # Besides a stale build, a run has nothing to say of a package that the listing does not.
        mended = [s for s in self.problems if s and '/' not in s and s not in stale_packages]
        for subject in mended:
            del self.problems[subject]
        is_same = (self.stale, self.outdated_runs) == (stale, outdated_runs)
        self.stale, self.outdated_runs = stale, outdated_runs
        return bool(mended) or not is_same

    def record(self, run_id: str, results: list[CaseResult]) -> None:
        """Store a run's results, and drop the problems that other runs had with their targets."""
        provisional = self.provisional.get(run_id, {})
        # Runs are read on threads of their own, so an older run's results may come later.
        older = list(takewhile(run_id.__ne__, self.provisional))
        for result in (each for each in results if (run_id, each.id) not in self._overtaken):
            self._overtaken |= {
                (r, result.id) for r in older if self.provisional[r].pop(result.id, None)
            }
            earlier = self.verdicts.get(result.id)
            provisional.pop(result.id, None)
            if result.status is Status.CANCELLED and not result.duration:
                self.outdate([result.id])  # It never started.
                continue
            # Within one run, a bad verdict outlasts the passes of later rounds.
            if not (earlier and earlier.run_id == run_id and earlier.state in BAD_STATES):
                seconds = 0 if result.cached else result.duration
                verdict = Verdict(
                    state_of(result),
                    seconds,
                    run_id,
                    is_replayed=result.cached,
                    is_quarantined=result.quarantined,
                )
                self.verdicts[result.id] = verdict
            self.running.discard(result.id)
        if self.problems:
            for target in {target_of(result.id) for result in results} & self.problems.keys():
                if self.problems[target][0] != run_id:
                    del self.problems[target]

    def note_ended(self, run_id: str, ended: Iterable[CaseEnded]) -> None:
        provisional = self.provisional.setdefault(run_id, {})
        for each in ended:
            if each.status and self.verdicts.get(each.id, _NOT_RUN).run_id != run_id:
                provisional[each.id] = Verdict(
                    each.status.value, each.duration, failures=each.failures
                )

    def end_run(self, run_id: str) -> None:
        self.queued.pop(run_id, None)
        self.provisional.pop(run_id, None)
        self._overtaken = {each for each in self._overtaken if each[0] != run_id}

    def add_problem(self, run_id: str, problem: Problem) -> None:
        """Store a problem. It replaces other runs' problems with the same subject."""
        if self.problems.get(problem.subject, (None,))[0] != run_id:
            self.problems[problem.subject] = run_id, []
        self.problems[problem.subject][1].append(problem)

    def add_output(self, run_id: str, subject: str, text: str) -> bool:
        """Store printed text, and return whether it is the subject's first in that run."""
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
        """Return the subject's latest output, or '' if it is not from the given run."""
        printed_in, output = self._outputs.get(subject, ('', None))
        return output.text if output and run_id in ('', printed_in) else ''
