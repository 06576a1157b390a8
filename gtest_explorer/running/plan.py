"""Turns selected cases into jobs."""

from collections.abc import Mapping
from dataclasses import dataclass

from gtest_explorer.model import Case, Listing, Mode, Problem, Severity, Target
from gtest_explorer.results import CaseResult, Status
from gtest_explorer.running.job import Job, Policy
from gtest_explorer.running.policies import Policies
from gtest_explorer.running.splitting import Estimates, balance, split_job


@dataclass(frozen=True)
class Plan:
    jobs: tuple[Job, ...]
    # The cases that need no process.
    skipped: tuple[CaseResult, ...]


def make_plan(listing: Listing, policies: Policies, estimates: Estimates, slots: int) -> Plan:
    cases: Mapping[str, list[Case]] = listing.cases_by_target()
    unsplit: list[Job] = []
    skipped: list[CaseResult] = []
    for target in listing.targets:
        base_policy = policies.of(target)
        runnable = []
        for case in cases.get(target.id, ()):
            if reason := why_skipped(case, base_policy):
                skipped.append(CaseResult(case.id, Status.SKIPPED, message=reason))
            else:
                runnable.append(case)
        groups = policies.group(target, runnable) if runnable else {}
        whole = target.id in listing.whole
        for index, (policy, group) in enumerate(groups.items()):
            registered = _runs_as_registered(target, policy, whole and len(groups) == 1)
            estimate = sum(estimates.of(target, group))
            unsplit.append(
                Job(target, tuple(group), policy, registered, whole and not index, estimate)
            )
    fixed = [
        piece
        for job in unsplit
        if job.policy.mode is not Mode.AUTO
        for piece in split_for_mode(job, estimates, slots)
    ]
    automatic = [job for job in unsplit if job.policy.mode is Mode.AUTO]
    other_work = sum(job.estimate for job in fixed)
    return Plan((*fixed, *balance(automatic, other_work, estimates, slots)), tuple(skipped))


def unselected_warnings(plan: Plan, listing: Listing) -> list[Problem]:
    message = 'all its cases are executed, selected or not: its CTest rule is about them all'
    return [
        Problem(Severity.WARNING, job.target.id, message)
        for job in plan.jobs
        if job.as_registered and job.target.id not in listing.whole and len(job.target.cases) > 1
    ]


def why_skipped(case: Case, policy: Policy) -> str:
    if policy.debug:
        return ''
    if case.disabled and not policy.run_disabled:
        return 'disabled; --run-disabled runs it'
    return case.skip_reason


def split_for_mode(job: Job, estimates: Estimates, slots: int) -> list[Job]:
    count = {Mode.CASE: len(job.cases), Mode.BATCH: slots}.get(job.policy.mode, 1)
    count = min(count, len(job.cases))
    return split_job(job, [job.cases[start::count] for start in range(count)], estimates)


def registered_filter(target: Target) -> str | None:
    """The one filter that selects all of a target's cases; None when it needs none."""
    if len(target.filters) > 1 or target.disabled_filters:
        return '*'
    return target.filters[0] if target.filters else None


def _runs_as_registered(target: Target, policy: Policy, is_whole: bool) -> bool:
    if target.rules.judge_whole_process and policy.mode is Mode.EXECUTABLE:
        return True
    if registered_filter(target) == '*' and target.unregistered:
        return False
    return is_whole and not any(case.skip_reason for case in target.cases)
