"""The states that the panels show for cases and runs, and the text for them.

A state is a string that names an icon: the value of a Status, 'running', 'queued', 'not_run',
'outdated' or 'flaky'.
"""

from gtest_explorer.reporting.style import PLAIN
from gtest_explorer.results import BAD_STATUSES, CaseResult, RunState, Status, Summary

# In order of priority: a group shows the first state that any of its cases has.
STATES = (
    *('running', 'crashed', 'timed_out', 'failed', 'errored'),
    *('queued', 'cancelled', 'not_run', 'outdated', 'flaky', 'passed', 'skipped'),
)
BAD_STATES = frozenset(status.value for status in BAD_STATUSES)
_STATE_OF_STATUS = {status: status.value for status in Status}


def state_of(result: CaseResult) -> str:
    """Return the result's status as a state, or 'flaky' if it passed on a retry."""
    return 'flaky' if result.flaky else _STATE_OF_STATUS[result.status]


def state_words(state: str) -> str:
    """Return a state as it is shown to the user."""
    return state.replace('_', ' ')


def seconds(duration: float) -> str:
    """Format a duration given in seconds, as in '12 ms' or '3.4 s'."""
    if 0 < duration < 0.001:
        return '< 1 ms'
    return f'{duration * 1000:.0f} ms' if duration < 1 else f'{duration:.1f} s'


def run_state(summary: Summary) -> str:
    """Return the state that stands for a run. It is 'failed' from the first failure on."""
    if summary.errors or summary.failing:
        return 'failed'
    if not summary.has_ended:
        return 'running'
    if summary.state is RunState.CANCELLED:
        return 'cancelled'
    return 'errored' if summary.exit_code else 'passed'


def run_text(summary: Summary) -> str:
    """Return a run's counts, preceded by its RunState unless it finished normally."""
    state = '' if summary.state is RunState.FINISHED else f'{summary.state.value}: '
    return state + PLAIN.counts(summary)
