"""Our `dataclass` behaves as the standard one does."""

import dataclasses
import pickle
from dataclasses import field, replace

import pytest

from gtest_explorer.model import Case, Note, Workspace
from gtest_explorer.plain_data import dataclass


@pytest.mark.parametrize('decorate', [dataclass, dataclasses.dataclass])
def test_equality_hash_and_text_follow_the_fields(decorate):
    @decorate(frozen=True)
    class Point:
        x: int
        hidden: int = field(default=0, repr=False)
        ignored: int = field(default=0, compare=False)

    assert len({Point(1), Point(1, ignored=2), Point(1, hidden=2), Point(2)}) == 3
    assert repr(Point(1)).endswith('Point(x=1, ignored=0)')
    assert replace(Point(1), x=2) == Point(2) != (2, 0)


def test_classes_with_the_same_values_differ():
    assert Note('a', 'b') != Workspace('a', 'b')


def test_a_class_with_slots_can_be_pickled():
    case = Case('p/t::S.a', 'p/t', 'S', 'a')
    assert pickle.loads(pickle.dumps(case)) == case
