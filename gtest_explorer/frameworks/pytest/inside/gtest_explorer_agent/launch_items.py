"""Recognises the pytest items that run a launch, and finds the tests inside them."""

from contextlib import AbstractContextManager, nullcontext
from typing import Any

from .records import Channel

# With these, a failure of an inner test need not be the item's.
_FORGIVING_MARKERS = ('xfail', 'flaky')


def inner_tests_of(item: Any, channel: Channel) -> Any:
    """Return the `InnerTests` of launch_testing's item; None for an item that stays one case."""
    if not (getattr(item, 'test_runs', None) and hasattr(item, 'runner_cls')):
        return None
    if any(map(item.get_closest_marker, _FORGIVING_MARKERS)) or item.config.getoption('reruns', 0):
        return None
    if not any(next(run.all_cases(), None) for run in item.test_runs):
        return None
    from .inner_tests import InnerTests  # Slow to import.

    prefix = f'{item.nodeid.partition("::")[0]}::'
    return InnerTests(channel, item.test_runs, str(item.reportinfo()[0]), prefix)


def shared_launch_of(item: Any) -> str:
    """Return what is the same for the tests of launch_pytest that may share a launch."""
    return str(item.nodeid.partition('::')[0]) if item.get_closest_marker('launch') else ''


def nodes_of(item: Any, channel: Channel) -> tuple[Any, AbstractContextManager[None]]:
    """Return the `Nodes` of an item that launches and is one case, and what follows them."""
    if not (shared_launch_of(item) or hasattr(item, 'runner_cls')):
        return None, nullcontext()
    from .nodes import Nodes

    return (nodes := Nodes(channel)), nodes.followed()
