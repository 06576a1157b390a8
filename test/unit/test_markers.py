"""The output parser and the bounded buffer give one result however the text arrives."""

import itertools

from hypothesis import given
from hypothesis import strategies as st

from gtest_explorer.events import Output
from gtest_explorer.frameworks.gtest import markers
from gtest_explorer.frameworks.gtest.markers import Marker, MarkerParser
from gtest_explorer.frameworks.gtest.trace import MarkerTrace
from gtest_explorer.jobs import Job, Policy
from gtest_explorer.text import BoundedText, printable
from support.catalogs import make_target

RUN = f'\x1b[0;32m{markers.RUN} \x1b[mS.a\n'
OK = f'\x1b[0;32m{markers.OK} \x1b[mS.a (0 ms)\n'
FRAGMENTS = [RUN, OK, RUN[:9], OK[3:], f'{markers.OK} S.a\n', '\x1b', '\x1b[m', '\n', 'é', 'text']
STREAMS = st.lists(st.sampled_from(FRAGMENTS), max_size=12).map(''.join)


def cut(text, places):
    edges = [0, *sorted(place % (len(text) + 1) for place in places), len(text)]
    return [text[start:end] for start, end in itertools.pairwise(edges)]


def parse(chunks):
    parser = MarkerParser()
    pieces = [piece for chunk in chunks for piece in parser.feed(chunk)] + parser.close()
    groups = itertools.groupby(pieces, lambda piece: isinstance(piece, str))
    return [each for is_text, run in groups for each in ([''.join(run)] if is_text else run)]


@given(STREAMS, st.lists(st.integers(0, 1000)))
def test_splitting_the_stream_changes_nothing(text, places):
    assert parse(cut(text, places)) == parse(text) == parse([text])


def test_only_coloured_markers_count():
    plain = f'{markers.OK} S.a\nno newline'
    assert parse([RUN + plain + OK]) == [
        Marker(markers.RUN, 'S.a'),
        plain,
        Marker(markers.OK, 'S.a (0 ms)'),
    ]


@given(st.text('abc\n', max_size=60), st.lists(st.integers(0, 1000)), st.integers(1, 20))
def test_bounded_text_keeps_the_head_and_the_tail(text, places, limit):
    bounded = BoundedText(limit)
    for chunk in cut(text, places):
        bounded.add(chunk)
    lost = len(text) - 2 * limit
    shortened = f'{text[:limit]}\n[... {lost} characters cut ...]\n{text[-limit:]}'
    assert bounded.text == (shortened if lost > 0 else text)


@given(st.text(st.characters(max_codepoint=0x200)))
def test_printable_text_has_no_control_character(text):
    assert all(c in '\n\t' or ' ' <= c < '\x7f' or c > '\x9f' for c in printable(text))


def test_printable_text_cannot_change_its_direction():
    assert printable('a\u202eb\u2066') == 'a\\u202eb\\u2066'


def passing(name, milliseconds=0):
    return f'{RUN}{OK}'.replace('S.a', name).replace('(0 ', f'({milliseconds} ')


BANNER = f'\x1b[0;32m{markers.BANNER} \x1b[mRunning 2 tests from 1 test suite.\n'
FAILED = f'\x1b[0;31m{markers.FAILED} \x1b[mS.a (0 ms)\n'
PASSES = [passing('S.a'), passing('S.b', 12), passing('S.unasked')]
RUNS = st.lists(st.sampled_from([*FRAGMENTS, *PASSES, BANNER, FAILED, 'a.cpp:3: Failure\n']))


def traced(chunks):
    target = make_target('p/t', 'S.a', 'S.b')
    trace = MarkerTrace(Job(target, target.cases, Policy()))
    events = [event for chunk in chunks for event in trace.feed(chunk)] + trace.close()
    return (
        [(type(each), *each[:2]) for each in events if type(each) is not Output],
        {name: (case.status, case.output) for name, case in trace.cases.items()},
        trace.just_ended and trace.just_ended.name,
        trace.hook_failures,
    )


@given(RUNS.map(''.join))
def test_passes_that_are_taken_in_one_step_are_as_any_other(text):
    assert traced([BANNER + text]) == traced(BANNER + text)
