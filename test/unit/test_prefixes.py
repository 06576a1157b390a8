from hypothesis import given
from hypothesis import strategies as st

from gtest_explorer.frameworks.gtest.filters import matcher, prefix_filter
from gtest_explorer.scheduling.prefixes import prefixes

NAMES = st.sets(st.text('ab./', min_size=1, max_size=5))


@given(NAMES.filter(bool), NAMES)
def test_the_filter_selects_exactly_the_wanted_names(wanted, others):
    selects = matcher(prefix_filter(list(prefixes(wanted, others - wanted))))
    assert set(filter(selects, wanted | others)) == wanted


def test_all_but_one_of_many_takes_few_patterns():
    names = {f'S.c/{n}' for n in range(10_000)}
    assert len(list(prefixes(names - {'S.c/5000'}, ['S.c/5000']))) < 40
