import pytest

from gtest_explorer.ids import Id, target_of


@pytest.mark.parametrize(
    ('text', 'parts'),
    [
        ('arm', ('', 'arm', '', '')),
        ('ws:arm/t', ('ws', 'arm', 't', '')),
        ('arm/sub/t::All/S.a::b/0', ('', 'arm', 'sub/t', 'All/S.a::b/0')),
        ('ws:', ('ws', '', '', '')),
    ],
)
def test_an_id_is_parsed_and_written_back(text, parts):
    parsed = Id.parse(text)
    assert (parsed, str(parsed), parsed.target_id) == (parts, text, target_of(text))


def test_an_id_contains_what_lies_within_it_and_not_what_starts_like_it():
    others = 'arm', 'arm/t::S.a', 'arm_driver/t'
    assert [Id.parse('arm').contains(Id.parse(each)) for each in others] == [True, True, False]
