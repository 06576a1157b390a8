"""Marks the cases that left a process behind."""

from collections.abc import Sequence

from gtest_explorer.frameworks.trace import Trace
from gtest_explorer.jobs import Job, Outcome
from gtest_explorer.model import Problem, Severity
from gtest_explorer.plain_data import replace

# The kernel counts a process's start in hundredths of a second, and we read output late.
_SLACK_SECONDS = 0.04


def with_leaks(job: Job, outcome: Outcome, trace: Trace, leak_times: Sequence[float]) -> Outcome:
    """Mark the cases that were running when a leaked process started, or warn if none was."""
    if not leak_times:
        return outcome
    suspects = {
        case.id
        for case in trace.cases.values()
        for time in leak_times
        if case.started - _SLACK_SECONDS <= time <= case.ended
    }
    if len(job.cases) == 1:
        suspects = {job.cases[0].id}
    if not suspects:
        problem = Problem(Severity.WARNING, job.target.id, 'it leaked a process, which was ended')
        return replace(outcome, problems=(*outcome.problems, problem))
    who = 'it' if len(suspects) == 1 else 'it, or a case next to it,'
    note = f'{who} leaked a process, which was ended'
    results = tuple(
        replace(result, leaked=True, message=result.message or note)
        if result.id in suspects
        else result
        for result in outcome.results
    )
    return replace(outcome, results=results)
