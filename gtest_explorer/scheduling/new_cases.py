"""Deals with cases that were not in the case list, such as those that depend on the date."""

from collections.abc import Callable, Mapping

from gtest_explorer.jobs import Job, Listed, Outcome
from gtest_explorer.model import CaseList, Problem, Target, TargetState
from gtest_explorer.plain_data import replace
from gtest_explorer.results import CaseResult, Status
from gtest_explorer.scheduling.plan import without_skipped
from gtest_explorer.scheduling.retries import as_problems


class NewCases:
    def __init__(
        self,
        targets: Mapping[str, Target],
        relist: Callable[[Target], tuple[Target, list[Problem]]],
        list_deferred: Callable[[str, CaseList | None], tuple[Target, list[Problem]]],
    ) -> None:
        """`list_deferred` also replaces the target in `targets`."""
        self.targets = targets
        self._list_deferred = list_deferred
        self._relist = relist
        # By target, the ids of the cases that get a verdict in this round.
        self._known: dict[str, set[str]] = {}

    def of_deferred(self, job: Job, case_list: CaseList | None) -> Listed:
        """Return the job as it would have been planned. This is for the job's own thread."""
        target, problems = self._list_deferred(job.target.id, case_list)
        runnable, skipped = without_skipped(target.cases, job.policy)
        job = replace(job, target=target.stripped, cases=tuple(runnable))
        return Listed(job, tuple(skipped), tuple(problems))

    def look_for(self, job: Job, outcome: Outcome) -> Outcome:
        """List the target again if its case list is in doubt, and add what has not run yet.

        This is too slow for the scheduler's thread, and changes no state.
        """
        is_unconfirmed = job.registration and not outcome.confirms_case_list
        is_in_doubt = is_unconfirmed or outcome.missing or outcome.new_cases
        # A deferred job's list is as new as its process.
        has_list = job.target.binary.is_listed and not outcome.listed
        if not (is_in_doubt and job.takes_new_cases and has_list):
            return outcome
        target = self.targets[job.target.id]
        fresh, problems = self._relist(target)
        known = {case.id for case in (*target.cases, *outcome.new_cases)}
        unrun = [case for case in fresh.cases if case.id not in known and not case.is_placeholder]
        runnable, skipped = without_skipped(unrun, job.policy)
        return replace(
            outcome,
            results=(*_without_vanished(outcome, fresh), *skipped),
            problems=(*outcome.problems, *problems),
            remaining=(*outcome.remaining, tuple(runnable)) if runnable else outcome.remaining,
            new_cases=(*outcome.new_cases, *unrun),
        )

    def admit(self, job: Job, outcome: Outcome) -> Outcome:
        """Return the outcome without the new cases that get their verdicts from another job."""
        if not outcome.new_cases:
            return outcome
        if (id_ := job.target.id) not in self._known:
            self._known[id_] = {case.id for case in self.targets[id_].cases}
        repeated = {case.id for case in outcome.new_cases} & self._known[id_]
        self._known[id_].update(case.id for case in outcome.new_cases)
        process = f'in the process of {job.registration.name or id_}' if job.registration else ''
        problems = as_problems(job, (r for r in outcome.results if r.id in repeated), process)
        groups = (tuple(c for c in group if c.id not in repeated) for group in outcome.remaining)
        return replace(
            outcome,
            results=tuple(result for result in outcome.results if result.id not in repeated),
            problems=(*outcome.problems, *problems),
            remaining=tuple(filter(None, groups)),
            new_cases=tuple(case for case in outcome.new_cases if case.id not in repeated),
        )

    def begin_round(self) -> None:
        self._known = {}


def _without_vanished(outcome: Outcome, fresh: Target) -> list[CaseResult]:
    """Return the results, with a skip for each case that the program no longer has."""
    if fresh.state is not TargetState.READY:
        return list(outcome.results)
    vanished = set(outcome.missing) - {case.id for case in fresh.cases}
    return [
        CaseResult(each.id, Status.SKIPPED, message='the program no longer has this case')
        if each.id in vanished
        else each
        for each in outcome.results
    ]
