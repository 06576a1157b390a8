"""Leaves out what pytest prints at its end, where that cannot change its exit code."""

import sys
from typing import Any

# The explorer shows each failure with its case.
_OWN_SECTIONS = (
    *('summary_errors', 'summary_failures', 'summary_xfailures', 'summary_warnings'),
    *('summary_passes', 'summary_xpasses', 'short_test_summary'),
)


def drop_own_summary(terminal: Any) -> None:
    """--no-summary would also skip the plugins' summaries, which may fail the session."""
    for name in _OWN_SECTIONS:
        setattr(terminal, name, lambda: None)


def drop_idle_hypothesis(plugins: Any) -> None:
    """Its summary imports all of Hypothesis, which takes as long as pytest's whole start."""
    if 'hypothesis' not in sys.modules and (plugin := plugins.get_plugin('hypothesispytest')):
        plugins.unregister(plugin)
