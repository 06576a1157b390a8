"""A reader that falls behind loses output, and nothing else."""

from gtest_explorer.events import (
    DROPPED_OUTPUT,
    MAX_UNREAD_OUTPUT,
    CaseFinished,
    EventStream,
    Output,
    RunFinished,
)
from gtest_explorer.results import CaseResult, Status

HALF = Output('p/t', '', 'x' * (MAX_UNREAD_OUTPUT // 2))
RESULT = CaseFinished(CaseResult('p/t::S.a', Status.FAILED))


def test_output_past_the_limit_is_dropped_with_one_mark_until_the_reader_is_back():
    stream = EventStream()
    batches = stream.batches()
    stream.put([HALF, HALF, HALF, HALF, RESULT])
    assert next(batches) == [HALF, HALF, Output('p/t', '', DROPPED_OUTPUT), RESULT]
    stream.put([HALF])
    assert next(batches) == [HALF]


def test_nothing_follows_the_end_of_a_run():
    stream = EventStream()
    stream.put([RunFinished(None)])
    stream.put([RESULT])
    assert list(stream.batches()) == [[RunFinished(None)]]
