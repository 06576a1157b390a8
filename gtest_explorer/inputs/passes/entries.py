"""One process's pass, as it is stored and as it is replayed."""

import json
from typing import Any, NamedTuple

from gtest_explorer.ids import Id, case_id
from gtest_explorer.jobs import Job, Outcome
from gtest_explorer.model import Case
from gtest_explorer.plain_data import replace
from gtest_explorer.results import CaseResult, Status

_GOOD = (Status.PASSED.value, Status.SKIPPED.value)
_MAX_SECONDS = 10**7


class Pass(NamedTuple):
    """It holds no output, as a test may print a secret."""

    run_id: str
    seconds: float
    # Of each case: its name, status, duration, message and properties.
    results: list[Any]
    # The suite and the name of each case that the job did not know of.
    new_cases: list[Any]
    confirms_case_list: bool
    shares: str

    @classmethod
    def of(cls, outcome: Outcome, run_id: str, seconds: float) -> 'Pass':
        results = [
            (Id.parse(r.id).name, r.status.value, r.duration, r.message, r.properties)
            for r in outcome.results
        ]
        new_cases = [(case.suite, case.name) for case in outcome.new_cases]
        shares = outcome.shares or ''
        return cls(run_id, seconds, results, new_cases, outcome.confirms_case_list, shares)

    @classmethod
    def parse(cls, content: bytes, job: Job) -> 'Pass':
        """Raise ValueError for anything but a pass of the job's cases."""
        try:
            found = cls(*json.loads(content))
            outcome = found.replayed(job)
        except (TypeError, RecursionError, OverflowError) as error:
            raise ValueError(str(error)) from None
        ids = [each.id for each in outcome.results]
        expected = {c.id for c in (*job.cases, *outcome.new_cases) if c not in outcome.replaced}
        is_sound = (
            all(status in _GOOD for _, status, *_ in found.results)
            and all(0 <= each < _MAX_SECONDS for each in found._durations(outcome))
            and (isinstance(found.run_id, str) and found.run_id.isalnum())
        )
        if not (is_sound and ids and sorted(ids) == sorted(expected)):
            raise ValueError('it is no pass of these cases')
        return found

    def encoded(self) -> bytes:
        return json.dumps(self, separators=(',', ':')).encode()

    def replayed(self, job: Job) -> Outcome:
        target_id = job.target.id
        results = tuple(
            CaseResult(
                case_id(target_id, str(name)),
                Status(status),
                float(duration),
                str(message),
                properties=tuple((str(key), str(value)) for key, value in properties),
                cached_from=self.run_id,
            )
            for name, status, duration, message, properties in self.results
        )
        unnamed = (Case('', target_id, str(suite), str(name)) for suite, name in self.new_cases)
        ids = {each.id for each in results}
        return Outcome(
            results,
            new_cases=tuple(replace(c, id=case_id(target_id, c.full_name)) for c in unnamed),
            replaced=tuple(c for c in job.cases if c.is_placeholder and c.id not in ids),
            confirms_case_list=bool(self.confirms_case_list),
            shares=str(self.shares),
            saved_seconds=float(self.seconds),
        )

    def _durations(self, outcome: Outcome) -> list[float]:
        return [float(self.seconds), *(each.duration for each in outcome.results)]


def why_unclean(outcome: Outcome) -> str:
    """Return why an outcome that did not go wrong is still no clean pass; nothing if it is one."""
    if outcome.problems:
        return outcome.problems[0].message
    if any(each.flaky for each in outcome.results):
        return 'a case of it is flaky'
    if any(each.leaked for each in outcome.results):
        return 'it leaks a process'
    has_pass = any(each.status is Status.PASSED for each in outcome.results)
    return '' if has_pass else 'none of its cases passed'
