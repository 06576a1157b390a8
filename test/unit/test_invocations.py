"""Options survive their way through text."""

import pytest

from gtest_explorer.errors import UsageError
from gtest_explorer.invocations import from_pairs, invocation_of, options_in, pairs_of
from gtest_explorer.model import Mode
from gtest_explorer.options import RunOptions, Selection
from gtest_explorer.settings.model import SettingsSource

SELECTION = Selection(exclude=('--retries', 'a b'), partition=(1, 3), only_targets=frozenset())
OPTIONS = RunOptions(Mode.CASE, timeout=0.0, retries=2, until_fail=True, shuffle_seed=7)


def test_a_request_gives_back_its_options():
    assert from_pairs([*pairs_of(SELECTION), *pairs_of(OPTIONS)]) == (SELECTION, OPTIONS)


def test_run_again_has_the_options_of_the_stored_command():
    assert options_in(invocation_of(SELECTION, OPTIONS, SettingsSource()).command) == OPTIONS
    with pytest.raises(UsageError, match='Run this there'):
        options_in('gtest-explore run --env MAP')
