"""The panel's verdicts, when runs are read out of order."""

from gtest_explorer.events import CaseEnded
from gtest_explorer.model import Case
from gtest_explorer.results import CaseResult, Status
from gtest_explorer.rqt.explorer.state.latest_results import LatestResults


def test_a_late_pass_of_an_older_run_does_not_hide_a_newer_failure():
    case, latest = Case('p/t::S.a', 'p/t', 'S', 'a'), LatestResults()
    latest.note_ended('older', [CaseEnded(case.id, Status.PASSED)])
    latest.record('newer', [CaseResult(case.id, Status.FAILED)])
    latest.record('older', [CaseResult(case.id, Status.PASSED)])
    assert latest.verdict(case).state == 'failed'
