"""How `auto` cuts targets into processes."""

from itertools import chain

from hypothesis import given
from hypothesis import strategies as st

from gtest_explorer.jobs import Job, Policy
from gtest_explorer.scheduling.splitting import Estimates, balance
from support.catalogs import make_target


def balanced(slots, *targets, locks=frozenset()):
    """Each target is its cases' recorded seconds, where None is unknown."""
    made = [
        make_target(f'p/t{number}', *(f'S.c{n}' for n in range(len(seconds))))
        for number, seconds in enumerate(targets)
    ]
    pairs = zip((c.id for t in made for c in t.cases), chain(*targets), strict=True)
    estimates = Estimates({id_: seconds for id_, seconds in pairs if seconds is not None})
    jobs = [
        Job(t, t.cases, Policy(locks=locks), estimate=sum(estimates.of(t, t.cases))) for t in made
    ]
    return balance(jobs, [target.id for target in made], 0, estimates, slots)


def test_a_short_target_stays_in_one_process():
    assert len(balanced(8, [0.01] * 50)) == 1


def test_a_long_target_is_split_so_that_the_slots_finish_together():
    jobs = balanced(2, [6, 1, 2, 3])
    assert sorted(len(job.cases) for job in jobs) == [1, 3]
    assert [round(job.estimate) for job in jobs] == [6, 6]


def test_a_target_is_not_split_for_the_sake_of_its_short_cases():
    assert len(balanced(8, [5, 0.1, 0.1])) == 1


def test_a_target_is_not_split_if_its_filters_would_cost_more():
    assert len(balanced(2, [0.0002] * 20_000)) == 1


def test_enough_targets_for_the_slots_are_not_split():
    assert len(balanced(2, *[[2, 2]] * 4)) == 4


def test_a_target_that_holds_a_lock_is_not_split():
    assert len(balanced(4, [5] * 4, locks=frozenset({'port'}))) == 1


@given(
    st.integers(1, 9),
    st.lists(st.lists(st.none() | st.floats(0, 100), min_size=1, max_size=9), min_size=1),
)
def test_every_case_is_in_exactly_one_job(slots, targets):
    ids = [case.id for job in balanced(slots, *targets) for case in job.cases]
    assert len(ids) == len(set(ids)) == sum(map(len, targets))
