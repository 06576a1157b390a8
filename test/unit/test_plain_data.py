"""Our `dataclass` behaves as the standard one does."""

import dataclasses
import pickle
from dataclasses import field

import pytest

from gtest_explorer.model import Case, Note, Workspace
from gtest_explorer.plain_data import dataclass, replace
from support.catalogs import make_target


@pytest.mark.parametrize('decorate', [dataclass, dataclasses.dataclass])
def test_equality_hash_and_text_follow_the_fields(decorate):
    @decorate(frozen=True)
    class Point:
        x: int
        hidden: int = field(default=0, repr=False)
        ignored: int = field(default=0, compare=False)

    assert len({Point(1), Point(1, ignored=2), Point(1, hidden=2), Point(2)}) == 3
    assert repr(Point(1)).endswith('Point(x=1, ignored=0)')
    assert dataclasses.replace(Point(1), x=2) == Point(2) != (2, 0)


@pytest.mark.parametrize('slots', [False, True])
@pytest.mark.parametrize(
    ('decorate', 'change'), [(dataclass, replace), (dataclasses.dataclass, dataclasses.replace)]
)
def test_making_and_changing_take_exactly_the_fields(decorate, change, slots):
    @decorate(slots=slots)
    class Path:
        start: int
        steps: list = field(default_factory=list)
        end: int = 0

        def __post_init__(self):
            if self.end < 0:
                raise ValueError

    assert dataclasses.astuple(Path(end=2, start=1)) == (1, [], 2)
    assert Path(1).steps is not Path(1).steps
    assert dataclasses.astuple(change(Path(1, [5]), end=3)) == (1, [5], 3)
    for values, named in ((), {}), ((1, [], 2, 3), {}), ((1,), {'start': 1}), ((1,), {'x': 1}):
        with pytest.raises(TypeError):
            Path(*values, **named)
    with pytest.raises(TypeError):
        change(Path(1), x=1)
    with pytest.raises(ValueError):
        change(Path(1), end=-1)


def test_a_changed_copy_forgets_what_was_derived_from_the_old_values():
    target = make_target('p/t', 'S.a')
    assert (target.package_id, replace(target, id='q/t').package_id) == ('p', 'q')


def test_classes_with_the_same_values_differ():
    assert Note('a', 'b') != Workspace('a', 'b')


def test_a_class_with_slots_can_be_pickled():
    case = Case('p/t::S.a', 'p/t', 'S', 'a')
    assert pickle.loads(pickle.dumps(case)) == case
