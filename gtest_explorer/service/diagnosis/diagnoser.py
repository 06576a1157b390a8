"""Chooses the experiments, and draws the conclusion."""

import bisect
import json
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from gtest_explorer.diagnoses import Cause, Diagnosis
from gtest_explorer.errors import UsageError
from gtest_explorer.events import Progress
from gtest_explorer.ids import Id, case_id
from gtest_explorer.inputs.environments import command_of
from gtest_explorer.model import Case, Catalog
from gtest_explorer.options import RunOptions
from gtest_explorer.results import JobRecord, StoredRun
from gtest_explorer.service.diagnosis.experiments import Experiments, Setting, Stopped
from gtest_explorer.service.explorer import Explorer
from gtest_explorer.system.domains.environment import RMW_VARIABLE, installed_middlewares
from gtest_explorer.text import plural, some

_ALONE, _BUSY = Setting(), Setting(busy_cpus=True)
_BUSY_TRIES = 10
_FIRST_TRIES, _CONFIRMING_TRIES = 3, 6
# A case that fails one time in five passes that many in a row about once in 7,500 diagnoses.
_ALONE_TRIES = 40
_FAILING_TRIES = 20
_SEEDS = range(1, 9)
_MOST_NEIGHBOURS = 8


class _IsFlaky(Exception):
    """The same circumstances have given both verdicts."""

    def __init__(self, setting: Setting) -> None:
        self.setting = setting


class _Diagnoser:
    def __init__(
        self, experiments: Experiments, announce: Callable[[str], None], saved: Sequence[StoredRun]
    ) -> None:
        self._experiments = experiments
        self._announce = announce
        self._case = experiments.case
        self._target = experiments.catalog.targets_by_id[self._case.target_id]
        found = next(filter(None, (run.failure_of(self._case.id) for run in saved)), None)
        self._stored = found or experiments.explorer.history.last_failure(self._case.id)
        # The circumstances that have changed its verdict, once there are any.
        self._suspect: Setting | None = None
        self._good_middlewares: list[str] = []
        self._tried: list[str] = []

    def diagnose(self) -> Diagnosis:
        try:
            self._investigate()
        except _IsFlaky as flaky:
            self._announce('how often it fails')
            with suppress(Stopped):
                self._experiments.tries(flaky.setting, _FAILING_TRIES, while_alike=False)
            return self._flaky(flaky.setting)
        except Stopped:
            found = self._conclusion()
            sentence = f'{found.sentence} This is not confirmed, as the diagnosis was cut short.'
            return found._replace(sentence=sentence, is_confirmed=False)
        return self._conclusion()

    def _investigate(self) -> None:
        self._announce('alone')
        fails_alone = self._verdict(_ALONE, _FIRST_TRIES)
        shared = self._find_in_order(fails_alone)
        if not (self._suspect or fails_alone):
            self._find_neighbour(shared)
        if not (self._suspect or fails_alone):
            self._find_in_shuffles()
        if not self._suspect:
            self._find_middleware()
        if not (self._suspect or fails_alone):
            self._find_under_load()
        self._announce('alone again')
        self._verdict(_ALONE, _FAILING_TRIES if fails_alone else _ALONE_TRIES)
        if self._suspect and self._suspect.after and not self._suspect.beside:
            self._announce('the smallest set again')
            self._verdict(self._suspect, _CONFIRMING_TRIES)

    def _verdict(self, setting: Setting, count: int) -> bool:
        """Return whether the case fails, if that many tries agree."""
        outcomes = self._experiments.tries(setting, count)
        if len(set(outcomes)) > 1:
            # If the case is flaky alone too, report that.
            raise _IsFlaky(
                _ALONE if len(set(self._experiments.tries(_ALONE, _ALONE_TRIES))) > 1 else setting
            )
        return outcomes[0]

    def _find_in_order(self, fails_alone: bool) -> Setting:
        """Try the cases that ran before the stored failure, then the registered order.

        Return the first of those settings.
        """
        target, case = self._target, self._case
        if target.binary.why_whole:
            return _ALONE
        registered = [c.id for c in target.cases if c.registration == case.registration]
        settings = {
            Setting(tuple(registered[: registered.index(case.id)])): 'its registered process'
        }
        if self._stored and (ids := self._ids_of(job := self._stored[0])).count(case.id):
            stored = Setting(ids[: ids.index(case.id)], job.seed)
            settings = {stored: 'the process in which it failed', **settings}
        for setting, name in settings.items():
            if setting.after and not self._suspect:
                self._note(f'in {name}')
                if self._verdict(setting, _FIRST_TRIES) != fails_alone:
                    self._narrow(setting, 'after', lambda s: self._verdict(s, 1) != fails_alone)
        first = next(iter(settings))
        return first if first.after else _ALONE

    def _find_in_shuffles(self) -> None:
        ids = tuple(c.id for c in self._target.cases if c != self._case)
        if not ids or self._target.binary.why_whole:
            return
        self._note(f'in {len(_SEEDS)} random orders')
        for seed in _SEEDS:
            if self._verdict(Setting(ids, seed), 1):
                setting = Setting(self._experiments.last_earlier, seed)
                if self._verdict(setting, _FIRST_TRIES):
                    self._narrow(setting, 'after', partial(self._verdict, count=1))
                    return
                raise _IsFlaky(Setting(ids, seed))

    def _find_middleware(self) -> None:
        names = installed_middlewares(command_of(self._target).env)
        if len(names) < 2 or RMW_VARIABLE in self._target.ros.own_variables:
            return
        self._note(f'on {some(names)}')
        failing = [each for each in names if self._verdict(Setting(rmw=each), _FIRST_TRIES)]
        if failing and (passing := [each for each in names if each not in failing]):
            self._suspect, self._good_middlewares = Setting(rmw=failing[0]), passing
            for each in (failing[0], passing[0]):
                self._verdict(Setting(rmw=each), _CONFIRMING_TRIES)

    def _find_under_load(self) -> None:
        self._note('with busy CPUs')
        if any(self._experiments.tries(_BUSY, n)[-1] for n in range(1, _BUSY_TRIES + 1)):
            self._suspect = _BUSY
            self._experiments.tries(_BUSY, _BUSY_TRIES, while_alike=False)

    def _find_neighbour(self, shared: Setting) -> None:
        def disturbs(setting: Setting, count: int = _FIRST_TRIES) -> bool:
            return any(self._experiments.tries(setting, n)[-1] for n in range(1, count + 1))

        for ids in list(dict.fromkeys(self._neighbours()))[:_MOST_NEIGHBOURS]:
            self._note(f'beside {Id.parse(ids[0]).target_id}')
            # Try the case alone, which can hit any moment, and then with its original timing.
            for setting in dict.fromkeys((Setting(beside=ids), shared._replace(beside=ids))):
                if disturbs(setting):
                    self._narrow(setting, 'beside', disturbs)
                    narrowed = self._suspect or setting
                    if not any(
                        self._experiments.tries(narrowed, _CONFIRMING_TRIES, while_alike=False)
                    ):
                        self._suspect = setting
                    return

    def _neighbours(self) -> Iterator[tuple[str, ...]]:
        """Yield the cases of the processes that ran beside it, then of its package's targets."""
        jobs = self._stored[1] if self._stored else ()
        stored = [tuple(i for i in self._ids_of(job) if i != self._case.id) for job in jobs]
        own = [
            tuple(case.id for case in each.cases)
            for each in self._experiments.catalog.targets
            if each.package_id == self._target.package_id and each is not self._target
        ]
        return filter(None, stored + own)

    def _narrow(self, setting: Setting, part: str, has_effect: Callable[[Setting], bool]) -> None:
        """Find the fewest of those cases that have the effect, each by a binary search."""
        self._suspect = setting
        rest: Sequence[str] = getattr(setting, part)
        found: tuple[str, ...] = ()

        def with_first(count: int) -> Setting:
            changes: dict[str, Any] = {part: (*rest[:count], *found)}
            return setting._replace(**changes)

        while rest and not (found and has_effect(with_first(0))):
            self._announce(f'fewer than {plural(len(rest) + len(found), "case")}')
            last = bisect.bisect_left(
                range(1, len(rest)), True, key=lambda n: has_effect(with_first(n))
            )
            rest, found = rest[:last], (rest[last], *found)
            self._suspect = with_first(len(rest))
        self._suspect = with_first(0)

    def _ids_of(self, job: JobRecord) -> tuple[str, ...]:
        """Return a stored job's cases that still exist, or else all cases of its target."""
        catalog = self._experiments.catalog
        ids = (case_id(job.target_id, name) for name in job.names)
        target = catalog.targets_by_id.get(job.target_id)
        known = tuple(filter(catalog.cases_by_id.__contains__, ids))
        return known or tuple(case.id for case in (target.cases if target else ()))

    def _note(self, how: str) -> None:
        self._announce(how)
        self._tried += [] if how in self._tried else [how]

    def _conclusion(self) -> Diagnosis:
        alone, setting = self._experiments.outcomes.get(_ALONE, []), self._suspect
        times = plural(len(alone), 'time')
        if len(set(alone)) > 1:
            return self._flaky(_ALONE)
        if setting and setting.beside:
            cure = self._lock_for(setting.beside)
            sentence = f'fails beside {some(setting.beside)}, and passed {times} alone. {cure}'
            return self._found(Cause.PARALLEL, sentence, setting, setting.beside)
        if setting and setting.rmw:
            sentence = f'fails on {setting.rmw}, and passes on {some(self._good_middlewares)}.'
            return self._found(Cause.RMW, sentence, setting)
        if setting == _BUSY:
            busy = self._experiments.outcomes[_BUSY]
            sentence = f'fails when the CPUs are busy: {sum(busy)} of {len(busy)} tries'
            return self._found(Cause.LOAD, f'{sentence}, and passed {times} otherwise.', _BUSY)
        if setting and all(alone):
            sentence = f'passes only after {some(setting.after)} in the same process'
            sentence += f', and failed {times} alone.'
            return self._found(Cause.ORDER, sentence, _ALONE, setting.after)
        if setting:
            sentence = (
                f'fails after {some(setting.after)} in the same process, and passed {times} alone.'
            )
            return self._found(Cause.ORDER, sentence, setting, setting.after)
        if any(alone):
            return self._found(
                Cause.ALWAYS, f'always fails: {times} out of {len(alone)}, alone too.', _ALONE
            )
        tried = ', '.join([f'{times} alone', *self._tried])
        return self._found(Cause.NOT_REPRODUCED, f'did not fail. It was tried {tried}.', _ALONE)

    def _flaky(self, setting: Setting) -> Diagnosis:
        outcomes = self._experiments.outcomes[setting]
        how = f'after {some(setting.after)}, though never alone' if setting.after else 'alone'
        how = f'on {setting.rmw}' if setting.rmw else how
        sentence = f'is flaky: it failed {sum(outcomes)} of {len(outcomes)} tries {how}.'
        return self._found(Cause.FLAKY, sentence, setting)

    def _found(
        self, cause: Cause, predicate: str, setting: Setting, culprits: tuple[str, ...] = ()
    ) -> Diagnosis:
        outcomes, id_ = self._experiments.outcomes.get(setting, []), self._case.id
        words = [*setting.after, id_, *setting.beside]
        is_own_target = any(Id.parse(each).target_id == self._target.id for each in setting.beside)
        words += ['--mode', 'case' if is_own_target else 'executable'] * (len(words) > 1)
        words += ['--shuffle', str(setting.seed)] * bool(setting.seed)
        words += ['-j', str(max(2, len(setting.beside) + 1 if is_own_target else 0))] * bool(
            setting.beside
        )
        words += ['--busy-cpus'] * setting.busy_cpus
        words += ['--env', f'{RMW_VARIABLE}={setting.rmw}'] * bool(setting.rmw)
        is_rare = cause not in (Cause.ALWAYS, Cause.ORDER, Cause.RMW)
        words += ['--until-fail', '--repeat', '100'] * is_rare
        words += ['--run-disabled'] * self._case.disabled
        return Diagnosis(
            id_, cause, f'{id_} {predicate}', len(outcomes), sum(outcomes), culprits, tuple(words)
        )

    def _lock_for(self, neighbours: tuple[str, ...]) -> str:
        other = neighbours[0] if len(neighbours) == 1 else Id.parse(neighbours[0]).target_id
        lock = json.dumps(self._target.package)
        entries = ', '.join(
            f'{{match: {json.dumps(each)}, lock: {lock}}}' for each in (self._case.id, other)
        )
        return (
            f'A RESOURCE_LOCK on both cures that, and so does this setting: overrides: [{entries}]'
        )


def diagnose(
    explorer: Explorer,
    catalog: Catalog,
    case: Case,
    options: RunOptions,
    seconds: float,
    progress: Progress,
    is_cancelled: Callable[[], bool],
    saved: Sequence[StoredRun] = (),
) -> Diagnosis:
    """Experiment for up to that long."""
    if case.skip_reason:
        raise UsageError(f'{case.id} never runs: {case.skip_reason}')
    deadline = time.monotonic() + seconds
    experiments = Experiments(
        explorer, catalog, case, options, lambda: is_cancelled() or time.monotonic() > deadline
    )
    return _Diagnoser(experiments, partial(progress.announce, 'Trying'), saved).diagnose()
