"""Runs `python -m launch_testing.launch_test`, and reports on each of its inner tests."""

import os
from typing import Any

from .node_debugging import debugging_node
from .records import Channel

_CHANNEL = Channel.open()


def main(channel: Channel) -> None:
    with debugging_node(channel):
        from launch_testing import launch_test

        from .inner_tests import InnerTests

        run_file = launch_test.run

        def run(parser: Any, args: Any) -> Any:
            class Runner(launch_test.LaunchTestRunner):  # type: ignore[misc]
                def run(self) -> Any:
                    file = os.path.abspath(args.launch_test_file)
                    inner = InnerTests(channel, self._test_runs, file)
                    return _report(channel, inner, super().run)

            args.xmlpath = None
            return run_file(parser, args, Runner)

        launch_test.run = run
        launch_test.main()


def _report(channel: Channel, inner: Any, run_launches: Any) -> Any:
    channel.send('begin')
    results = {}
    if channel.request.get('lists'):
        inner.send_list()
        channel.send_imports()
    else:
        inner.choose()
        with inner.reporting():
            results = run_launches()
        inner.settle_unrun()
    channel.send('finish', abandoned=[])
    return results


if __name__ == '__main__':
    assert _CHANNEL
    main(_CHANNEL)
