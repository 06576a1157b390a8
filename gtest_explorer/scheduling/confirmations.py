"""Makes sure that no shortcut of ours decides a failure.

What goes wrong under a shortcut is held back, and runs again without any. If it passes then, it is
tried some more times in both ways. The failure is excused only if it comes back each time with the
shortcut, and never without, or if load_trials.py shows that busy CPUs cause it.
Otherwise it stands, as intermittent.
"""

from collections.abc import Collection, Iterable, Sequence

from gtest_explorer.events import CaseRetrying, Event, ShortcutsRuledOut
from gtest_explorer.jobs import Job, Outcome, Purpose
from gtest_explorer.model import Case, Mode
from gtest_explorer.plain_data import dataclass, field, replace
from gtest_explorer.results import Shortcut
from gtest_explorer.scheduling.doubts import Doubt, wrong_in
from gtest_explorer.scheduling.load_trials import LoadTrials
from gtest_explorer.scheduling.priorities import is_confirmed_last
from gtest_explorer.scheduling.resources import Grant
from gtest_explorer.scheduling.retries import as_problems

# Whether each trial takes the shortcuts. A case that fails at random, however often, gets through
# the confirmation and these less than one time in a hundred, and none with a short period does.
_TRIALS = (True, True, False, True, False, False)
# Of two that want one thing, the later fails. So a trial's neighbours start this much sooner.
_HEAD_START = 0.05


@dataclass(frozen=True)
class Weighed:
    """What becomes of an outcome."""

    # The part of it that stands, and the job to which that belongs.
    job: Job
    outcome: Outcome = field(default_factory=Outcome)
    jobs: Sequence[Job] = ()
    events: Sequence[Event] = ()


def shortcuts_of(job: Job, grant: Grant, *, is_forked: bool, is_observed: bool) -> set[Shortcut]:
    """Return the shortcuts because of which a failure of this job must be confirmed."""
    if job.origin is None or job.purpose is not Purpose.CASES or job.policy.excuses_nothing:
        return set()
    beside = (each for each in grant.neighbours.values() if each.origin != job.origin)
    overlaps = any(each.target.package_id == job.target.package_id for each in beside)
    taken = {
        Shortcut.SPLIT: job.is_split,
        Shortcut.OVERLAP: overlaps and job.policy.mode is Mode.AUTO,
        Shortcut.FORK: is_forked,
        Shortcut.OVERCOMMIT: grant.was_overcommitted,
        # A retry is never observed, so it serves as the confirmation. Beside a fork, which is the
        # likelier cause, observing is not blamed: ruling it out would cost the target the cache.
        Shortcut.OBSERVE: is_observed and not (job.policy.retries or is_forked),
    }
    return {shortcut for shortcut, is_taken in taken.items() if is_taken}


class Confirmations:
    """The doubts of one round."""

    def __init__(self, origins: Sequence[Job]) -> None:
        self._origins = list(origins)
        # The ids of the cases that went wrong with no shortcut to blame.
        self._known_bad: set[str] = set()
        self._doubts: dict[int | None, Doubt] = {}

    def replace_origin(self, job: Job) -> None:
        """Take a deferred job, now that it has its cases, as the one that was planned."""
        self._origins[job.origin or 0] = job

    def weigh(self, job: Job, outcome: Outcome, grant: Grant, *, may_confirm: bool) -> Weighed:
        if job.purpose is Purpose.NEIGHBOUR:
            return Weighed(job)
        if job.purpose is Purpose.TRIAL:
            return self._after_trial(self._doubts[job.origin], outcome, may_confirm)
        if job.purpose is Purpose.CONFIRMATION:
            return self._after_confirmation(job, outcome, may_confirm)
        if not outcome.went_wrong:
            return Weighed(job, outcome)
        is_observed = outcome.shares is not None
        shortcuts = shortcuts_of(job, grant, is_forked=outcome.was_forked, is_observed=is_observed)
        if not (may_confirm and shortcuts):
            self._known_bad.update(result.id for result in outcome.results if result.is_bad)
            return Weighed(job, outcome)
        doubt = self._doubts.setdefault(job.origin, Doubt())
        doubt.jobs.append(job)
        doubt.neighbours = _neighbours(job, grant)
        doubt.open_cases.update(case.id for case in job.cases)
        doubt.earlier.update((result.id, result) for result in outcome.results)
        doubt.problems += outcome.problems
        doubt.shortcuts |= shortcuts
        # Observing is so seldom the cause that the failure is shown as it is.
        told = () if shortcuts == {Shortcut.OBSERVE} else outcome.results
        events = [CaseRetrying(result, str(doubt)) for result in told if result.is_bad]
        jobs = [] if doubt.is_queued else [self._plain(job, Purpose.CONFIRMATION)]
        doubt.is_queued = True
        return Weighed(job, jobs=jobs, events=events)

    def repeats_output(self, job: Job) -> bool:
        """Return whether the job runs again, unannounced, what was only observed."""
        is_again = job.purpose is Purpose.CONFIRMATION
        return is_again and self._doubts[job.origin].shortcuts == {Shortcut.OBSERVE}

    def give_up(self, job: Job) -> Outcome:
        """Return what was held back for a job that will not run. The failures stand."""
        doubt = self._doubts[job.origin]
        ids, doubt.open_cases, doubt.confirmed = doubt.open_cases, set(), None
        cases = [case for case in self._origins[job.origin or 0].cases if case.id in ids]
        results = tuple(doubt.earlier[case.id] for case in cases if case.id in doubt.earlier)
        unrun = tuple(case for case in cases if case.id not in doubt.earlier)
        return Outcome(results, tuple(doubt.problems), (unrun,) if unrun else ())

    def _plain(self, job: Job, purpose: Purpose) -> Job:
        """Return the planned job that this one is or is a part of, without any shortcut."""
        origin = self._origins[job.origin or 0]
        policy = replace(
            origin.policy,
            keeps_apart=origin.policy.mode is Mode.AUTO,
            may_overcommit=False,
            needs_room=origin.policy.needs_room or is_confirmed_last(origin),
        )
        return replace(
            origin, policy=policy, purpose=purpose, prefers_fork=False, is_observed=False
        )

    def _after_confirmation(self, job: Job, outcome: Outcome, may_try: bool) -> Weighed:
        doubt = self._doubts[job.origin]
        doubt.suspects = doubt.recovered(outcome)
        if doubt.suspects and may_try:
            doubt.confirmed, doubt.trials = outcome, list(_TRIALS)
            if Shortcut.OVERCOMMIT in doubt.shortcuts:
                doubt.load_trials = LoadTrials(job, outcome.results, doubt.suspects)
            return self._go_on(job, doubt, outcome)
        doubt.suspects.clear()
        return self._settle(job, doubt, outcome)

    def _after_trial(self, doubt: Doubt, outcome: Outcome, may_try: bool) -> Weighed:
        plain = self._plain(doubt.jobs[0], Purpose.CONFIRMATION)
        doubt.wrong |= wrong_in(outcome)
        doubt.running -= 1
        if doubt.running or not doubt.confirmed:
            return Weighed(plain)
        if doubt.load_trials:
            doubt.load_trials.note(doubt.wrong)
        else:
            had_shortcuts = doubt.trials.pop(0)
            doubt.suspects &= doubt.wrong if had_shortcuts else doubt.suspects - doubt.wrong
        if not may_try:
            doubt.suspects, doubt.load_trials = set(), None
        return self._go_on(plain, doubt, doubt.confirmed)

    def _go_on(self, plain: Job, doubt: Doubt, confirmed: Outcome) -> Weighed:
        """Queue the next trial, or give the verdicts if none is left."""
        doubt.wrong = set()
        if trials := doubt.load_trials:
            if job := trials.next_job():
                doubt.running = 1
                return Weighed(plain, jobs=[job])
            doubt.fragile, doubt.load_trials = trials.proven, None
            doubt.suspects -= trials.proven | trials.refuted
        if doubt.suspects and doubt.trials:
            return Weighed(plain, jobs=self._next_trial(doubt))
        return self._settle(plain, doubt, confirmed)

    def _next_trial(self, doubt: Doubt) -> list[Job]:
        jobs, neighbours = [self._plain(doubt.jobs[0], Purpose.TRIAL)], []
        if doubt.trials[0]:
            jobs, neighbours = doubt.jobs, [j for j in doubt.neighbours if j not in doubt.jobs]
        doubt.running = len(jobs)
        return [
            *(replace(each, purpose=Purpose.NEIGHBOUR) for each in neighbours),
            *(
                replace(each, purpose=Purpose.TRIAL, delay=_HEAD_START * bool(neighbours))
                for each in jobs
            ),
        ]

    def _settle(self, job: Job, doubt: Doubt, outcome: Outcome) -> Weighed:
        """Give the cases that are still open their verdicts. `outcome` is the confirmation's."""
        doubt.is_queued, doubt.confirmed = False, None
        done = {case.id for case in job.cases} - doubt.open_cases
        results = [doubt.verdict(each) for each in outcome.results if each.id not in done]
        doubt.open_cases.difference_update(
            (r.id for r in results), (c.id for c in outcome.replaced)
        )
        unexpected = (r for r in outcome.results if r.id in done and r.id not in self._known_bad)
        problems = [*outcome.problems, *as_problems(job, unexpected, 'in the unsplit process')]
        if not ('' in doubt.suspects or any(each.is_error for each in problems)):
            problems += (
                replace(each, message=f'intermittent: {each.message}')
                for each in doubt.problems
                if each.is_error
            )
        events = []
        if doubt.fragile:
            problems.append(doubt.fragility_warning())
        if doubt.suspects:
            problems.append(doubt.warning())
            events.append(ShortcutsRuledOut(job.target.id, frozenset(doubt.shortcuts)))
        if Shortcut.OVERCOMMIT in doubt.shortcuts:
            # A crowded machine fails a test with a race now and then, and never always.
            fragile = sorted(doubt.recovered(outcome) - doubt.suspects)
            crowding = frozenset([Shortcut.OVERCOMMIT])
            events += (ShortcutsRuledOut(id_ or job.target.id, crowding) for id_ in fragile)
        doubt.jobs, doubt.problems, doubt.fragile = [], [], set()
        remaining = tuple(filter(None, (_without(group, done) for group in outcome.remaining)))
        outcome = replace(
            outcome, results=tuple(results), problems=tuple(problems), remaining=remaining
        )
        return Weighed(job, outcome, events=events)


def _neighbours(job: Job, grant: Grant) -> list[Job]:
    """Return the jobs that may have disturbed this one, and that can run again at any time."""
    return [
        each
        for each in grant.neighbours.values()
        if each.purpose is Purpose.CASES
        and (grant.was_overcommitted or each.target.package_id == job.target.package_id)
        and not (each.target.rules.fixtures_required and each.target.id != job.target.id)
        and not (each.target.rules.fixtures_setup or each.target.rules.fixtures_cleanup)
    ]


def _without(cases: Iterable[Case], ids: Collection[str]) -> tuple[Case, ...]:
    return tuple(case for case in cases if case.id not in ids)
