"""A node in a context of its own, for programs that have none."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import rclpy
from rclpy.context import Context
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions

from gtest_explorer.errors import UsageError


@contextmanager
def own_node(
    name: str, arguments: Sequence[str] = (), **options: Any
) -> Iterator[tuple[Any, Any]]:
    """Yield the node and its executor. Signals stay with the caller."""
    context = Context()
    try:
        rclpy.init(
            args=list(arguments), context=context, signal_handler_options=SignalHandlerOptions.NO
        )
        node = rclpy.create_node(name, context=context, **options)
    except RuntimeError as error:
        raise UsageError(f'ROS cannot start: {error}') from None
    executor = SingleThreadedExecutor(context=context)
    executor.add_node(node)
    try:
        yield node, executor
    finally:
        executor.shutdown()
        node.destroy_node()
        context.try_shutdown()


@contextmanager
def spinning_node(name: str) -> Iterator[Any]:
    """Yield a node that a background thread spins."""
    stop = threading.Event()
    with own_node(name, start_parameter_services=False, enable_rosout=False) as (node, executor):

        def spin() -> None:
            while not stop.is_set():
                executor.spin_once(timeout_sec=0.5)

        thread = threading.Thread(target=spin, name='ros', daemon=True)
        thread.start()
        try:
            yield node
        finally:
            stop.set()
            executor.wake()
            thread.join()
