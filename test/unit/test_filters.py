"""The filter builder, against an independent reading of Google Test's rules."""

from hypothesis import given
from hypothesis import strategies as st

from gtest_explorer.frameworks.gtest.filters import build_filter, lookalikes, matcher

NAMES = st.sets(st.text('ab-:*?. é[', min_size=1, max_size=4), min_size=1, max_size=8)


def glob_matches(glob, name):
    if not glob:
        return not name
    if glob[:1] == b'*':
        return any(glob_matches(glob[1:], name[skip:]) for skip in range(len(name) + 1))
    return bool(name) and glob[:1] in (b'?', name[:1]) and glob_matches(glob[1:], name[1:])


def google_test_selects(filter_, name):
    positive, dash, negative = filter_.encode().partition(b'-')

    def any_of(globs):
        return any(glob_matches(glob, name.encode()) for glob in globs.split(b':'))

    return any_of(positive or (b'*' if dash else b'')) and not any_of(negative)


@given(NAMES, st.data())
def test_a_filter_selects_exactly_the_wanted_cases_or_names_the_extras(names, data):
    wanted = data.draw(st.sets(st.sampled_from(sorted(names)), min_size=1))
    built = build_filter(sorted(wanted), lookalikes(sorted(names)))
    assert {n for n in names if google_test_selects(built.text, n)} == wanted | built.extras
    assert not wanted & built.extras


@given(st.sets(st.text('ab_/.', min_size=1, max_size=4), min_size=2))
def test_ordinary_names_never_have_extras(names):
    assert not build_filter(sorted(names)[::2], lambda: names).extras


@given(st.text('ab-:*?é[', max_size=7), st.text('ab-é[', min_size=1, max_size=4))
def test_the_matcher_reads_a_filter_as_google_test_does(filter_, name):
    assert matcher(filter_)(name) == google_test_selects(filter_, name)


def test_a_neighbour_of_a_wildcard_is_shut_out():
    assert build_filter(['S.a-b'], lookalikes(['S.a-b', 'S.axb'])).text == 'S.a?b-S.axb'
