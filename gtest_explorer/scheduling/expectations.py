"""Applies the overrides `quarantine` and `expect` to verdicts."""

from collections.abc import Callable, Collection, Iterable, Iterator
from datetime import date

from gtest_explorer.events import CaseEnded, Event
from gtest_explorer.jobs import Job, Purpose
from gtest_explorer.model import Case, Problem, Severity
from gtest_explorer.plain_data import replace
from gtest_explorer.results import RECENT_VERDICTS, CaseHistory, CaseResult, Status
from gtest_explorer.settings.model import Override


class Expectations:
    """Takes each override with the ids that it matches. Later ones win."""

    def __init__(self, overrides: Iterable[tuple[Override, Collection[str]]] = ()) -> None:
        self._reasons: dict[str, str] = {}
        self._must_fail: set[str] = set()
        self._entries = [each for each in overrides if each[0].quarantine or each[0].expect]
        for override, ids in self._entries:
            if override.quarantine:
                reason = '' if _has_ended(override) else override.quarantine
                self._reasons |= dict.fromkeys(ids, reason)
            if override.expect == 'fail':
                self._must_fail.update(ids)
            elif override.expect:
                self._must_fail.difference_update(ids)

    def is_quarantined(self, case_id: str) -> bool:
        return bool(self._reasons.get(case_id))

    def applied_to(self, result: CaseResult) -> CaseResult:
        if result.id in self._must_fail and result.status is Status.FAILED:
            result = CaseResult(result.id, Status.SKIPPED, result.duration, 'expected to fail')
        elif result.id in self._must_fail and result.status is Status.PASSED:
            message = 'it passed, but an override has `expect: fail`'
            result = replace(result, status=Status.FAILED, message=message, cached_from='')
        reason = self._reasons.get(result.id)
        return replace(result, quarantine=reason) if reason else result

    def applied_to_all(self, results: Iterable[CaseResult]) -> list[CaseResult]:
        return list(map(self.applied_to, results) if self._entries else results)

    def excuses(self, result: CaseResult) -> bool:
        return result.is_bad and not self.applied_to(result).fails_run

    def held_back(self, events: list[Event]) -> list[Event]:
        """Take the provisional verdict from the cases whose final one will read otherwise."""
        if not self._entries:
            return events
        return [
            CaseEnded(each.id, None, each.duration)
            if type(each) is CaseEnded
            and (each.id in self._must_fail or self.is_quarantined(each.id))
            else each
            for each in events
        ]

    def checks_after(self, job: Job, final: list[CaseResult]) -> tuple[list[Job], list[Problem]]:
        """An excused failure explains its process's exit code, which may hide another fault.

        So the other cases of that process run once more without it, as after a retry.
        """
        bad = [each for each in final if each.is_bad] if self._entries else []
        if not (bad and all(map(self.excuses, bad))):
            return [], []
        passed = {each.id for each in final if each.status is Status.PASSED}
        if not (others := tuple(case for case in job.cases if case.id in passed)):
            return [], []
        if job.target.rules.need_registered_process:
            message = f'{bad[0].id} cannot be excused: a CTest rule judges its process as a whole'
            return [], [Problem(Severity.ERROR, job.target.id, message)]
        if job.target.binary.why_whole or any(case.together for case in others):
            return [], []
        return [Job(job.target, others, job.policy, Purpose.EXIT_CHECK)], []

    def advice(
        self, selected: Iterable[Case], latest: Callable[[], Iterable[CaseHistory]]
    ) -> Iterator[Problem]:
        """Say which quarantines of the selected cases have ended, or could end."""
        if not (entries := [(o, ids) for o, ids in self._entries if o.quarantine]):
            return
        chosen = {case.id for case in selected}
        steady = {case.id for case in latest() if case.recent == 'p' * RECENT_VERDICTS}
        for override, ids in (each for each in entries if not chosen.isdisjoint(each[1])):
            name = f'the quarantine of {override.match!r}'
            if _has_ended(override):
                yield Problem(Severity.WARNING, '', f'{name} ended on {override.until}')
            elif steady.issuperset(ids):
                message = f'{name} can go: it has passed {RECENT_VERDICTS} times in a row'
                yield Problem(Severity.WARNING, '', message)


def _has_ended(override: Override) -> bool:
    return override.until is not None and override.until < date.today()
