"""Turns selected cases into jobs."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby
from operator import attrgetter

from gtest_explorer import frameworks
from gtest_explorer.jobs import Job, Policy, Purpose
from gtest_explorer.model import Case, Listing, Mode, Problem, Registration, Severity, Target
from gtest_explorer.options import RunOptions, declared_in
from gtest_explorer.plain_data import dataclass, replace
from gtest_explorer.results import CaseResult, Status
from gtest_explorer.scheduling.caching import CacheRules
from gtest_explorer.scheduling.ordering import needed_fixtures
from gtest_explorer.scheduling.policies import Policies, runs_whole
from gtest_explorer.scheduling.splitting import (
    Estimates,
    balance,
    deal_round_robin,
    with_fragile_apart,
)
from gtest_explorer.scheduling.turns import in_turns

# A seed must give the same processes whatever -j is.
_SHUFFLED_BATCHES = 4


@dataclass(frozen=True)
class Plan:
    """The work of one round."""

    jobs: tuple[Job, ...]
    # The cases that need no process.
    skipped: tuple[CaseResult, ...] = ()
    # The targets that have jobs, fixtures included.
    targets: tuple[Target, ...] = ()
    # The jobs before any split, except in mode `registered`. `Job.origin` is an index into these.
    origins: tuple[Job, ...] = ()
    # The ids of the targets that `auto` may split.
    splittable: frozenset[str] = frozenset()
    # The ids of the targets that run all their cases, unsplit.
    unsplit: frozenset[str] = frozenset()
    # See `Listing.complete_targets`.
    complete: frozenset[str] = frozenset()


def make_plan(
    listing: Listing,
    fixtures: Iterable[Target],
    policies: Policies,
    cache_rules: CacheRules,
    estimates: Estimates,
    slots: int,
    cpus: int,
) -> Plan:
    """`cpus` is what the slots share."""
    cases, is_auto = listing.cases_by_target(), cpus < slots
    fragile = policies.fragile if is_auto else set()
    alike = Counter(each.binary.framework for each in listing.targets if each.id in cases)
    skipped: list[CaseResult] = []
    planned: list[Job] = []
    targets: list[Target] = []
    for target in listing.targets:
        runnable, unrun = without_skipped(cases.get(target.id, ()), policies.of(target))
        skipped += unrun
        is_complete = target.id in listing.complete_targets
        if runnable:
            own = list(_jobs_of(target, policies.group(target, runnable), is_complete, cpus))
        else:
            own = _jobs_without_cases(target, policies.of(target)) if is_complete else []
        if not own:
            continue
        targets.append(target)
        forks = policies.prefers_fork(target, len(own), alike[target.binary.framework], cpus)
        for job in own:
            estimate = sum(estimates.of(target, job.cases))
            job = replace(job, estimate=estimate, prefers_fork=forks)
            if fragile and any(case.id in fragile for case in job.cases):
                job = replace(job, policy=replace(job.policy, needs_room=True))
            planned.append(cache_rules.applied_to(job))
    to_observe = {
        t.id for t in targets if t.id in listing.complete_targets and policies.may_observe(t)
    }
    fixed: list[Job] = []
    flexible: list[Job] = []
    origins: list[Job] = []
    for job in in_turns(planned, to_observe if slots > 1 else (), estimates):
        if job.policy.mode is not Mode.REGISTERED:
            origins.append(job := replace(job, origin=len(origins)))
        (flexible if job.policy.mode is Mode.AUTO else fixed).append(job)
    if is_auto:
        slots = _busy_slots([*fixed, *flexible], slots, cpus)
    # A cached pass is found only for the same cases, so a job that is cached is never split.
    remembered = {job.target.id for job in planned if job.caching}
    splittable = frozenset(t.id for t in targets if policies.may_split(t)) - remembered
    flexible = list(with_fragile_apart(flexible, splittable, fragile, estimates))
    jobs = (
        *fixed,
        *balance(flexible, splittable, sum(job.estimate for job in fixed), estimates, slots),
    )
    divided = {j.target.id for j in jobs if j.is_split or j.policy.mode in (Mode.CASE, Mode.BATCH)}
    unsplit = (listing.complete_targets & {target.id for target in targets}) - divided
    needed = needed_fixtures(targets, listing.complete_targets, fixtures)
    fixture_jobs = (
        Job(each.stripped, (), policies.of(each), Purpose.FIXTURE, each.registrations[0])
        for each in needed
    )
    return Plan(
        (*fixture_jobs, *jobs),
        tuple(skipped),
        (*needed, *targets),
        tuple(origins),
        splittable,
        unsplit,
        listing.complete_targets,
    )


def unselected_warnings(plan: Plan, listing: Listing) -> list[Problem]:
    """Warn of each target that will execute cases which are not selected."""
    return [
        Problem(
            Severity.WARNING, target.id, f'all its cases are executed, selected or not: {reason}'
        )
        for job in plan.jobs
        if (target := job.target).id not in listing.complete_targets
        and job.registration
        and job.purpose is Purpose.CASES
        and not job.registration.is_one_case
        and len(job.cases) < target.binary.case_count
        for reason in [target.binary.why_whole or 'its CTest rule is about them all']
    ]


def unsupported_warnings(plan: Plan, options: RunOptions) -> list[Problem]:
    """Warn of each option that is given, and cannot apply to some kind of test in the plan."""
    kinds = sorted(
        {job.target.binary.framework for job in plan.jobs if job.purpose is Purpose.CASES}
    )
    return [
        Problem(Severity.WARNING, '', f'{option.flag} does not apply to tests of the kind {kind}')
        for kind in kinds
        for each, option in declared_in(options)
        if getattr(options, each.name) and each.name in frameworks.named(kind).unsupported_options
    ]


def without_skipped(cases: Iterable[Case], policy: Policy) -> tuple[list[Case], list[CaseResult]]:
    """Return the cases that need a process, and the results of the others."""
    runnable, skipped = [], []
    for case in cases:
        if (case.disabled or case.skip_reason) and (reason := _why_skipped(case, policy)):
            skipped.append(CaseResult(case.id, Status.SKIPPED, message=reason))
        else:
            runnable.append(case)
    return runnable, skipped


def _why_skipped(case: Case, policy: Policy) -> str:
    if policy.debug:
        return ''
    if case.disabled and not policy.run_disabled:
        return 'disabled; --run-disabled runs it'
    return case.skip_reason


def _busy_slots(jobs: list[Job], slots: int, cpus: int) -> int:
    """Return how many of these jobs would run at once under `-j auto`."""
    cpu_seconds = sum(job.estimate * job.policy.cpus for job in jobs)
    at_once = cpus * sum(job.estimate for job in jobs) / cpu_seconds if cpu_seconds else slots
    return max(1, min(slots, round(at_once)))


def _jobs_of(
    target: Target, groups: Mapping[Policy, list[Case]], is_complete: bool, slots: int
) -> Iterator[Job]:
    """Yield the jobs for a target's cases, before `auto` splits any."""
    for index, (policy, cases) in enumerate(groups.items()):
        is_everything = is_complete and len(groups) == 1
        position = target.registrations[cases[0].registration].position
        own = _in_known_domain(target.stripped) if policy.record else target.stripped
        job = Job(own, tuple(cases), policy, position=position, is_complete=is_everything)
        is_one_process = is_everything and target.binary.keeps_cases_together
        if (
            policy.mode in (Mode.AUTO, Mode.REGISTERED)
            or runs_whole(target, policy)
            or is_one_process
        ):
            jobs = list(_by_registration(target, job))
        else:
            batches = _SHUFFLED_BATCHES if policy.shuffle_seed else slots
            count = {Mode.CASE: len(cases), Mode.BATCH: batches}.get(policy.mode, 1)
            jobs = deal_round_robin(replace(job, registration=_all_in_one(target, job)), count)
        for number, each in enumerate(jobs):
            # A registered process reports its own new cases. Otherwise one job looks for them.
            looks = (
                not each.registration.is_one_case if each.registration else not (index or number)
            )
            yield replace(each, takes_new_cases=True) if is_complete and looks else each


def _jobs_without_cases(target: Target, policy: Policy) -> list[Job]:
    """Return the registered processes of a target whose cases are all disabled.

    CTest starts them, and they can still fail, as in a static destructor.
    """
    if not target.cases or any(case.skip_reason for case in target.cases):
        return []
    return list(_by_registration(target, Job(target.stripped, (), policy, is_complete=True)))


def _in_known_domain(target: Target) -> Target:
    """Lease its domain ourselves, as a recorder cannot know which ament's wrapper would choose."""
    if not target.ros.runner_wrapper:
        return target
    ros = replace(target.ros, runner_wrapper='', runner_leases=True)
    return replace(target, conditions=replace(target.conditions, ros=ros))


def _by_registration(target: Target, job: Job) -> Iterator[Job]:
    """Yield a job for each registration that has any of the job's cases, in CTest's order."""
    owned: dict[int, list[Case]] = {}
    for index, cases in groupby(job.cases, attrgetter('registration')):
        owned.setdefault(index, []).extend(cases)
    is_forced, seen = runs_whole(target, job.policy), set()
    for index, registration in enumerate(target.registrations):
        position = registration.position
        process = registration.arguments, registration.filter
        if index in owned:
            is_all_it_has = job.is_complete or registration.is_one_case
            if (is_forced or is_all_it_has) and (is_forced or not registration.disabled):
                yield replace(
                    job, cases=tuple(owned[index]), registration=registration, position=position
                )
            else:
                yield job.with_cases(owned[index], position=position)
        elif job.is_complete and not (
            registration.disabled or registration.is_one_case or process in seen
        ):
            # Others answer for its cases, but they may fail in this process alone.
            yield replace(job, cases=(), registration=registration, position=position)
        seen.add(process)


def _all_in_one(target: Target, job: Job) -> Registration | None:
    """Return the one process that runs exactly the job's cases without naming them, if any."""
    if not job.is_complete or any(case.skip_reason for case in target.cases):
        return None
    if len(target.registrations) == 1 and not target.registrations[0].disabled:
        return target.registrations[0]
    return None if target.unregistered else Registration(filter='*' if target.filters else None)
