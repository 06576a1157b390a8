"""Parts that are balanced by a saved run."""

from hypothesis import given
from hypothesis import strategies as st

from gtest_explorer.results import CaseResult, JobRecord, RunState, Status, StoredRun, Summary
from gtest_explorer.selection.partitions import parts_of
from support.catalogs import make_target


def divide(targets, count, seconds, starts=None):
    cases = [case for target in targets for case in target.cases]
    results = tuple(
        CaseResult(c.id, Status.PASSED, s) for c, s in zip(cases, seconds, strict=False)
    )
    jobs = tuple(JobRecord(id_, 0, 0, each, 1) for id_, each in (starts or {}).items())
    run = StoredRun(Summary('run', RunState.FINISHED, 0, 0, 0, 0), results, jobs=jobs)
    return parts_of(cases, {each.id: each for each in targets}, count, [run])


def target(name, size):
    return make_target(f'p/{name}', *(f'S.c{n}' for n in range(size)))


@given(st.lists(st.integers(1, 30), max_size=8), st.integers(1, 9), st.lists(st.floats(0, 100)))
def test_each_case_is_in_one_part_whatever_the_saved_run_knows(sizes, count, seconds):
    targets = [target(n, size) for n, size in enumerate(sizes)]
    parts = divide(targets, count, seconds)
    assert len(parts) <= count
    assert sorted(c.id for part in parts for c in part) == sorted(
        c.id for t in targets for c in t.cases
    )


def test_long_work_is_spread_and_a_costly_process_is_not():
    targets = [target('costly', 10), target('long', 100)]
    parts = divide(targets, 4, [0.1] * 10 + [1] * 100, {'p/costly': 20, 'p/long': 100.1})
    (costly,) = (part for part in parts if any(c.target_id == 'p/costly' for c in part))
    loads = [len(part) + 10 * (part is costly) for part in parts]
    assert max(loads) <= 1.1 * 120 / 4
