"""Shows people a listing: the tree, and how it came about."""

from collections.abc import Iterator

from gtest_explorer.model import Listing, TargetState
from gtest_explorer.reporting.style import Style, one_line
from gtest_explorer.selection.grouping import Kind, Node
from gtest_explorer.text import plural

_COLOURS = {
    Kind.WORKSPACE: 'bold',
    Kind.PACKAGE: 'bold',
    Kind.TARGET: 'magenta',
    Kind.FOLDER: 'dim',
    Kind.NAMESPACE: 'green',
    Kind.SUITE: 'cyan',
    Kind.PART: 'cyan',
}
STATE_WORDS = {
    TargetState.UNBUILT: 'not built',
    TargetState.SKIPPED: 'skipped by its registration',
    TargetState.BROKEN: 'cannot be listed',
}


def tree_lines(nodes: list[Node], style: Style, indent: str = '') -> Iterator[str]:
    for node in nodes:
        if node.case:
            remark = 'disabled' if node.case.disabled else node.case.skip_reason
            label = one_line(node.label)
        else:
            remark = STATE_WORDS.get(node.target.state, '') if node.target else ''
            label = style.paint(node.label + '/' * (node.kind is Kind.FOLDER), _COLOURS[node.kind])
        yield (
            f'{indent}{label} {style.paint(f"({remark})", "yellow")}' if remark else indent + label
        )
        yield from tree_lines(node.children, style, indent + '  ')


def total_line(listing: Listing) -> str:
    targets = len({case.target_id for case in listing.cases})
    disabled = sum(case.disabled for case in listing.cases)
    line = f'{plural(len(listing.cases), "case")} in {plural(targets, "target")}'
    return f'{line}, {disabled} disabled' if disabled else line


def explanation_lines(listing: Listing, style: Style) -> Iterator[str]:
    for note in listing.notes:
        yield f'{style.paint(note.subject, "magenta")}: {one_line(note.text)}'
