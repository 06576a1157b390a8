import pytest

from gtest_explorer.reporting.comparisons import comparison_in

EQUALITY = 'Expected equality of these values:\n'


@pytest.mark.parametrize(
    'message',
    [
        f'{EQUALITY}  joints()\n    Which is: 5\n  6',
        f'{EQUALITY}  6\n  joints()\n    Which is: 5',
        f'{EQUALITY}  joints()\n    Which is: 5\n  wanted\n    Which is: 6\nof the arm',
        'Value of: joints()\nExpected: is equal to 6\n  Actual: 5 (of type int)',
        '>       assert joints == 6\nE       assert 5 == 6\n',
        'AssertionError: 5 != 6\nTraceback',
    ],
)
def test_six_was_expected_and_five_came(message):
    assert comparison_in(message) == ('6', '5')


def test_another_failure_has_no_values():
    assert comparison_in('Expected: (a) < (b), actual: 6 vs 5') is None
