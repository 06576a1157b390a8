"""Our `dataclass` behaves as the standard one does."""

import dataclasses
import pickle

import pytest

from gtest_explorer import plain_data
from gtest_explorer.model import Case, Note, Workspace
from gtest_explorer.plain_data import replace
from support.catalogs import make_target


@pytest.mark.parametrize('module', [plain_data, dataclasses])
def test_equality_hash_and_text_follow_the_fields(module):
    @module.dataclass(frozen=True)
    class Point:
        x: int
        hidden: int = module.field(default=0, repr=False)
        ignored: int = module.field(default=0, compare=False)

    assert len({Point(1), Point(1, ignored=2), Point(1, hidden=2), Point(2)}) == 3
    assert repr(Point(1)).endswith('Point(x=1, ignored=0)')
    assert dataclasses.replace(Point(1), x=2) == Point(2) != (2, 0)


@pytest.mark.parametrize('slots', [False, True])
@pytest.mark.parametrize('module', [plain_data, dataclasses])
def test_making_and_changing_take_exactly_the_fields(module, slots):
    @module.dataclass(slots=slots)
    class Path:
        start: int
        steps: list = module.field(default_factory=list)
        end: int = 0

        def __post_init__(self):
            if self.end < 0:
                raise ValueError

    assert dataclasses.astuple(Path(end=2, start=1)) == (1, [], 2)
    assert Path(1).steps is not Path(1).steps
    assert dataclasses.astuple(module.replace(Path(1, [5]), end=3)) == (1, [5], 3)
    for values, named in ((), {}), ((1, [], 2, 3), {}), ((1,), {'start': 1}), ((1,), {'x': 1}):
        with pytest.raises(TypeError):
            Path(*values, **named)
    with pytest.raises(TypeError):
        module.replace(Path(1), x=1)
    with pytest.raises(ValueError):
        module.replace(Path(1), end=-1)


@pytest.mark.parametrize('slots', [False, True])
@pytest.mark.parametrize('module', [plain_data, dataclasses])
def test_a_subclass_adds_fields_and_the_standard_functions_see_them(module, slots):
    @module.dataclass(slots=slots)
    class Point:
        x: int = 0

    @module.dataclass(slots=slots)
    class Place(Point):
        name: str = module.field(default='', metadata={'shown': True})

    for fields in (module.fields, dataclasses.fields):
        assert [(f.name, f.type, f.default) for f in fields(Place)] == [
            ('x', int, 0),
            ('name', str, ''),
        ]
        assert fields(Place())[1].metadata == {'shown': True}
    assert dataclasses.asdict(Place(1, 'dock')) == {'x': 1, 'name': 'dock'}
    assert Place.__match_args__ == ('x', 'name')
    assert hasattr(Place(), '__dict__') is not slots


def test_a_changed_copy_forgets_what_was_derived_from_the_old_values():
    target = make_target('p/t', 'S.a')
    assert (target.package_id, replace(target, id='q/t').package_id) == ('p', 'q')


def test_classes_with_the_same_values_differ():
    assert Note('a', 'b') != Workspace('a', 'b')


def test_a_class_with_slots_can_be_pickled():
    case = Case('p/t::S.a', 'p/t', 'S', 'a')
    assert pickle.loads(pickle.dumps(case)) == case
