"""What went wrong under a shortcut, and the verdicts and warnings that its trials lead to."""

import json

from gtest_explorer.jobs import Job, Outcome
from gtest_explorer.model import Problem, Severity
from gtest_explorer.plain_data import dataclass, field, replace
from gtest_explorer.results import CaseResult, Shortcut, Status
from gtest_explorer.scheduling.load_trials import FAILURES_NEEDED, LoadTrials
from gtest_explorer.scheduling.retries import passed_after
from gtest_explorer.text import some

_WORDS = {
    Shortcut.FORK: 'forked',
    Shortcut.OVERCOMMIT: 'among more processes than CPUs',
    Shortcut.SPLIT: 'split over several processes',
    Shortcut.OBSERVE: 'observed',
}


@dataclass
class Doubt:
    """What is held back for one planned job, and the circumstances in which it went wrong."""

    # The jobs that went wrong, which are several after a split, and those that ran beside them.
    jobs: list[Job] = field(default_factory=list)
    neighbours: list[Job] = field(default_factory=list)
    # The ids of the cases that still lack a final verdict.
    open_cases: set[str] = field(default_factory=set)
    earlier: dict[str, CaseResult] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)
    shortcuts: set[Shortcut] = field(default_factory=set)
    is_queued: bool = False
    # While trials go on: what the confirmation has shown, and the trials that are still to come.
    confirmed: Outcome | None = None
    trials: list[bool] = field(default_factory=list)
    # How many jobs of the present trial have yet to end, and what has gone wrong in the others.
    running: int = 0
    wrong: set[str] = field(default_factory=set)
    # The ids of the cases that have behaved as the shortcut's victims so far; '' for the process.
    suspects: set[str] = field(default_factory=set)
    # These come first, while they last; and the cases that they have shown to fail under load.
    load_trials: LoadTrials | None = None
    fragile: set[str] = field(default_factory=set)

    def __str__(self) -> str:
        parts = [words for each, words in _WORDS.items() if each in self.shortcuts]
        if Shortcut.OVERLAP in self.shortcuts:
            parts.append(f'beside {some({each.target.id for each in self.neighbours})}')
        return ' and '.join(parts)

    def recovered(self, outcome: Outcome) -> set[str]:
        """Return what went wrong under the shortcuts and not in `outcome`, as `wrong_in` does."""
        good = {r.id for r in outcome.results if not r.is_bad and r.status is not Status.CANCELLED}
        before = wrong_in(Outcome(tuple(self.earlier.values()), tuple(self.problems)))
        return (before & (good | {''})) - wrong_in(outcome)

    def verdict(self, plain: CaseResult) -> CaseResult:
        """Return a case's verdict, given its result without any shortcut."""
        earlier = self.earlier.get(plain.id)
        if earlier and plain.status is Status.CANCELLED:
            return earlier
        if not (earlier and earlier.is_bad) or plain.is_bad:
            return plain
        if plain.id in self.suspects or plain.id in self.fragile:
            return passed_after(earlier, plain) if plain.status is Status.PASSED else plain
        message = f'intermittent: {earlier.message} (it {plain.status.value} when run again)'
        return replace(earlier, message=message, attempts=earlier.attempts + 1)

    def warning(self) -> Problem:
        """Say what happened, and give the setting that prevents it on every machine."""
        target, shortcuts = self.jobs[0].target, self.shortcuts
        remedies = []
        if Shortcut.OVERLAP in shortcuts:
            match, lock = json.dumps(f'{target.package_id}/*'), json.dumps(target.package)
            remedies.append(f'overrides: [{{match: {match}, lock: {lock}}}]')
        elif shortcuts & {Shortcut.SPLIT, Shortcut.OBSERVE}:
            remedies.append(f'overrides: [{{match: {json.dumps(target.id)}, mode: executable}}]')
        remedies += ['launcher: exec'] * (Shortcut.FORK in shortcuts)
        remedies += ['concurrency: 0'] * (Shortcut.OVERCOMMIT in shortcuts)
        message = (
            f'{some(self.suspects - {""}) or "it"} went wrong each time that it ran {self}, and '
            'never without that. Later runs here avoid it, and this setting makes it permanent: '
            + ' and '.join(remedies)
        )
        output = '\n'.join(f'{each.message}\n{each.output}' for each in self.problems)
        return Problem(Severity.WARNING, target.id, message, output, fails_strict=True)

    def fragility_warning(self) -> Problem:
        message = (
            f'{some(self.fragile)} has a race or a tight time limit: it went wrong '
            f'{FAILURES_NEEDED} more times with the CPUs busy, and never with them idle. '
            'Later runs here give it room'
        )
        return Problem(Severity.WARNING, self.jobs[0].target.id, message, fails_strict=True)


def wrong_in(outcome: Outcome) -> set[str]:
    """Return the ids of the bad cases, and '' if the process had a problem."""
    problems = {'' for each in outcome.problems if each.is_error}
    return {each.id for each in outcome.results if each.is_bad} | problems
