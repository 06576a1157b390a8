"""The entry point of `gtest-explore` and of the colcon verb."""
# PYTHON_ARGCOMPLETE_OK

import sys

from gtest_explorer.system.garbage import collect_rarely, spare_last_collection


def main(words: list[str] | None = None, *, in_colcon: bool = False) -> int:
    collect_rarely(is_long_lived=False)
    try:
        # Here, so that Ctrl-C during the imports is no traceback either.
        from gtest_explorer.cli.dispatch import dispatch

        return dispatch(sys.argv[1:] if words is None else words, in_colcon=in_colcon)
    except KeyboardInterrupt:
        from gtest_explorer.errors import ExitCode

        return int(ExitCode.INTERRUPTED)
    finally:
        spare_last_collection()
