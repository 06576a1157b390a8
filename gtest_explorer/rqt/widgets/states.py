"""States."""

from gtest_explorer.reporting.style import PLAIN
from gtest_explorer.results import BAD_STATUSES, CaseResult, RunState, Status, Summary

# A state is a status, or one of three more. A group shows the first that one of its cases has.
STATES = (
    *('running', 'crashed', 'timed_out', 'failed', 'errored'),
    *('cancelled', 'not_run', 'flaky', 'passed', 'skipped'),
)
BAD_STATES = frozenset(status.value for status in BAD_STATUSES)
_STATE_OF_STATUS = {status: status.value for status in Status}


def state_of(result: CaseResult) -> str:
    return 'flaky' if result.flaky else _STATE_OF_STATUS[result.status]


def state_words(state: str) -> str:
    return state.replace('_', ' ')


def seconds(duration: float) -> str:
    return f'{duration * 1000:.0f} ms' if duration < 1 else f'{duration:.1f} s'


def run_state(summary: Summary) -> str:
    if summary.errors or any(summary.counts.get(status) for status in BAD_STATUSES):
        return 'failed'
    if not summary.has_ended:
        return 'running'
    if summary.state is RunState.CANCELLED:
        return 'cancelled'
    return 'errored' if summary.exit_code else 'passed'


def run_text(summary: Summary) -> str:
    state = '' if summary.state is RunState.FINISHED else f'{summary.state.value}: '
    return state + PLAIN.counts(summary)
