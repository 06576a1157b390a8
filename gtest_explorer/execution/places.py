"""Gives what went wrong its place in the sources on this machine."""

from collections.abc import Callable
from functools import cache, cached_property
from typing import TYPE_CHECKING

from gtest_explorer import frameworks
from gtest_explorer.events import CaseEnded, Event
from gtest_explorer.jobs import Outcome
from gtest_explorer.model import Problem, Target
from gtest_explorer.plain_data import replace
from gtest_explorer.results import CaseResult, Failure, Status
from gtest_explorer.system.sources import locate
from gtest_explorer.text import without_colours

if TYPE_CHECKING:
    from gtest_explorer.debugging.stacks import Stacks


class Places:
    def __init__(self, target: Target) -> None:
        self._target = target

    @cached_property
    def _locate(self) -> Callable[[str], str]:
        return cache(lambda file: locate(file, self._target.sources) or file)

    @cached_property
    def _stacks(self) -> 'Stacks':
        from gtest_explorer.debugging.stacks import Stacks  # A green run never needs it.

        return Stacks(frameworks.of(self._target).own_functions, self._locate)

    def in_outcome(self, outcome: Outcome) -> Outcome:
        results = (self._in_result(r) if r.failures or r.is_bad else r for r in outcome.results)
        problems = map(self._in_problem, outcome.problems)
        return replace(outcome, results=tuple(results), problems=tuple(problems))

    def in_events(self, events: list[Event]) -> list[Event]:
        return [
            each._replace(failures=self._located(each.failures))
            if type(each) is CaseEnded and each.failures
            else each
            for each in events
        ]

    def _in_result(self, result: CaseResult) -> CaseResult:
        failures, stacks = self._located(result.failures), self._stacks
        if result.is_bad and result.has_own_message:
            if reported := stacks.reported_failure(without_colours(result.output)):
                failures += (reported,)
                result = replace(result, output=stacks.folded(without_colours(result.output)))
            elif place := stacks.users_place(result.message):
                what = 'hung' if result.status is Status.TIMED_OUT else 'crashed'
                failures += (Failure(*place, f'it {what} here'),)
        return replace(result, failures=failures, message=stacks.folded(result.message))

    def _in_problem(self, problem: Problem) -> Problem:
        if not (
            reported := self._stacks.reported_failure(text := without_colours(problem.output))
        ):
            return problem
        said = ': '.join(filter(None, (problem.message, reported.location, reported.message)))
        return replace(problem, message=said, output=self._stacks.folded(text))

    def _located(self, failures: tuple[Failure, ...]) -> tuple[Failure, ...]:
        return tuple(replace(each, file=self._locate(each.file)) for each in failures)
