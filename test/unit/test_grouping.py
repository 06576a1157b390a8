import pytest

from gtest_explorer.model import Grouping, Listing
from gtest_explorer.selection.grouping import GROUP_BY, NEST_BY, build_tree
from support.catalogs import make_target

NAME = 'Arm_Joint_Limits.rejects_out_of_range'


def tree(grouping, *choices):
    file = '/ws/arm/test/unit/t.cpp'
    target = make_target('arm/t', NAME, file=file, source_directory='/ws/arm', grouping=grouping)
    return build_tree(Listing(targets=(target,), cases=target.cases), *choices)


def path(nodes):
    return f'{nodes[0].label} {path(nodes[0].children)}'.strip() if nodes else ''


@pytest.mark.parametrize(
    ('grouping', 'expected'),
    [
        (Grouping(), 'ws arm t test unit Arm_Joint_Limits rejects_out_of_range'),
        (Grouping('name', 'suite'), 'ws Arm_Joint_Limits rejects_out_of_range'),
        (Grouping('name', 'split', '_'), 'ws Arm Joint Limits.rejects out of range'),
        (
            Grouping('name', 'split', r'\.|(?<!\.[^.]*)(_)', True),
            'ws Arm Joint Limits rejects_out_of_range',
        ),
        (
            Grouping('namespace', 'suite'),
            'ws Unknown namespace Arm_Joint_Limits rejects_out_of_range',
        ),
    ],
)
def test_the_levels_follow_the_grouping(grouping, expected):
    assert path(tree(grouping)) == expected


@pytest.mark.parametrize('group_by', GROUP_BY)
@pytest.mark.parametrize('nest_by', NEST_BY)
def test_no_grouping_changes_an_id(group_by, nest_by):
    (root,) = tree(Grouping(), group_by, nest_by)
    assert [case.id for case in root.cases()] == [f'arm/t::{NAME}']
