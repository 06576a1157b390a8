"""Finds the cases that a program has gained since it was listed, as from a data file."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from gtest_explorer.jobs import Job, Outcome
from gtest_explorer.model import Problem, Severity, Target
from gtest_explorer.results import CaseResult, Status
from gtest_explorer.scheduling.plan import why_skipped


@dataclass(frozen=True)
class NewCaseFinder:
    targets: Mapping[str, Target]
    relist: Callable[[Target], tuple[Target, list[Problem]]]

    def add_to(self, job: Job, outcome: Outcome, *, may_relist: bool) -> Outcome:
        """Return the outcome with every new case. It is too slow for the scheduler's thread."""
        if not job.takes_new_cases or outcome.confirms_case_list:
            return outcome
        target = self.targets[job.target.id]
        listed = {case.id for case in target.cases}
        # A program may run a case that we skip, which then has a verdict already.
        repeated = {case.id for case in outcome.new_cases} & listed
        reported = [case for case in outcome.new_cases if case.id not in listed]
        fresh, problems = self.relist(target) if may_relist else (target, [])
        known = listed | {case.id for case in reported}
        unrun = [case for case in fresh.cases if case.id not in known]
        reasons = {case.id: why_skipped(case, job.policy) for case in unrun}
        skipped = [CaseResult(i, Status.SKIPPED, message=why) for i, why in reasons.items() if why]
        runnable = tuple(case for case in unrun if not reasons[case.id])
        problems += [
            Problem(
                Severity.ERROR, target.id, f'{r.id} is disabled, but ran: {r.message}', r.output
            )
            for r in outcome.results
            if r.id in repeated and r.is_bad
        ]
        return replace(
            outcome,
            results=(*(r for r in outcome.results if r.id not in repeated), *skipped),
            problems=(*outcome.problems, *problems),
            remaining=(*outcome.remaining, runnable) if runnable else outcome.remaining,
            new_cases=(*reported, *unrun),
        )
