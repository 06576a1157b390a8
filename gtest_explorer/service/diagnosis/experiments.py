"""Runs a case under chosen circumstances, and keeps count."""

from collections.abc import Callable
from concurrent.futures import wait
from typing import Any, NamedTuple

from gtest_explorer.events import CaseFinished, CaseStarted
from gtest_explorer.model import Case, Catalog, Mode
from gtest_explorer.options import RunOptions, Selection
from gtest_explorer.plain_data import dataclass, field, replace
from gtest_explorer.results import Status
from gtest_explorer.service.explorer import Explorer, LocalRun
from gtest_explorer.system.domains.environment import RMW_VARIABLE
from gtest_explorer.system.futures import ThreadPool


class Setting(NamedTuple):
    """The circumstances of one try. With none, the case runs alone."""

    # The ids of the cases that share its process, and the seed that orders them.
    after: tuple[str, ...] = ()
    seed: int = 0
    # The ids of the cases that another process runs meanwhile.
    beside: tuple[str, ...] = ()
    busy_cpus: bool = False
    # The middleware, if it is not left to the test's environment.
    rmw: str = ''


class Stopped(Exception):
    """The time is up, or the user has asked to stop."""


@dataclass
class Experiments:
    explorer: Explorer
    catalog: Catalog
    case: Case
    options: RunOptions
    should_stop: Callable[[], bool]
    # Whether the case failed, for each try so far.
    outcomes: dict[Setting, list[bool]] = field(default_factory=dict)
    # The ids of the cases that started before it in its last process.
    last_earlier: tuple[str, ...] = ()

    def tries(self, setting: Setting, count: int, *, while_alike: bool = True) -> list[bool]:
        """Try until there are that many outcomes, or two differ. Return them all."""
        outcomes = self.outcomes.setdefault(setting, [])
        while len(outcomes) < count and not (while_alike and len(set(outcomes)) > 1):
            outcomes.append((self._fails_beside if setting.beside else self._fails)(setting))
        return outcomes

    def _fails(self, setting: Setting) -> bool:
        run = self._start(
            (*setting.after, self.case.id),
            shuffle_seed=setting.seed or None,
            busy_cpus=setting.busy_cpus,
            env=(*self.options.env, *[f'{RMW_VARIABLE}={setting.rmw}'] * bool(setting.rmw)),
        )
        started, results = [], []
        for batch in run.events():
            started += [event.id for event in batch if type(event) is CaseStarted]
            results += [event.result for event in batch if type(event) is CaseFinished]
            if self.should_stop():
                run.cancel()
        # A placeholder gives way to the cases that its process reports.
        own = [each for each in results if each.id == self.case.id] or results
        if any(each.status is Status.CANCELLED for each in own):
            raise Stopped
        place = started.index(self.case.id) if self.case.id in started else None
        self.last_earlier = tuple(started[:place])
        return any(each.is_bad for each in own)

    def _fails_beside(self, setting: Setting) -> bool:
        """Run the case again and again while the other process lives, since it may be quicker.

        That process is never cut short, as it might then leave a file behind.
        """
        other, has_failed = self._start(setting.beside), False
        with ThreadPool(1) as pool:
            ended = pool.submit(lambda: sum(1 for _ in other.events()))
            try:
                has_failed = self._fails(setting)
                while not (has_failed or ended.done()):
                    has_failed = self._fails(setting)
            finally:
                while not wait([ended], 0.05).done:
                    if self.should_stop():
                        other.cancel()
        return has_failed

    def _start(self, ids: tuple[str, ...], **changes: Any) -> LocalRun:
        if self.should_stop():
            raise Stopped
        options = replace(
            self.options,
            mode=Mode.EXECUTABLE,
            retries=0,
            run_disabled=self.case.disabled,
            is_experiment=True,
            **changes,
        )
        return self.explorer.start(self.catalog, Selection(ids=ids), options)
