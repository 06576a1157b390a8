import pytest
from hypothesis import given
from hypothesis import strategies as st

from gtest_explorer.errors import UsageError
from gtest_explorer.options import Selection
from gtest_explorer.selection.selector import select
from support.catalogs import make_catalog, make_target

ARM = make_target('arm/t', 'Joint.stop', 'Joint.stops', 'Link.mass', file='/ws/arm/test/t.cpp')
LEG = make_target('leg/t', 'Joint.stop', 'Foot.lift', file='/ws/leg/test/foot.cpp')


def chosen(**fields):
    cases = select(make_catalog(ARM, LEG), Selection(**fields)).cases
    return ' '.join(f'{case.id[0]}:{case.name}' for case in cases)


@pytest.mark.parametrize(
    ('pattern', 'expected'),
    [
        ('arm/t::Joint.stop', 'a:stop'),
        ('Joint.stop', 'a:stop a:stops l:stop'),
        ('Joint.sto?', 'a:stop l:stop'),
        ('leg/*', 'l:stop l:lift'),
        ('foot.cpp', 'l:stop l:lift'),
        ('test/t.cpp:20', 'a:stops'),
        ('/ws/arm/test/t.cpp:29:5:', 'a:stops'),
        ('t.cpp:9', ''),
        ('oot.cpp', ''),
    ],
)
def test_a_pattern_takes_its_first_fitting_reading(pattern, expected):
    assert chosen(patterns=(pattern,)) == expected


def test_patterns_add_up_and_the_rest_narrows():
    patterns = ('Joint', 'lift')
    assert chosen(patterns=patterns, exclude=('arm/*',)) == 'l:stop l:lift'
    assert chosen(patterns=patterns, gtest_filter='-*.stop') == 'a:stops l:lift'


def test_a_pattern_without_a_match_is_a_warning():
    listing = select(make_catalog(ARM), Selection(patterns=('Joint', 'typo')))
    assert [problem.message for problem in listing.problems] == ["no case matches 'typo'"]


def test_an_unknown_id_is_refused():
    with pytest.raises(UsageError, match='arm/t::Joint'):
        chosen(ids=('arm/t::Joint',))


@given(st.integers(1, 7))
def test_parts_are_disjoint_complete_and_blind_to_the_order_of_discovery(count):
    def parts(*targets):
        selections = [Selection(partition=(index + 1, count)) for index in range(count)]
        return [{c.id for c in select(make_catalog(*targets), s).cases} for s in selections]

    assert parts(ARM, LEG) == parts(LEG, ARM)
    every = sorted(id_ for part in parts(ARM, LEG) for id_ in part)
    assert every == sorted(case.id for case in ARM.cases + LEG.cases)
