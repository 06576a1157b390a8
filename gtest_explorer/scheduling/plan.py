"""Turns selected cases into jobs."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from gtest_explorer.jobs import Job, Policy, Purpose
from gtest_explorer.model import Case, Listing, Mode, Problem, Registration, Severity, Target
from gtest_explorer.results import CaseResult, Status
from gtest_explorer.scheduling.ordering import needed_fixtures
from gtest_explorer.scheduling.policies import Policies
from gtest_explorer.scheduling.splitting import Estimates, balance, split_job


@dataclass(frozen=True)
class Plan:
    """The work of one round."""

    jobs: tuple[Job, ...]
    # The cases that need no process.
    skipped: tuple[CaseResult, ...]
    # Those that have jobs, fixtures included.
    targets: tuple[Target, ...] = ()


def make_plan(
    listing: Listing,
    fixtures: Iterable[Target],
    policies: Policies,
    estimates: Estimates,
    slots: int,
) -> Plan:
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
        is_complete = target.id in listing.complete_targets
        for index, (policy, group) in enumerate(groups.items()):
            job = Job(
                target.stripped,
                tuple(group),
                policy,
                registration=_registration_to_run(
                    target, policy, is_complete and len(groups) == 1
                ),
                takes_new_cases=is_complete and not index,
                estimate=sum(estimates.of(target, group)),
            )
            unsplit.append(job)
    fixed = [
        piece
        for job in unsplit
        if job.policy.mode is not Mode.AUTO
        for piece in split_for_mode(job, estimates, slots)
    ]
    automatic = [job for job in unsplit if job.policy.mode is Mode.AUTO]
    other_work = sum(job.estimate for job in fixed)
    jobs = (*fixed, *balance(automatic, other_work, estimates, slots))
    busy = {job.target.id for job in jobs}
    targets = [target for target in listing.targets if target.id in busy]
    needed = needed_fixtures(targets, listing.complete_targets, fixtures)
    fixture_jobs = (Job(each.stripped, (), policies.of(each), Purpose.FIXTURE) for each in needed)
    return Plan((*fixture_jobs, *jobs), tuple(skipped), (*needed, *targets))


def unselected_warnings(plan: Plan, listing: Listing) -> list[Problem]:
    message = 'all its cases are executed, selected or not: its CTest rule is about them all'
    return [
        Problem(Severity.WARNING, job.target.id, message)
        for job in plan.jobs
        if job.registration
        and job.target.id not in listing.complete_targets
        and job.target.binary.case_count > 1
    ]


def why_skipped(case: Case, policy: Policy) -> str:
    if policy.options.debug:
        return ''
    if case.disabled and not policy.run_disabled:
        return 'disabled; --run-disabled runs it'
    return case.skip_reason


def split_for_mode(job: Job, estimates: Estimates, slots: int) -> list[Job]:
    count = {Mode.CASE: len(job.cases), Mode.BATCH: slots}.get(job.policy.mode, 1)
    count = min(count, len(job.cases))
    return split_job(job, [job.cases[start::count] for start in range(count)], estimates)


def _registration_to_run(target: Target, policy: Policy, is_complete: bool) -> Registration | None:
    """Return the process that runs the target as registered, if the job is to be that."""
    is_merged = len(target.filters) > 1 or bool(target.disabled_filters)
    registration = Registration(filter='*' if is_merged else next(iter(target.filters), None))
    if target.rules.need_registered_process and policy.mode is Mode.EXECUTABLE:
        return registration
    runs_others = (is_merged and target.unregistered) or any(c.skip_reason for c in target.cases)
    return registration if is_complete and not runs_others else None
