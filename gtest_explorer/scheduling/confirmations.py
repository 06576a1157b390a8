"""Makes sure that no shortcut of ours decides a failure.

We may fork a process or overcommit the CPUs, and `auto` may split a process, run it beside others
of its package, or start it before its turn. What goes wrong then is held back and run again the
plain way: by exec, with a CPU to itself, and in `auto` unsplit and with its package quiet.
"""

import json
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace

from gtest_explorer.events import CaseRetrying, Event, ShortcutsRuledOut
from gtest_explorer.jobs import Job, Outcome, Purpose
from gtest_explorer.model import Case, Mode, Problem, Severity
from gtest_explorer.results import CaseResult, Shortcut, Status
from gtest_explorer.scheduling.priorities import position_of
from gtest_explorer.scheduling.resources import Grant
from gtest_explorer.scheduling.retries import as_problems, passed_after
from gtest_explorer.text import some

_WORDS = {
    Shortcut.FORK: 'forked',
    Shortcut.OVERCOMMIT: 'among more processes than CPUs',
    Shortcut.SPLIT: 'split over several processes',
}


@dataclass
class _Doubt:
    """What is held back for one planned job, and the shortcuts under which it went wrong."""

    # The ids of the cases that still lack a final verdict.
    open_cases: set[str] = field(default_factory=set)
    earlier: dict[str, CaseResult] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)
    shortcuts: set[Shortcut] = field(default_factory=set)
    # The ids of the targets that it ran beside, and of those that CTest would have run before it.
    neighbours: set[str] = field(default_factory=set)
    overtaken: set[str] = field(default_factory=set)
    is_queued: bool = False

    def __str__(self) -> str:
        parts = [words for each, words in _WORDS.items() if each in self.shortcuts]
        parts += [f'beside {some(self.neighbours)}'] if self.neighbours else []
        parts += [f'ahead of {some(self.overtaken)}'] if self.overtaken else []
        return ' and '.join(parts)


@dataclass(frozen=True)
class Weighed:
    """What becomes of an outcome."""

    # The part of it that stands.
    outcome: Outcome
    jobs: Sequence[Job] = ()
    events: Sequence[Event] = ()


class Confirmations:
    """The doubts of one round."""

    def __init__(self, origins: Sequence[Job], prerequisites: Collection[str]) -> None:
        self._origins = origins
        # The ids of the targets that others depend on, which CTest also starts out of turn.
        self._prerequisites = prerequisites
        # The ids of the cases that went wrong with no shortcut to blame.
        self._known_bad: set[str] = set()
        self._doubts: dict[int, _Doubt] = {}
        self._overtaken: dict[int, str] = {}
        # For each package, the planned jobs that have not started, in reverse CTest order.
        self._unstarted: dict[str, list[Job]] = {}
        self._started: set[int | None] = set()
        ordered = [
            job for job in origins if job.policy.mode is Mode.AUTO and position_of(job) is not None
        ]
        for job in sorted(ordered, key=lambda job: position_of(job) or 0, reverse=True):
            self._unstarted.setdefault(job.target.package_id, []).append(job)

    def note_start(self, job: Job) -> None:
        if job.origin is None:
            return
        if job.purpose is Purpose.CONFIRMATION:
            self._doubts[job.origin].is_queued = False
            return
        if job.policy.mode is not Mode.AUTO:
            return
        self._started.add(job.origin)
        waiting = self._unstarted.get(job.target.package_id, [])
        while waiting and waiting[-1].origin in self._started:
            waiting.pop()
        position = position_of(self._origins[job.origin]) or 0
        is_early = bool(waiting) and (position_of(waiting[-1]) or 0) < position
        was_asked_for = job.policy.options.shuffle_seed or job.target.id in self._prerequisites
        if is_early and not was_asked_for:
            self._overtaken[job.origin] = waiting[-1].target.id

    def shortcuts_of(self, job: Job, grant: Grant, *, is_forked: bool) -> set[Shortcut]:
        """Return the shortcuts because of which a failure of this job must be confirmed."""
        if (
            job.origin is None
            or job.purpose is not Purpose.CASES
            or job.policy.options.excuses_nothing
        ):
            return set()
        neighbours = grant.neighbours - {job.target.id} if job.is_split else grant.neighbours
        overlaps = job.policy.mode is Mode.AUTO and (neighbours or job.origin in self._overtaken)
        taken = {
            Shortcut.SPLIT: job.is_split,
            Shortcut.OVERLAP: overlaps,
            Shortcut.FORK: is_forked,
            Shortcut.OVERCOMMIT: grant.was_overcommitted,
        }
        return {shortcut for shortcut, is_taken in taken.items() if is_taken}

    def weigh(self, job: Job, outcome: Outcome, grant: Grant, *, may_confirm: bool) -> Weighed:
        if job.purpose is Purpose.CONFIRMATION:
            return self._settle(job, outcome)
        if not outcome.went_wrong:
            return Weighed(outcome)
        shortcuts = self.shortcuts_of(job, grant, is_forked=outcome.was_forked)
        if not (may_confirm and shortcuts):
            self._known_bad.update(result.id for result in outcome.results if result.is_bad)
            return Weighed(outcome)
        assert job.origin is not None
        doubt = self._doubts.setdefault(job.origin, _Doubt())
        doubt.open_cases.update(case.id for case in job.cases)
        doubt.earlier.update((result.id, result) for result in outcome.results)
        doubt.problems += outcome.problems
        doubt.shortcuts |= shortcuts
        if Shortcut.OVERLAP in shortcuts:
            doubt.neighbours |= grant.neighbours - ({job.target.id} if job.is_split else set())
        doubt.overtaken.update(filter(None, [self._overtaken.get(job.origin)]))
        events = [CaseRetrying(result, str(doubt)) for result in outcome.results if result.is_bad]
        if doubt.is_queued:
            return Weighed(Outcome(), events=events)
        doubt.is_queued = True
        origin = self._origins[job.origin]
        keeps_apart = origin.policy.mode is Mode.AUTO
        policy = replace(origin.policy, keeps_apart=keeps_apart, may_overcommit=False)
        plain = replace(origin, policy=policy, purpose=Purpose.CONFIRMATION)
        return Weighed(Outcome(), [plain], events)

    def give_up(self, job: Job) -> Outcome:
        """Return what was held back for a confirmation that will not run, and the rest."""
        doubt = self._doubts[job.origin or 0]
        cases = [case for case in job.cases if case.id in doubt.open_cases]
        doubt.open_cases.difference_update(case.id for case in cases)
        results = tuple(doubt.earlier[case.id] for case in cases if case.id in doubt.earlier)
        unrun = tuple(case for case in cases if case.id not in doubt.earlier)
        return Outcome(results, tuple(doubt.problems), (unrun,))

    def _settle(self, job: Job, outcome: Outcome) -> Weighed:
        """Let the plain run's verdicts stand, for the cases that have none yet."""
        doubt = self._doubts[job.origin or 0]
        is_cut_short = outcome.remaining or any(
            r.status is Status.CANCELLED for r in outcome.results
        )
        done = {case.id for case in job.cases} - doubt.open_cases
        results, recovered = [], []
        for result in (each for each in outcome.results if each.id not in done):
            earlier = doubt.earlier.get(result.id)
            if earlier and result.status is Status.CANCELLED:
                result = earlier
            elif earlier and earlier.is_bad and not result.is_bad:
                recovered.append(result.id)
                result = (
                    passed_after(earlier, result) if result.status is Status.PASSED else result
                )
            results.append(result)
        doubt.open_cases.difference_update(
            (r.id for r in results), (c.id for c in outcome.replaced)
        )
        unexpected = (r for r in outcome.results if r.id in done and r.id not in self._known_bad)
        again = as_problems(job, unexpected, 'in the unsplit process')
        remaining = (_without(group, done) for group in outcome.remaining)
        outcome = replace(
            outcome,
            results=tuple(results),
            problems=(*outcome.problems, *again),
            remaining=tuple(filter(None, remaining)),
        )
        is_clean = job.cases == self._origins[job.origin or 0].cases and not (
            outcome.went_wrong or is_cut_short
        )
        if not (recovered or is_clean):
            return Weighed(outcome)
        warning = _warning(job, doubt, recovered)
        ruled_out = ShortcutsRuledOut(job.target.id, frozenset(doubt.shortcuts))
        return Weighed(replace(outcome, problems=(*outcome.problems, warning)), events=[ruled_out])


def _warning(job: Job, doubt: _Doubt, recovered: list[str]) -> Problem:
    """Say what happened, and give the override that prevents it on every machine."""
    target = job.target
    remedies = []
    if Shortcut.OVERLAP in doubt.shortcuts:
        setting = 'mode: registered' if doubt.overtaken else f'lock: {json.dumps(target.package)}'
        remedies.append(
            f'overrides: [{{match: {json.dumps(f"{target.package_id}/*")}, {setting}}}]'
        )
    elif Shortcut.SPLIT in doubt.shortcuts:
        remedies.append(f'overrides: [{{match: {json.dumps(target.id)}, mode: executable}}]')
    remedies += ['launcher: exec'] * (Shortcut.FORK in doubt.shortcuts)
    remedies += ['concurrency: 0'] * (Shortcut.OVERCOMMIT in doubt.shortcuts)
    message = (
        f'{some(recovered) or "it"} went wrong {doubt}, but not when run the plain way. '
        'Later runs here avoid that, and this setting makes it permanent: '
        + ' and '.join(remedies)
    )
    output = '\n'.join(f'{each.message}\n{each.output}' for each in doubt.problems)
    return Problem(Severity.WARNING, target.id, message, output, fails_strict=True)


def _without(cases: Iterable[Case], ids: Collection[str]) -> tuple[Case, ...]:
    return tuple(case for case in cases if case.id not in ids)
