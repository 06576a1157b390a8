"""The state of one run: its rounds, retries and cancellation. Only the scheduler calls it."""

import random
from collections.abc import Callable, Collection, Iterable
from functools import partial

from gtest_explorer.errors import problem_from
from gtest_explorer.events import (
    CaseEnded,
    Event,
    EventStream,
    FilesWritten,
    JobFinished,
    JobReplayed,
    Output,
    ProblemFound,
    RunCancelling,
    RunFinished,
    RunStarted,
    Tally,
    TotalChanged,
    events_of_results,
)
from gtest_explorer.invocations import seed_in_round
from gtest_explorer.jobs import Job, Listed, Outcome, Purpose
from gtest_explorer.model import Mode, Problem, Severity, TargetState
from gtest_explorer.options import RunOptions
from gtest_explorer.plain_data import dataclass, field, replace
from gtest_explorer.results import BAD_STATUSES, CaseResult, JobRecord, RunState, Status, Summary
from gtest_explorer.scheduling.backlog import Backlog
from gtest_explorer.scheduling.confirmations import Confirmations, shortcuts_of
from gtest_explorer.scheduling.expectations import Expectations
from gtest_explorer.scheduling.losses import errors_after_loss, jobs_after_loss
from gtest_explorer.scheduling.new_cases import NewCases
from gtest_explorer.scheduling.ordering import make_ordering
from gtest_explorer.scheduling.plan import Plan
from gtest_explorer.scheduling.prefixes import with_prefixes
from gtest_explorer.scheduling.priorities import is_urgent, priority
from gtest_explorer.scheduling.resources import OWN_PACKAGE, Grant, Refusal
from gtest_explorer.scheduling.resuming import in_turn, resumed_jobs, without_unresumable
from gtest_explorer.scheduling.retries import Retries, judge_exit_check, repeats_of
from gtest_explorer.scheduling.round import Round
from gtest_explorer.scheduling.splitting import Estimates, slice_job
from gtest_explorer.scheduling.turns import ObservedTargets
from gtest_explorer.text import plural

# Rounds that start no process wait while this many events are unread.
_MOST_UNREAD = 5000


@dataclass(frozen=True)
class RunRequest:
    """All that a run starts from."""

    summary: Summary
    plan: Plan
    options: RunOptions
    estimates: Estimates
    new_cases: NewCases
    problems: tuple[Problem, ...] = ()
    # Jobs with one of these cases go first.
    urgent: Collection[str] = ()
    # Where runs share the slots, `auto` cuts jobs to about this many seconds.
    slice_seconds: float | None = None
    strict: bool = False
    # Problems that come last, where they are seen.
    last_words: Callable[[], Iterable[Problem]] = tuple
    expectations: Expectations = field(default_factory=Expectations)
    # Moves an outcome's files to where they are kept.
    store_files: Callable[[Outcome], Outcome] = lambda outcome: replace(outcome, files=())


class Run:
    def __init__(self, request: RunRequest) -> None:
        self.id = request.summary.run_id
        self.stream = EventStream(gathers=True)
        # The same events, once they are in the history.
        self.recorded = EventStream()
        self.new_cases = request.new_cases
        self.store_files = request.store_files
        self._request = request
        self._options = request.options
        self._expectations = request.expectations
        self._tally = Tally(request.summary)
        self._targets = {target.id: target for target in request.plan.targets}
        self._ordering = make_ordering(request.plan.targets)
        self._round_size = len(request.plan.skipped) + sum(len(j.cases) for j in request.plan.jobs)
        self._round_number = 0
        self._expected = 0
        self._retries = Retries(request.expectations.excuses)
        self._reported: set[tuple[str, str]] = set()
        self._bad: set[tuple[int, str]] = set()
        # Of this round's processes, by `Job.origin`.
        self._durations: dict[int | None, float] = {}
        self._explanation: dict[str, str] = {}
        self._interrupts = 0
        self._stopping = self._has_started_job = self._has_no_slots = False

    @property
    def elapsed(self) -> float:
        return self._tally.elapsed

    @property
    def has_ready_jobs(self) -> bool:
        return bool(self._round.backlog)

    @property
    def is_between_rounds(self) -> bool:
        return self._round.has_ended

    def begin(self) -> None:
        is_total_known = not any(each.binary.is_deferred for each in self._targets.values())
        self._emit([RunStarted(self._request.summary, is_total_known)])
        self._emit(list(map(ProblemFound, dict.fromkeys(self._request.problems))))
        self._begin_round()

    def take(self, acquire: Callable[[Job], Grant | Refusal]) -> tuple[Job, Grant, str] | None:
        """Return the next job that can start, what it holds, and what it had to wait for."""
        # A job that needs its package quiet would wait for ever if later ones could pass it.
        reserved: set[str] = set()

        def acquire_in_turn(job: Job) -> Grant | Refusal:
            backlog, urgent = self._round.backlog, self._request.urgent
            if backlog.is_ahead_of_turn(job) and not is_urgent(job, urgent):
                return Refusal(OWN_PACKAGE)
            answer = Refusal(OWN_PACKAGE) if job.target.package_id in reserved else acquire(job)
            if isinstance(answer, Refusal) and job.policy.keeps_apart:
                reserved.add(job.target.package_id)
            return answer

        if not (taken := self._round.backlog.take(acquire_in_turn)):
            return None
        job, grant, waited_for = taken
        is_flexible = job.policy.mode is Mode.AUTO and job.origin is not None
        may_split = is_flexible and job.target.id in self._request.plan.splittable
        if (
            self._request.slice_seconds
            and may_split
            and job.purpose is Purpose.CASES
            and not job.is_observed
        ):
            job, *rest = slice_job(job, self._request.slice_seconds, self._request.estimates)
            self._round.add(rest)
        self._round.note_start(job)
        self._has_started_job = True
        job = with_prefixes(job, self._targets[job.target.id])
        return job, grant, waited_for or self._round.dependencies_of(job)

    def should_stop(self, job: Job) -> bool:
        """Return whether to end the job's process. A clean-up survives the first request."""
        return self._stopping and (self._interrupts > 1 or not job.target.rules.fixtures_cleanup)

    def heeds_progress(self, job: Job) -> bool:
        """Return whether --fail-fast counts the job's failures before its process has ended."""
        rules = job.target.rules
        may_recover = job.policy.retries or rules.need_registered_process or rules.skip_expressions
        return bool(self._options.fail_fast) and not may_recover and len(job.cases) > 1

    def pass_on(self, job: Job, events: list[Event]) -> None:
        """Stream what a process shows while it runs. Any thread may call this."""
        is_repeat = self._confirmations.repeats_output(job)
        events = self._expectations.held_back(events)
        self.stream.put([e for e in events if type(e) is not Output] if is_repeat else events)

    def progress(self, job: Job, grant: Grant, events: list[Event]) -> None:
        self.pass_on(job, events)
        if not shortcuts_of(job, grant, is_forked=job.may_fork, is_observed=job.is_observed):
            ended = (e for e in self._expectations.held_back(events) if type(e) is CaseEnded)
            self._count_bad(event.id for event in ended if event.status is Status.FAILED)

    def complete(self, job: Job, grant: Grant, outcome: Outcome, record: JobRecord) -> None:
        """Take in what a job has shown, and queue the jobs that must follow it."""
        is_broken = job.target.state is TargetState.BROKEN
        may_confirm = not (self._stopping or outcome.lost_with or grant.fault or is_broken)
        if outcome.listed:
            self._note_listed(outcome.listed)
        if outcome.lost_with:
            if again := [job] if self._stopping else jobs_after_loss(job, outcome):
                self._run_elsewhere(job, again, record)
                return
            outcome = errors_after_loss(job, outcome)
        if job.purpose is Purpose.EXIT_CHECK:
            outcome = judge_exit_check(job, outcome)
        self._note_sharing(job, outcome)
        self._note_caching(job, outcome)
        saved_seconds = outcome.saved_seconds
        self._durations[job.origin] = record.duration - job.delay
        weighed = self._confirmations.weigh(job, outcome, grant, may_confirm=may_confirm)
        self._emit(list(weighed.events))
        ended, job = job, weighed.job
        outcome = self.new_cases.admit(job, weighed.outcome)
        if outcome.new_cases or outcome.replaced:
            self._expect(len(outcome.new_cases) - len(outcome.replaced))
        outcome = outcome if self._stopping else without_unresumable(job, outcome)
        final, retries = self._retries.take_in(job, outcome, may_retry=not self._stopping)
        resumed = resumed_jobs(job, outcome, self._request.estimates)
        self._round.add([*weighed.jobs, *in_turn([*resumed, *retries])])
        checks, unexcused = self._expectations.checks_after(job, final)
        self._round.add([*repeats_of(job, outcome), *in_turn(checks)])
        judged = self._finish_cases(final)
        self._report((*outcome.problems, *unexcused))
        self._emit([JobFinished(record) if saved_seconds is None else JobReplayed(saved_seconds)])
        self._round.note_end(ended, replace(outcome, results=tuple(final)).went_wrong)
        if self._stopping:
            self._withdraw()
        # A hunt with --until-fail is often for a case in quarantine.
        is_hunt = self._options.until_fail
        bad = (each for each in judged if each.status in BAD_STATUSES)
        self._count_bad(each.id for each in bad if is_hunt or each.fails_run)

    def hear(self, problems: list[Problem]) -> None:
        """Report what has happened to the slots, and give up after an error."""
        self._report(problems)
        for problem in (each for each in problems if each.is_error):
            self._has_no_slots = True
            self._stop(problem.message)

    def interrupt(self) -> None:
        self._interrupts += 1
        self._stop('interrupted')

    def advance(self) -> bool:
        """Begin the next round if one is due. Return whether the run goes on."""
        while self._round.has_ended:
            summary = self._tally.summary
            found_fault = self._options.until_fail and (self._bad or summary.errors)
            is_last = self._round_number >= self._options.rounds
            has_cases = any(job.cases for job in self._request.plan.jobs)
            is_idle = self._options.until_fail and not has_cases
            if self._stopping or found_fault or is_last or is_idle:
                return False
            if (
                self.stream.unread + self.recorded.unread > _MOST_UNREAD
                and not self._has_started_job
            ):
                break
            self._begin_round()
        return True

    def finish(self) -> None:
        self._emit([*map(ProblemFound, self._request.last_words()), TotalChanged(self._expected)])
        state = RunState.CANCELLED if self._interrupts else RunState.FINISHED
        summary = replace(self._tally.summary, state=state, explanation=self._explanation)
        self.stream.put([RunFinished(summary)])

    def abort(self, error: BaseException) -> None:
        """End at once after an exception, so that no reader waits for ever."""
        self._stopping, self._interrupts = True, 2
        self._report([problem_from(error, '', 'the run cannot go on')])
        self.stream.put([RunFinished(replace(self._tally.summary, state=RunState.FINISHED))])

    def _begin_round(self) -> None:
        self._round_number += 1
        self._has_started_job = False
        self._expect(self._round_size)
        self._finish_cases(self._request.plan.skipped)
        jobs = self._request.plan.jobs
        if (seed := self._options.shuffle_seed) and self._round_number > 1:
            seed = seed_in_round(seed, self._round_number)
            jobs = tuple(replace(j, policy=replace(j.policy, shuffle_seed=seed)) for j in jobs)
        if self._options.until_fail and 1 < len(jobs) <= self._request.summary.slots:
            jobs = tuple(map(self._staggered, jobs))
        self._durations = {}
        self.new_cases.begin_round()
        self._confirmations: Confirmations = Confirmations(self._request.plan.origins)
        self._observed_targets: ObservedTargets = ObservedTargets(
            jobs, self._request.plan.complete
        )
        backlog = Backlog(
            partial(priority, estimates=self._request.estimates, urgent=self._request.urgent)
        )
        self._round: Round = Round(jobs, self._ordering, backlog, self._refuse)

    def _staggered(self, job: Job) -> Job:
        """Start a short job at some moment of the longest, so that rounds try other overlaps."""
        longest = max(self._durations.values(), default=0)
        return replace(
            job, delay=random.random() * (longest - self._durations.get(job.origin, longest))
        )

    def _expect(self, count: int) -> None:
        """Add that many results to the run's total."""
        self._expected += count
        later_rounds = 0 if self._options.until_fail else self._options.rounds - self._round_number
        self._emit([TotalChanged(self._expected + int(later_rounds) * self._round_size)])

    def _note_listed(self, listed: Listed) -> None:
        """Put a deferred job's cases in the place of its one placeholder."""
        job = listed.job
        self._targets[job.target.id] = self.new_cases.targets[job.target.id]
        self._confirmations.replace_origin(job)
        self._expect(len(job.cases) + len(listed.skipped) - 1)
        self._finish_cases(listed.skipped)
        self._report(listed.problems)

    def _note_sharing(self, job: Job, outcome: Outcome) -> None:
        if job.is_observed and job.purpose is Purpose.CASES:
            has_run_all = not (outcome.remaining or self._stopping)
            if observed := self._observed_targets.note(job, outcome if has_run_all else None):
                self._emit([observed])
        if job.caching and outcome.shares is not None and outcome.saved_seconds is None:
            self._emit([FilesWritten(outcome.written)])

    def _note_caching(self, job: Job, outcome: Outcome) -> None:
        self._report(outcome.cache_warnings)
        why = 'it is a fixture of other tests' * (job.purpose is Purpose.FIXTURE)
        if self._options.explain and (why := why or outcome.why_ran or job.why_uncached):
            self._explanation.setdefault(job.target.id, why)

    def _run_elsewhere(self, job: Job, again: list[Job], record: JobRecord) -> None:
        self._round.add(again)
        self._emit([JobFinished(record)])
        self._round.note_end(job, went_wrong=False)
        if self._stopping:
            self._withdraw()

    def _refuse(self, job: Job, reason: str) -> None:
        """Give a job that can never start its verdicts."""
        message = f'not run: {reason}'
        self._finish_cases(CaseResult(c.id, Status.ERRORED, message=message) for c in job.cases)
        self._bad.update((self._round_number, case.id) for case in job.cases)
        if job.purpose is Purpose.FIXTURE:
            self._report([Problem(Severity.ERROR, job.target.id, message)])

    def _count_bad(self, ids: Iterable[str]) -> None:
        self._bad.update((self._round_number, id_) for id_ in ids)
        limit = self._options.fail_fast
        if limit and len(self._bad) >= limit and not self._stopping:
            self._stop(f'stopped by --fail-fast after {plural(len(self._bad), "failure")}')

    def _stop(self, reason: str) -> None:
        if not self._stopping:
            self._stopping = True
            self._emit([RunCancelling(reason)])
        self._withdraw()

    def _withdraw(self) -> None:
        """Cancel the cases of the jobs that have not started."""
        for job in self._round.withdraw(
            keep_clean_up=self._interrupts < 2 and not self._has_no_slots
        ):
            held = Outcome(remaining=() if job.purpose.is_silent else (job.cases,))
            if job.purpose in (Purpose.CONFIRMATION, Purpose.TRIAL):
                held = self._confirmations.give_up(job)
            cancelled = (
                self._retries.give_up(case)
                or CaseResult(case.id, Status.CANCELLED, message='not run')
                for group in held.remaining
                for case in group
            )
            self._finish_cases((*held.results, *cancelled))
            self._report(held.problems)

    def _finish_cases(self, results: Iterable[CaseResult]) -> list[CaseResult]:
        number, judged = self._round_number, self._expectations.applied_to_all(results)
        numbered = judged if number == 1 else (replace(each, round=number) for each in judged)
        self._emit(events_of_results(numbered))
        return judged

    def _report(self, problems: Iterable[Problem]) -> None:
        """Emit each problem once, since many processes of a target tend to have the same."""
        for problem in problems:
            if (key := (problem.subject, problem.message)) not in self._reported:
                self._reported.add(key)
                self._emit(
                    [ProblemFound(problem.under_strict() if self._request.strict else problem)]
                )

    def _emit(self, events: list[Event]) -> None:
        self._tally.add(events)
        self.stream.put(events)
